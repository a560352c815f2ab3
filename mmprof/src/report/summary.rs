//! The overview of a set of profiles, and a table of its rows.

use super::open_intervals::write_stacks;
use crate::table::Table;
use crate::text::{self, amount, plural, printable, quantity, shares};
use analyzeme::build::{BuildSummary, By};
use analyzeme::{CounterInfo, Row, Timeline};
use anyhow::Result;
use std::io::Write;

/// `check` shows the whole of each stack.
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
        let names = ["front end", "codegen", "linking", "waiting", "profiler"];
        let shares = shares(&[
            phases.front_end,
            phases.codegen,
            phases.linking,
            phases.waiting,
            phases.profiler,
        ]);
        let parts: Vec<_> =
            names.iter().zip(shares).map(|(name, share)| format!("{name} {share}")).collect();
        writeln!(out, "{}", parts.join(", "))?;
    }
    for profile in all.iter().filter(|profile| !profile.open_intervals.is_empty()) {
        let name = printable(&profile.crate_name);
        writeln!(out, "never ended in {name}, and counted up to the last time known:")?;
        write_stacks(out, &profile.open_intervals, counter, OPEN_DEPTH)?;
    }
    Ok(writeln!(out)?)
}

/// The first `top` rows, and one for all the others, so that the shares add up to 100.
pub fn rows_table(rows: &[Row], top: usize, by: By, counter: &CounterInfo) -> Table {
    let (shown, others) = rows.split_at(top.min(rows.len()));
    let mut rest = Row::new(format!("({} more)", others.len()));
    for row in others {
        rest.add(row);
    }
    let lines: Vec<_> = shown.iter().chain((!others.is_empty()).then_some(&rest)).collect();
    let has_hits = rows.iter().any(|row| row.cache_hits > 0);

    let mut table = Table::new([
        format!("Self {}", quantity(counter)),
        "Share".into(),
        "Total".into(),
        "Count".into(),
    ]);
    table.headings.extend(has_hits.then(|| "Cache hits".to_owned()));
    table.headings.push(heading(by));
    let shares = shares(&lines.iter().map(|row| row.self_time).collect::<Vec<_>>());
    for (position, (row, share)) in lines.into_iter().zip(shares).enumerate() {
        // Totals overlap, so the rest have none.
        let total =
            if position < shown.len() { amount(counter, row.total_time) } else { String::new() };
        let mut cells = vec![amount(counter, row.self_time), share, total, row.count.to_string()];
        cells.extend(has_hits.then(|| row.cache_hits.to_string()));
        cells.push(row.key.clone());
        table.rows.push(cells);
    }
    table
}

/// As [`rows_table`], for rows that have only a cost of their own.
pub fn functions_table(rows: &[Row], top: usize, counter: &CounterInfo) -> Table {
    let mut table = rows_table(rows, top, By::Label, counter);
    table.headings.splice(2.., ["Function".to_owned()]);
    table.rows.iter_mut().for_each(|cells| drop(cells.drain(2..cells.len() - 1)));
    table
}

pub fn heading(by: By) -> String {
    let (initial, rest) = by.name().split_at(1);
    initial.to_uppercase() + rest
}

/// The slowest compilations, with what the operating system measured of them.
pub fn crates_table(summary: &BuildSummary, top: usize) -> Table {
    let mut all: Vec<_> = summary.profiles.iter().map(|it| (it.total().self_time, it)).collect();
    all.sort_by_key(|&(busy, _)| std::cmp::Reverse(busy));
    let mut table = Table::new(["Busy", "Wall", "CPU", "Peak memory", "Crate"]);
    for (busy, profile) in all.into_iter().take(top) {
        let measured = profile.stats.as_ref().map(|stats| {
            [
                format!("{:.2?}", stats.wall_time),
                format!("{:.2?}", stats.cpu_time),
                text::bytes(stats.peak_memory_bytes),
            ]
        });
        let cells = [summary.counter.format(busy)].into_iter().chain(measured.unwrap_or_default());
        table.rows.push(cells.chain([profile.crate_name.clone()]).collect());
    }
    table
}
