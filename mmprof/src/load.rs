//! Reads many inputs in parallel, and keeps only their totals.

use crate::build::RustcStats;
use crate::filter_args::FilterArgs;
use crate::input::{Input, keep_going};
use crate::saved::{SavedSummary, nanos};
use crate::text;
use analyzeme::{Filter, Group, ProfilingData, QueryData, Run};
use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use serde::Serialize;
use std::collections::BTreeMap;
use std::io::{BufReader, Read};

pub const NO_ITEM: &str = "<no item>";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum By {
    /// The activity or query
    #[default]
    Label,
    /// The item of source code; needs query keys
    Item,
    /// The crate
    Crate,
    /// The thread id
    Thread,
    /// The kind of event
    Kind,
}

impl By {
    pub fn name(self) -> &'static str {
        match self {
            Self::Label => "label",
            Self::Item => "item",
            Self::Crate => "crate",
            Self::Thread => "thread",
            Self::Kind => "kind",
        }
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    pub key: String,
    pub self_time: u64,
    /// With recursion counted once.
    pub total_time: u64,
    pub count: u64,
    pub cache_hits: u64,
}

/// One profile's totals.
pub struct Loaded {
    pub crate_name: String,
    pub summary: SavedSummary,
    /// By the key that was asked for.
    pub rows: Vec<Row>,
    /// With rows by item, those by label that go with them: see [`without_profiler_internals`].
    pub activities: Vec<Row>,
}

/// The inputs that could be read.
pub struct Loading {
    pub all: Vec<Loaded>,
    pub skipped_any: bool,
}

impl Loaded {
    pub fn label_rows(&self) -> Vec<Row> {
        let row = |row: &QueryData| {
            label_row(
                row,
                self.summary.total_times.get(&row.label).copied().unwrap_or(nanos(row.time)),
            )
        };
        self.summary.results.query_data.iter().map(row).collect()
    }

    pub fn crate_row(&self) -> Row {
        let rows = self.label_rows().into_iter().map(|row| Row {
            key: self.crate_name.clone(),
            total_time: row.self_time,
            ..row
        });
        merge(rows).pop().unwrap_or_else(|| Row { key: self.crate_name.clone(), ..Row::default() })
    }
}

fn label_row(row: &QueryData, total_time: u64) -> Row {
    Row {
        key: row.label.clone(),
        self_time: nanos(row.self_time),
        total_time,
        count: row.invocation_count as u64,
        cache_hits: row.number_of_cache_hits as u64,
    }
}

/// Sums rows of the same key, by falling self time.
pub fn merge(rows: impl IntoIterator<Item = Row>) -> Vec<Row> {
    let mut merged = BTreeMap::<String, Row>::new();
    for row in rows {
        let sum =
            merged.entry(row.key.clone()).or_insert_with(|| Row { key: row.key, ..Row::default() });
        sum.self_time = sum.self_time.saturating_add(row.self_time);
        sum.total_time = sum.total_time.saturating_add(row.total_time);
        sum.count = sum.count.saturating_add(row.count);
        sum.cache_hits = sum.cache_hits.saturating_add(row.cache_hits);
    }
    let mut rows: Vec<_> = merged.into_values().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.self_time));
    rows
}

pub fn run_of(rows: impl IntoIterator<Item = Row>) -> Run {
    let mut run = Run::new();
    rows.into_iter().for_each(|row| run.add(row.key, row.self_time, row.count));
    run
}

/// A bad input is named, and the others go on.
pub fn load(inputs: &[Input], by: By, filter: &FilterArgs) -> Result<Loading> {
    // It draws only on a terminal.
    let progress = ProgressBar::new(inputs.len() as u64)
        .with_style(ProgressStyle::with_template("reading profiles {bar:30} {pos}/{len}")?);
    let read = |input| {
        let loaded = load_one(input, by, filter);
        progress.inc(1);
        loaded.map(|loaded| (input, loaded))
    };
    let results = inputs.par_iter().map(read).collect();
    progress.finish_and_clear();

    let mut all = Vec::new();
    let read = keep_going(results)?;
    let skipped_any = read.len() < inputs.len();
    for (input, loaded) in read {
        loaded.iter().for_each(|loaded| text::report_findings(input, &loaded.summary.findings));
        all.extend(loaded);
    }
    let is_probe = |loaded: &Loaded| loaded.crate_name == "___";
    if !all.iter().all(is_probe) {
        all.retain(|loaded| !is_probe(loaded));
    }
    same_counter(&all)?;
    Ok(Loading { all, skipped_any })
}

