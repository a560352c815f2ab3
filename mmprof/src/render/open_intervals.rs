//! Prints the intervals that never ended, as a stack for each thread.

use crate::table::MAX_CHARACTERS;
use crate::text::{printable, shortened};
use analyzeme::{CounterInfo, OpenInterval};
use measureme::format::side_file::{SLOT_GROUPS, SLOTS_IN_GROUP};
use std::io::{self, Write};

/// Prints the stacks. `intervals` must be sorted by thread, outermost first. A stack that is deeper
/// than `depth` has its middle left out.
pub fn write_stacks(
    out: &mut dyn Write,
    intervals: &[OpenInterval],
    counter: &CounterInfo,
    depth: usize,
) -> io::Result<()> {
    for stack in intervals.chunk_by(|a, b| a.thread_id == b.thread_id) {
        writeln!(out, "    thread {}", stack[0].thread_id)?;
        let left_out = stack.len().saturating_sub(depth);
        let middle = depth / 2..depth / 2 + left_out;
        for (position, interval) in stack.iter().enumerate() {
            if !middle.contains(&position) {
                let duration = printable(&counter.format(interval.duration));
                writeln!(out, "      {duration:>10}  {}", name(interval))?;
            } else if position == middle.start {
                writeln!(out, "      {:>10}  ({left_out} more)", "")?;
            }
        }
        let group = |interval: &OpenInterval| interval.thread_id as usize % SLOT_GROUPS;
        if intervals.iter().filter(|other| group(other) == group(&stack[0])).count()
            >= SLOTS_IN_GROUP
        {
            writeln!(out, "      {:>10}  (any deeper ones were not kept)", "")?;
        }
    }
    Ok(())
}

/// Names an open interval. rustc names its queries last, so for them only the kind is known.
fn name(OpenInterval { kind, label, args, .. }: &OpenInterval) -> String {
    let mut name = if label == "<unknown>" { format!("{label} {kind}") } else { label.clone() };
    if !args.is_empty() {
        name += &format!(" ({})", args.join(", "));
    }
    printable(&shortened(name, MAX_CHARACTERS))
}
