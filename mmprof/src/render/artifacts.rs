//! Prints the sizes of the compiler's artifacts.

use super::change::{change_row, change_table, share_of};
use crate::table::Table;
use crate::text;
use analyzeme::{ArtifactSize, DiffRow};
use mmprof_core::RowKey;
use mmprof_core::is_size_in_bytes;
use std::cmp::Reverse;

fn show(label: &str, value: u64) -> String {
    if is_size_in_bytes(label) { text::bytes(value) } else { value.to_string() }
}

/// Returns a table of the sizes, or `None` if there are none.
pub fn sizes_table(mut sizes: Vec<ArtifactSize>, top: usize) -> Option<Table> {
    sizes.sort_by_key(|size| Reverse(size.value));
    let mut table = Table::new(["Size", "Artifact"]);
    for ArtifactSize { label, value } in sizes.into_iter().take(top) {
        table.rows.push(vec![show(&label, value), label]);
    }
    Some(table).filter(|table| !table.rows.is_empty())
}

/// Returns a table of the sizes that changed, or `None` if none did.
pub fn changes_table(rows: &[DiffRow<RowKey>], top: usize) -> Option<Table> {
    let mut table = change_table("Artifact");
    for row in rows.iter().filter(|row| row.value.delta() != 0).take(top) {
        table.rows.push(change_row(&row.value, share_of(row), &row.key, |it| show(&row.key, it)));
    }
    Some(table).filter(|table| !table.rows.is_empty())
}
