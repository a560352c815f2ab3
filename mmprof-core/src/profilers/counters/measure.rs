//! Runs a compiler, and counts what it and its children cost.

use super::unit::{FILE_NAME, Identity, UnitCounts};
use crate::os::interrupt;
use crate::profilers::error::Result;
use crate::recording::ProcessCosts;
use std::path::Path;
use std::process::Command;
use wait4::{ResUse, Wait4};

/// Runs `compiler`, and stores its counts in `directory`.
///
/// After Ctrl-C, cargo does not wait for this process. So the file marks the compiler as unfinished
/// until it exits normally.
pub fn measure(compiler: &mut Command, crate_name: &str, directory: &Path) -> Result<ResUse> {
    let path = directory.join(FILE_NAME);
    let unfinished = ProcessCosts::all_missing("a compiler did not run to its end");
    UnitCounts::new(crate_name, unfinished, None).write(&path)?;
    let Measured { ended, costs, process } = run(compiler)?;
    if ended.status.code().is_some() && !interrupt::was_interrupted() {
        UnitCounts::new(crate_name, costs, process).write(&path)?;
    }
    Ok(ended)
}

struct Measured {
    ended: ResUse,
    costs: ProcessCosts,
    process: Option<Identity>,
}

#[cfg(not(windows))]
fn run(compiler: &mut Command) -> Result<Measured> {
    let events = super::perf::ChildEvents::open();
    let ended = compiler.spawn()?.wait4()?;
    let mut costs = events.read();
    costs.0.extend(ProcessCosts::of_usage(&ended.rusage).0);
    Ok(Measured { ended, costs, process: None })
}

#[cfg(windows)]
fn run(compiler: &mut Command) -> Result<Measured> {
    use crate::os::Job;
    use crate::recording::{Cost, Reading};
    use std::io;

    let started = std::time::SystemTime::now();
    let mut child = compiler.spawn()?;
    let job = Job::around(&child);
    let process = Identity { pid: child.id(), parent_pid: std::process::id(), started };
    let ended = child.wait4()?;
    let mut costs = ProcessCosts::all_missing("the trace was never read");
    let missing = |error: &io::Error| Reading::Missing(format!("cannot use a job object: {error}"));
    let read = |query: fn(&Job) -> io::Result<u64>| match &job {
        Ok(job) => query(job).map_or_else(|error| missing(&error), Reading::unless_zero),
        Err(error) => missing(error),
    };
    costs.0.insert(Cost::PageFaults, read(Job::page_faults));
    costs.0.insert(Cost::PeakMemory, read(Job::peak_memory));
    Ok(Measured { ended, costs, process: Some(process) })
}
