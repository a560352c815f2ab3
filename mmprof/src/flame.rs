//! Flame graphs, plain and differential.

use crate::messages;
use crate::text::{plural, printable};
use analyzeme::export::FoldedStacks;
use anyhow::{Result, bail};
use inferno::flamegraph::{self, Options};
use std::io::Write;

pub fn write_svg(
    out: &mut dyn Write,
    mut stacks: FoldedStacks,
    base: Option<&FoldedStacks>,
    title: &str,
    unit: &str,
) -> Result<()> {
    if stacks.total() == 0 {
        bail!("there is nothing to draw: no interval has any time in it");
    }
    if stacks.total().max(base.map_or(0, FoldedStacks::total)) > i64::MAX as u64 / 100 {
        bail!("the times are too large to draw; `mmprof check` may find damage");
    }
    let mut options = Options::default();
    options.title = printable(title);
    options.count_name = printable(unit);
    options.deterministic = true;
    options.text_truncate_direction = flamegraph::TextTruncateDirection::Right;
    options.min_width = 0.02;
    if let Some(base) = base {
        stacks.compare_with(base);
        options.subtitle = Some("widths are after the change; red grew, blue shrank".to_owned());
    }

    let mut lines = Vec::new();
    let left_out = stacks.write_visible(&mut lines)?;
    drop(stacks);
    if left_out > 0 {
        messages::note(format!(
            "the stacks are too deep to draw in full: the narrowest {} count for those around them",
            plural(left_out, "frame")
        ));
    }
    Ok(flamegraph::from_lines(&mut options, str::from_utf8(&lines)?.lines(), out)?)
}
