//! `summarize diff`, which subtracts every field of every row.

use super::common::{Read, show_exactly, widest, write_dotted};
use crate::classic::opened::renamed;
use crate::output::Output;
use crate::table::Table;
use analyzeme::{CounterInfo, QueryData};
use anyhow::{Result, ensure};
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

#[derive(Clone, Copy, Serialize)]
struct SignedDuration {
    duration: Duration,
    is_positive: bool,
}

impl SignedDuration {
    fn between(before: Duration, after: Duration) -> Self {
        Self { duration: after.abs_diff(before), is_positive: after >= before }
    }

    fn sign(self) -> char {
        if self.is_positive { '+' } else { '-' }
    }
}

#[derive(Serialize)]
struct Row<'a> {
    label: &'a str,
    time: SignedDuration,
    /// The change in percent, or `None` for a row that had no time before.
    time_change: Option<f64>,
    self_time: SignedDuration,
    self_time_change: Option<f64>,
    number_of_cache_misses: i128,
    number_of_cache_hits: i128,
    invocation_count: i128,
    blocked_time: SignedDuration,
    incremental_load_time: SignedDuration,
    incremental_hashing_time: SignedDuration,
}

impl<'a> Row<'a> {
    fn between(label: &'a str, sides: [Option<&QueryData>; 2]) -> Self {
        let absent = QueryData::default();
        let [before, after] = sides.map(|side| side.unwrap_or(&absent));
        let time = |field: fn(&QueryData) -> Duration| {
            let change = SignedDuration::between(field(before), field(after));
            // In a row that was removed, upstream gives even a zero a minus sign.
            SignedDuration { is_positive: change.is_positive && sides[1].is_some(), ..change }
        };
        let count = |field: fn(&QueryData) -> usize| field(after) as i128 - field(before) as i128;
        let percent = |before: Duration, after: Duration| match before {
            _ if before == after => Some(0.0),
            Duration::ZERO => None,
            _ => Some((after.div_duration_f64(before) - 1.0) * 100.0),
        };
        Self {
            label,
            time: time(|row| row.time),
            time_change: percent(before.time, after.time),
            self_time: time(|row| row.self_time),
            self_time_change: percent(before.self_time, after.self_time),
            number_of_cache_misses: count(|row| row.number_of_cache_misses),
            number_of_cache_hits: count(|row| row.number_of_cache_hits),
            invocation_count: count(|row| row.invocation_count),
            blocked_time: time(|row| row.blocked_time),
            incremental_load_time: time(|row| row.incremental_load_time),
            incremental_hashing_time: time(|row| row.incremental_hashing_time),
        }
    }
}

#[derive(Serialize)]
struct SizeChange<'a> {
    label: &'a str,
    size_change: i128,
}

#[derive(Serialize)]
struct Changes<'a> {
    query_data: Vec<Row<'a>>,
    artifact_sizes: Vec<SizeChange<'a>>,
    total_time: SignedDuration,
}

pub(super) fn run(base: &Read, change: &Read, exclude: &[String], json: bool) -> Result<()> {
    let counter = &base.counter;
    ensure!(
        counter.name() == change.counter.name(),
        "`{}` and `{}` have different counters",
        base.input,
        change.input
    );
    let (before, after) = (&base.results, &change.results);
    let mut pairs = BTreeMap::<&str, [Option<&QueryData>; 2]>::new();
    let mut sizes = BTreeMap::<&str, i128>::new();
    for (side, results, sign) in [(0, before, -1), (1, after, 1)] {
        results
            .query_data
            .iter()
            .for_each(|row| pairs.entry(&row.label).or_default()[side] = Some(row));
        results.artifact_sizes.iter().for_each(|size| {
            *sizes.entry(&size.label).or_default() += sign * i128::from(size.value)
        });
    }
    let is_kept = |label: &str| !exclude.iter().any(|text| label.contains(text));
    pairs.retain(|label, _| is_kept(label));
    sizes.retain(|label, _| is_kept(label));
    let mut changes = Changes {
        query_data: pairs.into_iter().map(|(label, sides)| Row::between(label, sides)).collect(),
        artifact_sizes: sizes
            .into_iter()
            .map(|(label, size_change)| SizeChange { label, size_change })
            .collect(),
        total_time: SignedDuration::between(before.total_time, after.total_time),
    };
    changes.query_data.sort_by_key(|row| std::cmp::Reverse(row.self_time.duration));

    let inputs = [&base.input, &change.input];
    if !json {
        return Output::default().write(inputs, |out| write_tables(out, &changes, counter));
    }
    // Upstream would overwrite a saved summary that was given as the change.
    let usual = renamed(change.input.path(), "json");
    let path = if inputs.iter().any(|input| input.path() == usual) {
        renamed(&usual, "diff.json")
    } else {
        usual.clone()
    };
    if path != usual {
        crate::messages::note(format!(
            "`{}` is an input, so the result is in `{}`",
            usual.display(),
            path.display()
        ));
    }
    Output::to(path).write(inputs, |out| Ok(serde_json::to_writer(out, &changes)?))
}

fn write_tables(out: &mut dyn Write, changes: &Changes<'_>, counter: &CounterInfo) -> Result<()> {
    let time =
        |time: SignedDuration| format!("{}{}", time.sign(), show_exactly(counter, time.duration));
    let percent = |percent: Option<f64>| {
        percent.map_or_else(|| "new".to_owned(), |percent| format!("{percent:+.2}%"))
    };
    let headings = "Item,Self Time,Self Time Change,Time,Time Change,Item count,Cache hits,Blocked time,Incremental load time,Incremental hashing time";
    let mut table = Table::new(headings.split(','));
    table.rows.extend(changes.query_data.iter().map(|row| {
        let mut cells = vec![
            row.label.to_owned(),
            time(row.self_time),
            percent(row.self_time_change),
            time(row.time),
            percent(row.time_change),
        ];
        cells.extend(
            [row.invocation_count, row.number_of_cache_hits].map(|count| format!("{count:+}")),
        );
        cells.extend(
            [row.blocked_time, row.incremental_load_time, row.incremental_hashing_time].map(time),
        );
        cells
    }));
    write_dotted(out, table, widest(changes.query_data.iter().map(|row| row.label)))?;
    writeln!(
        out,
        "Total cpu time: {}{}",
        changes.total_time.sign(),
        show_exactly(counter, changes.total_time.duration)
    )?;

    let mut sizes = Table::new(["Item", "Artifact Size Change"]);
    sizes.rows.extend(
        changes
            .artifact_sizes
            .iter()
            .map(|size| vec![size.label.to_owned(), format!("{} bytes", size.size_change)]),
    );
    sizes.write_ruled(out)
}
