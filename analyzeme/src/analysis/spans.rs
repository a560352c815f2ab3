//! The totals of a profile's async spans and gauges.

use super::{AsyncSpan, Durations, Kinds, Unnested};
use crate::events::{Filter, ProfilingData};
use crate::strings::{ArgumentTexts, Label};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The totals of the [spans](crate::AsyncSpan) that share a label or, in a summary by argument, the
/// same arguments. Spans can overlap, and do not count toward any thread's time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SpanRow {
    /// The label or arguments that the spans share.
    pub key: String,
    /// The number of spans.
    pub count: u64,
    /// The number of spans that never ended.
    pub never_ended: u64,
    /// The sum of the durations, clipped to the filter's time range.
    pub summed_time: u64,
    /// The sum of the unclipped durations of the spans that ended.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub ended_time: u64,
    /// Histogram of the spans that ended. `None` unless [`Filter::keeping_durations`] was set.
    #[serde(flatten, skip_deserializing)]
    pub durations: Option<Box<Durations>>,
}

fn is_zero(time: &u64) -> bool {
    *time == 0
}

/// The samples of one [gauge](measureme::Profiler::gauge).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GaugeRow {
    /// The gauge's label.
    pub key: String,
    /// The number of samples.
    pub count: u64,
    /// The smallest sample.
    pub min: u64,
    /// The mean of the samples, not weighted by time.
    pub mean: f64,
    /// The largest sample.
    pub max: u64,
}

impl GaugeRow {
    fn new(key: &str) -> Self {
        Self { key: key.to_owned(), count: 0, min: u64::MAX, mean: 0.0, max: 0 }
    }

    fn add(&mut self, more: &Self) {
        self.count = self.count.saturating_add(more.count);
        self.mean += (more.mean - self.mean) * (more.count as f64 / self.count.max(1) as f64);
        self.min = self.min.min(more.min);
        self.max = self.max.max(more.max);
    }

    /// Adds up the rows of each key, and sorts them by key.
    pub fn merge<'a>(rows: impl IntoIterator<Item = &'a Self>) -> Vec<Self> {
        let mut sums = BTreeMap::<&str, Self>::new();
        for row in rows {
            sums.entry(&row.key).or_insert_with(|| Self::new(&row.key)).add(row);
        }
        sums.into_values().collect()
    }
}

#[derive(Default)]
#[doc(hidden)]
pub struct SpansAndGauges {
    pub spans: Vec<SpanRow>,
    pub gauges: Vec<GaugeRow>,
}

impl SpansAndGauges {
    /// Totals spans and gauges by label. With `by_arguments`, spans are keyed by their arguments.
    pub fn of(data: &ProfilingData, by_arguments: bool, filter: &Filter) -> Self {
        let (strings, mut labels) = (data.strings(), data.labels());
        let mut arguments = ArgumentTexts::new(strings, filter.field.clone());
        let mut spans = HashMap::<u32, SpanRow>::default();
        let mut gauges = HashMap::<Label, GaugeRow>::default();
        let Ok(()) = data.for_each_unnested(filter, Kinds::SpansAndGauges, |unnested| {
            match unnested {
                Unnested::Span(span) => {
                    let id = span.event.id();
                    let number = match by_arguments {
                        true => arguments.number(id),
                        false => labels.of(id).number() as u32,
                    };
                    let new_row = || match by_arguments {
                        true => SpanRow::new(&arguments.text(number)),
                        false => SpanRow::new(&strings.text_of(labels.of(id))),
                    };
                    spans.entry(number).or_insert_with(new_row).record(span, filter);
                }
                Unnested::Integer { point, value } => {
                    let label = labels.of(point.event.id());
                    let row = gauges
                        .entry(label)
                        .or_insert_with(|| GaugeRow::new(&strings.text_of(label)));
                    let (key, mean) = (String::new(), value as f64);
                    row.add(&GaugeRow { key, count: 1, min: value, mean, max: value });
                }
                Unnested::Instant(_) => {}
            }
            Ok::<(), std::convert::Infallible>(())
        });
        let mut gauges = Vec::from_iter(gauges.into_values());
        gauges.sort_unstable_by(|a, b| a.key.cmp(&b.key));
        Self { spans: SpanRow::sorted(Vec::from_iter(spans.into_values())), gauges }
    }
}

impl SpanRow {
    fn record(&mut self, span: AsyncSpan<'_>, filter: &Filter) {
        let window = filter.window();
        let clipped = span.end.min(window.end).saturating_sub(span.start.max(window.start));
        self.count += 1;
        self.never_ended += u64::from(span.never_ended);
        self.summed_time = self.summed_time.saturating_add(clipped);
        if span.never_ended {
            return;
        }
        self.ended_time = self.ended_time.saturating_add(span.duration());
        if filter.keeps_durations {
            Durations::record(&mut self.durations, span.duration());
        }
    }

    /// Returns the mean duration. Spans that never ended have only a lower bound, so they count
    /// only if they raise the mean.
    pub fn mean_time(&self) -> u64 {
        let ended = self.count.saturating_sub(self.never_ended);
        (self.ended_time / ended.max(1)).max(self.summed_time / self.count.max(1))
    }

    fn new(key: &str) -> Self {
        Self { key: key.to_owned(), ..Self::default() }
    }

    /// Adds up the rows of each key, and sorts them by descending time and then by key.
    pub fn merge<'a>(rows: impl IntoIterator<Item = &'a Self>) -> Vec<Self> {
        let mut sums = HashMap::<&str, Self>::default();
        for row in rows {
            let sum = sums.entry(&row.key).or_insert_with(|| Self::new(&row.key));
            sum.count = sum.count.saturating_add(row.count);
            sum.never_ended = sum.never_ended.saturating_add(row.never_ended);
            sum.summed_time = sum.summed_time.saturating_add(row.summed_time);
            sum.ended_time = sum.ended_time.saturating_add(row.ended_time);
            Durations::join(&mut sum.durations, row.durations.as_deref());
        }
        Self::sorted(Vec::from_iter(sums.into_values()))
    }

    fn sorted(mut rows: Vec<Self>) -> Vec<Self> {
        rows.sort_unstable_by(|a, b| {
            b.summed_time.cmp(&a.summed_time).then_with(|| a.key.cmp(&b.key))
        });
        rows
    }
}
