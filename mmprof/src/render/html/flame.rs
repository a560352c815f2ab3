//! Encodes the stacks of a build's profiles compactly.

use super::name::shown;
use analyzeme::Filter;
use analyzeme::export::FoldedStacks;
use anyhow::Result;
use foldhash::HashMap;
use mmprof_core::Build;
use serde::Serialize;

/// Past about this many bytes of names and numbers, further frames are merged into their parents.
const MAX_BYTES: usize = 2_000_000;

/// A stack, stored as its difference from the previous one. In JSON it is an array, to save space.
#[derive(Serialize)]
struct Line(
    /// The number of frames that it shares with the previous stack.
    usize,
    /// The remaining frames, as indices of their names.
    Vec<usize>,
    /// The stack's self time.
    u64,
);

#[derive(Default, Serialize)]
pub(super) struct Flame {
    names: Vec<String>,
    lines: Vec<Line>,
}

pub(super) fn data(build: &Build) -> Result<Flame> {
    let mut stacks = FoldedStacks::default();
    for input in build.inputs() {
        if let Some(data) = input.open_verbatim().ok().filter(|data| data.counter().is_wall_time())
        {
            let root = input.crate_name(Some(data.metadata()));
            // The report has already warned if the file of names is damaged.
            let _ = input.add_stacks_with_items(&mut stacks, &data, &root, &Filter::new());
        }
    }
    let mut folded = Vec::new();
    stacks.write_visible(&mut folded)?;

    let (mut flame, mut positions, mut bytes) = (Flame::default(), HashMap::default(), 0);
    let mut previous = Vec::new();
    for (stack, time) in str::from_utf8(&folded)?.lines().filter_map(|line| line.rsplit_once(' ')) {
        let frames = || stack.split(';');
        // A wait overlaps the work of other frames, and would count it twice.
        if frames().next_back().is_some_and(analyzeme::only_waits) {
            continue;
        }
        let kept = frames().zip(&previous).take_while(|(frame, before)| frame == *before).count();
        previous.truncate(kept);
        previous.extend(frames().skip(kept).take(if bytes < MAX_BYTES { usize::MAX } else { 0 }));
        let mut position_of = |frame| {
            *positions.entry(frame).or_insert_with(|| {
                flame.names.push(shown(frame));
                bytes += flame.names[flame.names.len() - 1].len();
                flame.names.len() - 1
            })
        };
        let added: Vec<_> = previous[kept..].iter().map(|&frame| position_of(frame)).collect();
        bytes += 16 + 6 * added.len();
        match flame.lines.last_mut() {
            Some(Line(before, none, sum))
                if added.is_empty() && none.is_empty() && *before == kept =>
            {
                *sum = sum.saturating_add(time.parse()?);
            }
            _ => flame.lines.push(Line(kept, added, time.parse()?)),
        }
    }
    Ok(flame)
}
