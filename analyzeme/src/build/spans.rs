//! The totals of a profile's async spans.

use super::By;
use crate::analysis::Durations;
use crate::events::{Filter, ProfilingData};
use crate::strings::ArgumentTexts;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// The [spans](crate::AsyncSpan) that share a label, or in a summary [by argument](By::Arg), their
/// arguments. They overlap, and are part of no thread's time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SpanRow {
    /// What they share.
    pub key: String,
    /// How many there are.
    pub count: u64,
    /// How many of them never ended.
    pub never_ended: u64,
    /// The sum of their durations.
    pub summed_time: u64,
    /// Those of the ones that ended, if the filter [asked for it](Filter::keeping_durations).
    #[serde(flatten, skip_deserializing)]
    pub durations: Option<Box<Durations>>,
}

impl SpanRow {
    pub(super) fn all_of(data: &ProfilingData, by: By, filter: &Filter) -> Vec<Self> {
        let (strings, mut labels) = (data.strings(), data.labels());
        let mut arguments = ArgumentTexts::new(strings);
        let (mut rows, window) = (HashMap::<usize, Self>::default(), filter.window());
        data.for_each_span(filter, |span| {
            let id = span.event.raw.event_id.to_string_id();
            let row = if by == By::Arg {
                let number = arguments.number(id);
                rows.entry(number as usize).or_insert_with(|| Self::new(&arguments.text(number)))
            } else {
                let label = labels.of(id);
                rows.entry(label.number()).or_insert_with(|| Self::new(&strings.text_of(label)))
            };
            let duration = span.end.min(window.end).saturating_sub(span.start.max(window.start));
            row.count += 1;
            row.never_ended += u64::from(span.never_ended);
            row.summed_time = row.summed_time.saturating_add(duration);
            if filter.keeps_durations && !span.never_ended {
                Durations::note(&mut row.durations, duration);
            }
        });
        Self::merge(rows.values())
    }

    fn new(key: &str) -> Self {
        Self { key: key.to_owned(), ..Self::default() }
    }

    /// Adds up the rows of each key, by falling time and then by key.
    pub(super) fn merge<'a>(rows: impl IntoIterator<Item = &'a Self>) -> Vec<Self> {
        let mut sums = HashMap::<&str, Self>::default();
        for row in rows {
            let sum = sums.entry(&row.key).or_insert_with(|| Self::new(&row.key));
            sum.count = sum.count.saturating_add(row.count);
            sum.never_ended = sum.never_ended.saturating_add(row.never_ended);
            sum.summed_time = sum.summed_time.saturating_add(row.summed_time);
            Durations::join(&mut sum.durations, row.durations.as_deref());
        }
        let mut rows = Vec::from_iter(sums.into_values());
        rows.sort_by_cached_key(|row| (Reverse(row.summed_time), row.key.clone()));
        rows
    }
}
