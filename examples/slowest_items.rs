//! The ten items of source code that cost the most in a directory that `mmprof record` has filled.

use analyzeme::Filter;
use analyzeme::export::printable;
use mmprof_core::{Build, By, OwnerKind};
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let directory = std::env::args_os().nth(1).ok_or("usage: slowest_items RECORDING")?;
    let summary = Build::open(directory)?.summarize(By::Item, &Filter::new())?;
    for error in &summary.skipped {
        eprintln!("warning: {error}");
    }
    let mut items = summary.items();
    items.retain(|it| matches!(it.kind, OwnerKind::Item | OwnerKind::Derive | OwnerKind::Macro));
    for item in items.iter().take(10) {
        let (time, place) = (item.row.self_time, item.location.as_deref().unwrap_or_default());
        let name = printable(&format!("{}  {place}", item.row.key));
        println!("{:>10}  {name}", summary.counter.format(time));
    }
    Ok(())
}
