//! Chooses the frames of a build's flame graph, and encodes them compactly.

use super::name::shown;
use analyzeme::export::{FoldedStacks, StackNode};
use analyzeme::{Filter, only_waits};
use foldhash::HashMap;
use mmprof_core::Build;
use serde::Serialize;
use std::cmp::Reverse;

/// The widest frames are kept, up to about this many bytes of names and numbers.
const MAX_BYTES: usize = 2_000_000;
const BYTES_OF_NUMBERS: usize = 36;
/// A frame that takes less than `1 / MAX_PARTS` of the whole is not kept.
const MAX_PARTS: u64 = 10_000;

/// In JSON it is an array, to save space.
#[derive(Serialize)]
struct Frame(
    /// The index of its parent, which comes earlier. The root is its own parent.
    usize,
    /// The index of its name.
    usize,
    /// Its total time.
    u64,
    /// The number of its children that were not kept.
    usize,
    /// Their total time.
    u64,
);

#[derive(Serialize)]
pub(super) struct Flame {
    names: Vec<String>,
    frames: Vec<Frame>,
}

pub(super) fn data(build: &Build) -> Flame {
    let mut stacks = FoldedStacks::default();
    for input in build.inputs() {
        if let Some(data) = input.open_verbatim().ok().filter(|data| data.counter().is_wall_time())
        {
            let root = input.crate_name(Some(data.metadata()));
            // The report has already warned if the file of names is damaged.
            let _ = input.add_stacks_with_items(&mut stacks, &data, &root, &Filter::new());
        }
    }
    widest(&Vec::from_iter(stacks.nodes()))
}

fn widest(nodes: &[StackNode<'_>]) -> Flame {
    let (mut times, mut whole) = (vec![0_u64; nodes.len()], 0_u64);
    for (index, node) in nodes.iter().enumerate().rev() {
        // A wait overlaps the work of other frames, and would count it twice.
        let own = if only_waits(node.label()) { 0 } else { node.self_time };
        let time = times[index].saturating_add(own);
        times[index] = time;
        let outer = node.parent.map_or(&mut whole, |parent| &mut times[parent]);
        *outer = outer.saturating_add(time);
    }
    // No frame is wider than its parent, and the sort is stable, so parents stay ahead.
    let mut by_width = Vec::from_iter((0..nodes.len()).filter(|&index| times[index] > 0));
    by_width.sort_by_key(|&index| Reverse(times[index]));

    let mut names = vec!["all profiled work".to_owned()];
    let mut frames = vec![Frame(0, 0, whole, 0, 0)];
    let (mut frame_of, mut name_of, mut bytes) = (HashMap::default(), HashMap::default(), 0);
    for index in by_width {
        let (node, time) = (&nodes[index], times[index]);
        let Some(parent) = node.parent.map_or(Some(0), |it| frame_of.get(&it).copied()) else {
            continue;
        };
        if bytes > MAX_BYTES || time < whole / MAX_PARTS {
            let Frame(.., count, sum) = &mut frames[parent];
            (*count, *sum) = (*count + 1, sum.saturating_add(time));
            continue;
        }
        let name = *name_of.entry(shown(&node.to_string())).or_insert_with_key(|name| {
            bytes += name.len();
            names.push(name.clone());
            names.len() - 1
        });
        bytes += BYTES_OF_NUMBERS;
        frame_of.insert(index, frames.len());
        frames.push(Frame(parent, name, time, 0, 0));
    }
    Flame { names, frames }
}