pub fn same_counter<'a>(
    all: impl IntoIterator<Item = &'a Loaded>,
) -> Result<analyzeme::CounterInfo> {
    let mut counters = all.into_iter().map(|loaded| &loaded.summary.counter);
    let first = counters.next().cloned().unwrap_or_default();
    match counters.find(|counter| counter.name() != first.name()) {
        Some(other) => bail!(
            "the inputs mix the counters `{}` and `{}`; give inputs of one counter",
            first.name(),
            other.name()
        ),
        None => Ok(first),
    }
}

fn load_one(input: &Input, by: By, filter: &FilterArgs) -> Result<Vec<Loaded>> {
    let loaded = |summary: SavedSummary, rows: Option<Vec<Row>>| {
        let crate_name = summary
            .crate_name
            .clone()
            .unwrap_or_else(|| input.crate_name(summary.metadata.as_ref()));
        let crate_name =
            input.group.iter().map(|group| format!("{group}/")).collect::<String>() + &crate_name;
        let mut loaded = Loaded {
            summary: SavedSummary { crate_name: Some(crate_name.clone()), ..summary },
            crate_name,
            rows: Vec::new(),
            activities: Vec::new(),
        };
        loaded.rows = rows.unwrap_or_else(|| {
            if by == By::Crate { vec![loaded.crate_row()] } else { loaded.label_rows() }
        });
        loaded
    };
    if let Some(saved) = read_saved(input)? {
        if !saved_is_enough(by, filter) {
            bail!(
                "`{input}` is a saved summary, which has only totals by label and crate; give the profile instead"
            );
        }
        return Ok(saved.into_parts().into_iter().map(|part| loaded(part, None)).collect());
    }
    let (data, filter) = (input.open()?, filter.filter());
    let summary = summary_of(input, &data, &filter);
    if by != By::Item {
        return Ok(vec![loaded(summary, grouped(&data, by, &filter))]);
    }
    let filter = without_profiler_internals(&data, filter);
    let activities =
        data.summary(&filter).rows.iter().map(|row| label_row(&row.data, row.total_time)).collect();
    Ok(vec![Loaded { activities, ..loaded(summary, grouped(&data, by, &filter)) }])
}

/// To print query keys, rustc runs queries that a normal build never would. In a small crate they
/// outweigh the user's own code, so they count for the activity that causes them.
fn without_profiler_internals(data: &ProfilingData, filter: Filter) -> Filter {
    data.events(&Filter::new().label("self_profile_alloc_query_strings"))
        .take(1)
        .fold(filter, Filter::except_inside)
}

pub fn summary_of(input: &Input, data: &ProfilingData, filter: &Filter) -> SavedSummary {
    SavedSummary {
        crate_name: Some(input.crate_name(Some(data.metadata()))),
        open_intervals: data.open_intervals(),
        rustc: RustcStats::beside(&input.path),
        ..SavedSummary::new(data.summary(filter), data.metadata(), data.counter())
    }
}

pub fn saved_is_enough(by: By, filter: &FilterArgs) -> bool {
    matches!(by, By::Label | By::Crate) && filter.is_empty()
}

/// `None` if the input is not JSON.
fn read_saved(input: &Input) -> Result<Option<SavedSummary>> {
    let mut start = input.first_bytes();
    let mark_len = if start.starts_with("\u{FEFF}".as_bytes()) { 3 } else { 0 };
    if start.starts_with(b"\xFF\xFE") || start.starts_with(b"\xFE\xFF") {
        bail!(
            "`{input}` is UTF-16 text; save it as UTF-8, as `mmprof summarize --format json -o PATH` does"
        );
    }
    if !start[mark_len..].trim_ascii_start().starts_with(b"{") {
        return Ok(None);
    }
    let mut json = BufReader::new(input.reader()?);
    json.read_exact(&mut start[..mark_len])?;
    serde_json::from_reader(json)
        .with_context(|| format!("`{input}` is not a summary from `summarize`"))
}

fn grouped(data: &ProfilingData, by: By, filter: &Filter) -> Option<Vec<Row>> {
    fn rows<K>(groups: Vec<Group<K>>, name: impl Fn(K) -> String) -> Option<Vec<Row>> {
        let row = |group: Group<K>| Row {
            self_time: group.own_time,
            total_time: group.total_time,
            count: group.count,
            cache_hits: 0,
            key: name(group.key),
        };
        Some(groups.into_iter().map(row).collect())
    }
    match by {
        By::Label | By::Crate => None,
        By::Item => {
            rows(data.group_by_item(filter), |item| item.unwrap_or_else(|| NO_ITEM.to_owned()))
        }
        By::Thread => {
            rows(data.group_by(filter, |event| event.thread_id()), |thread| thread.to_string())
        }
        By::Kind => rows(data.group_by(filter, |event| event.kind()), String::from),
    }
}
