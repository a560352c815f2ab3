//! The table of async spans.

use super::percentiles;
use crate::table::Table;
use crate::text::amount;
use analyzeme::CounterInfo;
use analyzeme::build::SpanRow;

/// The first `top` rows, and one for all the others. It has no shares, since spans overlap.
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
