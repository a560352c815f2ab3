//! Prints the overview of a set of profiles, and a table of their rows.

use super::open_intervals::write_stacks;
use super::percentiles;
use crate::table::Table;
use crate::text::capitalized;
use crate::text::{amount, plural, printable, quantity, shares};
use analyzeme::{CounterInfo, Row, Timeline};
use anyhow::Result;
use mmprof_core::{BuildSummary, By};
use std::io::Write;

/// The deepest stack that an overview shows in full. `check` has no limit.
const OPEN_DEPTH: usize = 6;

pub fn write_overview(out: &mut dyn Write, summary: &BuildSummary) -> Result<()> {
    let (all, counter) = (summary.profiles.as_slice(), &summary.counter);
    let timelines: Vec<_> = all.iter().filter_map(|profile| profile.timeline.as_ref()).collect();
    let sum = |figure: fn(&Timeline) -> u64| {
        timelines.iter().map(|timeline| figure(timeline)).fold(0, u64::saturating_add)
    };
    let title = match all {
        [one] => printable(&one.crate_name),
        _ => plural(all.len(), "profile"),
    };
    let mut facts = Vec::new();
    if let Some(wall) = summary.wall_time() {
        facts.push(format!("wall {}", counter.format(wall)));
    }
    if timelines.len() == all.len() {
        let threads = plural(sum(|timeline| timeline.threads.len() as u64) as usize, "thread");
        facts.push(format!("busy {} on {threads}", counter.format(sum(Timeline::busy_time))));
        facts.push(format!("idle gaps {}", counter.format(sum(Timeline::idle_time))));
    } else {
        facts.push("saved without a timeline".to_owned());
    }
    writeln!(out, "{title}: {}", printable(&facts.join(", ")))?;

    if let Some(phases) = summary.phases() {
        let names = ["front end", "codegen", "linking", "profiler"];
        let shares = shares(&[phases.front_end, phases.codegen, phases.linking, phases.profiler]);
        let parts: Vec<_> =
            names.iter().zip(shares).map(|(name, share)| format!("{name} {share}")).collect();
        let mut line =
            format!("of {} of work: {}", counter.format(phases.work()), parts.join(", "));
        if phases.waiting > 0 {
            line += &format!("; another {} only waited for it", counter.format(phases.waiting));
        }
        writeln!(out, "{}", printable(&line))?;
    }
    for profile in all.iter().filter(|profile| !profile.open_intervals.is_empty()) {
        let name = printable(&profile.crate_name);
        writeln!(out, "never ended in {name}, and counted up to the last time known:")?;
        write_stacks(out, &profile.open_intervals, counter, OPEN_DEPTH)?;
    }
    Ok(writeln!(out)?)
}

/// Like [`rows_table`], but marks the labels under which rustc only waits.
pub fn summary_table(summary: &BuildSummary, rows: &[Row], top: usize) -> Table {
    let mut table = rows_table(rows, top, summary.by, &summary.counter);
    let marks_waits =
        summary.by == By::Label && summary.profiles.iter().any(|it| it.may_be_of_rustc());
    for key in table.rows.iter_mut().filter_map(|cells| cells.last_mut()) {
        *key = format!("{key}{}", wait_mark(key, marks_waits));
    }
    table
}

/// Returns a table of the first `top` rows and one for the rest, so that the shares add up to 100.
pub fn rows_table(rows: &[Row], top: usize, by: By, counter: &CounterInfo) -> Table {
    let (shown, others) = rows.split_at(top.min(rows.len()));
    let mut rest = Row::new(format!("({} more)", others.len()));
    for row in others {
        rest.add(row);
    }
    let mut lines = Vec::from_iter(shown);
    if !others.is_empty() {
        lines.push(&rest);
    }
    let has_hits = rows.iter().any(|row| row.cache_hits > 0);

    let mut table = Table::new([
        format!("Self {}", quantity(counter)),
        format!(
            "Of {}",
            amount(counter, rows.iter().map(|row| row.self_time).fold(0, u64::saturating_add))
        ),
        "Total".into(),
        "Count".into(),
        capitalized(by.name()),
    ]);
    let shares = shares(&lines.iter().map(|row| row.self_time).collect::<Vec<_>>());
    for (position, (row, share)) in lines.iter().zip(shares).enumerate() {
        // Total times overlap, so the row for the rest has none.
        let total =
            if position < shown.len() { amount(counter, row.total_time) } else { String::new() };
        let own = amount(counter, row.self_time);
        table.rows.push(vec![own, share, total, row.count.to_string(), row.key.clone()]);
    }
    table.add_column(
        "Cache hits",
        lines.iter().map(|row| has_hits.then(|| row.cache_hits.to_string())),
    );
    let durations = Vec::from_iter(lines.iter().map(|row| row.durations.as_deref()));
    percentiles::add_columns(&mut table, &durations, counter);
    table
}

/// Like [`rows_table`], for rows that have only a self cost.
pub fn functions_table(rows: &[Row], top: usize, counter: &CounterInfo) -> Table {
    let mut table = rows_table(rows, top, By::Label, counter);
    table.headings.splice(2.., ["Function".to_owned()]);
    table.rows.iter_mut().for_each(|cells| drop(cells.drain(2..cells.len() - 1)));
    table
}

/// Returns the text that follows `label` in a table, which is empty unless it is one of rustc's waits.
pub fn wait_mark(label: &str, marks_waits: bool) -> &'static str {
    if marks_waits && analyzeme::only_waits(label) { " (waits for other rows)" } else { "" }
}
