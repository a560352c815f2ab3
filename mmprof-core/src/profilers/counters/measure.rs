//! Runs a compiler, and counts what it and its children cost.

use super::unit::{FILE_NAME, Identity, Quantity, Readings, UnitCounts};
use crate::os::interrupt;
use crate::profilers::error::Result;
use std::path::Path;
use std::process::Command;
use wait4::{ResUse, Wait4};

/// Runs `compiler`, and stores its counts in `directory`.
///
/// After Ctrl-C, cargo does not wait for this process. So until the compiler has ended by itself,
/// the file says that it has not.
pub fn measure(compiler: &mut Command, crate_name: &str, directory: &Path) -> Result<ResUse> {
    let path = directory.join(FILE_NAME);
    let unfinished = Quantity::all_missing("a compiler did not run to its end");
    UnitCounts::new(crate_name, unfinished, None).write(&path)?;
    let Measured { ended, readings, process } = run(compiler)?;
    if ended.status.code().is_some() && !interrupt::was_interrupted() {
        UnitCounts::new(crate_name, readings, process).write(&path)?;
    }
    Ok(ended)
}

struct Measured {
    ended: ResUse,
    readings: Readings,
    process: Option<Identity>,
}

#[cfg(not(windows))]
fn run(compiler: &mut Command) -> Result<Measured> {
    let events = super::perf::ChildEvents::open();
    let ended = compiler.spawn()?.wait4()?;
    let cpu_time = ended.rusage.utime + ended.rusage.stime;
    let mut readings = events.read();
    readings
        .insert(Quantity::CpuTime, super::unit::Reading::unless_zero(cpu_time.as_nanos() as u64));
    readings.insert(Quantity::PeakMemory, super::unit::Reading::unless_zero(ended.rusage.maxrss));
    Ok(Measured { ended, readings, process: None })
}

#[cfg(windows)]
fn run(compiler: &mut Command) -> Result<Measured> {
    let started = std::time::SystemTime::now();
    let mut child = compiler.spawn()?;
    let job = super::job::Job::around(&child);
    let process = Identity { pid: child.id(), parent_pid: std::process::id(), started };
    let ended = child.wait4()?;
    let mut readings = Quantity::all_missing("the trace was never read");
    readings.extend(super::job::readings(job));
    Ok(Measured { ended, readings, process: Some(process) })
}
