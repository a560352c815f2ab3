//! The ten items of source code that cost the most in a folder that `mmprof record` has filled.

use analyzeme::Filter;
use analyzeme::build::{Build, By, NO_ITEM};
use analyzeme::export::printable;
use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args_os().nth(1).ok_or("usage: slowest_items RECORDING")?;
    let summary = Build::open(folder)?.summarize(By::Item, &Filter::new())?;
    for error in &summary.skipped {
        eprintln!("warning: {error}");
    }
    for row in summary.rows().iter().filter(|row| row.key != NO_ITEM).take(10) {
        println!("{:>10}  {}", summary.counter.format(row.self_time), printable(&row.key));
    }
    Ok(())
}
