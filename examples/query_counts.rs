//! A check for CI, which fails if any crate runs any query more often than it did before.
//! Unlike times, counts repeat from build to build.

use analyzeme::Filter;
use analyzeme::export::printable;
use mmprof_core::{Build, BuildError, By, Comparison, Runs};
use std::error::Error;
use std::ffi::OsString;
use std::process::ExitCode;

fn queries(recording: OsString) -> Result<Runs, BuildError> {
    let summary = Build::open(recording)?.summarize(By::Label, &Filter::new().kind("Query"))?;
    Ok(Runs::from(summary))
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut args = std::env::args_os().skip(1);
    let mut next = || args.next().ok_or("usage: query_counts BEFORE AFTER");
    let (before, after) = (queries(next()?)?, queries(next()?)?);
    if !before.is_complete() || !after.is_complete() {
        return Err("a profile is damaged, or its compilation failed".into());
    }

    let mut code = ExitCode::SUCCESS;
    for row in Comparison::between(&before, &after)?.rows.rows {
        if row.count.delta() > 0 {
            println!("{:>+8}  {}", row.count.delta(), printable(&row.key));
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}
