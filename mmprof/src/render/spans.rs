//! The tables of async spans and gauges.

use super::percentiles;
use crate::table::Table;
use crate::text::amount;
use analyzeme::CounterInfo;
use mmprof_core::{GaugeRow, SpanRow};

/// Returns a span's key in a list of other rows, where its polls may have the same label.
pub fn key_of_sum(label: &str) -> String {
    format!("{label} (async span)")
}

/// Like [`key_of_sum`], for a row with the span's mean time.
pub fn key_of_mean(label: &str) -> String {
    format!("{label} (async span mean)")
}

/// Returns a table of the first `top` gauges, or `None` if there are no gauges.
pub fn gauges_table(gauges: &[GaugeRow], top: usize) -> Option<Table> {
    let mut table = Table::new(["Samples", "Min", "Mean", "Max", "Gauge"]);
    for GaugeRow { key, count, min, mean, max, .. } in gauges.iter().take(top) {
        let figures = [count.to_string(), min.to_string(), format!("{mean:.1}"), max.to_string()];
        table.rows.push(figures.into_iter().chain([key.clone()]).collect());
    }
    if gauges.len() > top {
        let mut cells = vec![String::new(); table.headings.len() - 1];
        cells.push(format!("({} more)", gauges.len() - top));
        table.rows.push(cells);
    }
    Some(table).filter(|table| !table.rows.is_empty())
}

/// Returns a table of the first `top` spans and a row for the rest. Spans overlap, so it has no
/// shares.
pub fn spans_table(spans: &[SpanRow], top: usize, counter: &CounterInfo) -> Option<Table> {
    if spans.is_empty() {
        return None;
    }
    let mut table = Table::new(["Summed time", "Count", "Async span, in no thread's time"]);
    let mut add_row = |rows: &[SpanRow], name: &str| {
        let sum =
            |figure: fn(&SpanRow) -> u64| rows.iter().map(figure).fold(0, u64::saturating_add);
        let name = match sum(|row| row.never_ended) {
            0 => name.to_owned(),
            count => format!("{name} ({count} never ended)"),
        };
        let time = amount(counter, sum(|row| row.summed_time));
        table.rows.push(vec![time, sum(|row| row.count).to_string(), name]);
    };
    let (shown, others) = spans.split_at(top.min(spans.len()));
    for row in shown {
        add_row(std::slice::from_ref(row), &row.key);
    }
    if !others.is_empty() {
        add_row(others, &format!("({} more)", others.len()));
    }
    let durations = shown.iter().map(|row| row.durations.as_deref()).chain([None]);
    percentiles::add_columns(&mut table, &Vec::from_iter(durations), counter);
    Some(table)
}
