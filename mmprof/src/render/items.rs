//! Tables of items and of generic functions.

use super::summary::rows_table;
use crate::table::Table;
use crate::text::{amount, printable};
use analyzeme::CounterInfo;
use anyhow::Result;
use mmprof_core::{By, ItemRow, OwnerKind};
use std::io::Write;

/// Returns the note that accompanies figures which include an estimate.
pub fn estimate_note(items: &[ItemRow], counter: &CounterInfo) -> Option<String> {
    let time = items.iter().map(|item| item.estimated_time).fold(0, u64::saturating_add);
    (time > 0).then(|| {
        format!(
            "{} of building LLVM's input is shared out among functions by their size, as rustc does not time it for each",
            counter.format(time)
        )
    })
}

/// Prints the table of items. Waits are left out, so that the shares are shares of work.
pub fn write_items(
    out: &mut dyn Write,
    items: &[ItemRow],
    top: usize,
    counter: &CounterInfo,
) -> Result<()> {
    let (waits, work): (Vec<_>, Vec<_>) =
        items.iter().partition(|it| it.kind == OwnerKind::Waiting);
    items_table(&work, top, counter).write_text(out)?;
    for wait in waits.iter().filter(|wait| wait.row.self_time > 0) {
        let time = printable(&counter.format(wait.row.self_time));
        writeln!(out, "Left out: {time} in which one thread waited for others.")?;
    }
    if let Some(note) = estimate_note(items, counter) {
        writeln!(out, "Estimated: {note}.")?;
    }
    Ok(())
}

/// Extends the usual table of rows with the columns for which the items have data.
fn items_table(items: &[&ItemRow], top: usize, counter: &CounterInfo) -> Table {
    let rows = Vec::from_iter(items.iter().map(|item| item.row.clone()));
    let mut table = rows_table(&rows, top, By::Item, counter);
    let shown = &items[..top.min(items.len())];
    let time = |time| (time > 0).then(|| amount(counter, time));
    table.add_column("In LLVM", shown.iter().map(|it| time(it.llvm_time)));
    table.add_column("Estimated", shown.iter().map(|it| time(it.estimated_time)));
    table.add_column(
        "Copies",
        shown.iter().map(|it| it.is_generic().then(|| it.copies.to_string())),
    );
    for (item, cells) in shown.iter().zip(&mut table.rows) {
        if let Some(name) = cells.last_mut() {
            *name = with_place(item);
        }
    }
    table
}

fn with_place(item: &ItemRow) -> String {
    match item.location.as_ref().filter(|location| !item.row.key.ends_with(*location)) {
        Some(location) => format!("{} at {location}", item.row.key),
        None => item.row.key.clone(),
    }
}

/// Returns a table in which each function is followed by its [`ItemRow::largest_copies`].
pub fn generics_table(generics: &[ItemRow], counter: &CounterInfo) -> Table {
    let mut table =
        Table::new(["Time", "In LLVM", "Estimated", "Copies", "Size", "Generic function"]);
    for item in generics {
        let [time, llvm, estimated] =
            [item.row.self_time, item.llvm_time, item.estimated_time].map(|it| amount(counter, it));
        let size = item.size.map_or("-".to_owned(), |size| size.to_string());
        table.rows.push(vec![
            time,
            llvm,
            estimated,
            item.copies.to_string(),
            size,
            with_place(item),
        ]);
        for copy in &item.largest_copies {
            let mut cells = vec![String::new(); table.headings.len()];
            (cells[1], cells[5]) = (amount(counter, copy.llvm_time), format!("  {}", copy.name));
            table.rows.push(cells);
        }
    }
    table
}
