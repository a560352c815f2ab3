//! Flame graphs, plain and differential.

use anyhow::{Result, bail};
use inferno::flamegraph::{self, Options};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

pub type Stacks = BTreeMap<String, u64>;

/// The lines of a folded file. With a `base`, each has its count before the current one.
pub fn folded_lines<'a>(
    stacks: &'a Stacks,
    base: Option<&'a Stacks>,
) -> impl Iterator<Item = String> + 'a {
    let all: BTreeSet<_> = stacks.keys().chain(base.into_iter().flat_map(Stacks::keys)).collect();
    all.into_iter().map(move |stack| {
        let count = |stacks: &Stacks| stacks.get(stack).copied().unwrap_or(0);
        match base {
            Some(base) => format!("{stack} {} {}", count(base), count(stacks)),
            None => format!("{stack} {}", count(stacks)),
        }
    })
}

pub fn write_folded(out: &mut dyn Write, stacks: &Stacks, base: Option<&Stacks>) -> Result<()> {
    Ok(folded_lines(stacks, base).try_for_each(|line| writeln!(out, "{line}"))?)
}

pub fn write_svg(
    out: &mut dyn Write,
    stacks: &Stacks,
    base: Option<&Stacks>,
    title: &str,
    unit: &str,
) -> Result<()> {
    let total = |stacks: &Stacks| stacks.values().map(|&count| u128::from(count)).sum::<u128>();
    if total(stacks) == 0 {
        bail!("there is nothing to draw: no interval has any time in it");
    }
    if total(stacks).max(base.map_or(0, total)) > i64::MAX as u128 / 100 {
        bail!("the times are too large to draw; `mmprof check` may find damage");
    }
    let mut options = Options::default();
    options.title = crate::text::printable(title);
    options.count_name = crate::text::printable(unit);
    options.deterministic = true;
    options.text_truncate_direction = flamegraph::TextTruncateDirection::Right;
    // Narrower frames cannot be seen, and would make most of the file.
    options.min_width = 0.02;
    options.subtitle =
        base.map(|_| "widths are after the change; red grew, blue shrank".to_owned());
    let lines: Vec<_> = folded_lines(stacks, base).collect();
    Ok(flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), out)?)
}
