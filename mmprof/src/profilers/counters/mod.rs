//! What each compiler process costs as a whole, with its children.
//!
//! Linux counts for each process as it runs. Windows has one trace for the whole machine, so a
//! process first notes who it is, and gets its share when the build has ended.

mod divide;
#[cfg(windows)]
mod job;
mod logger;
#[cfg(not(windows))]
#[cfg_attr(
    not(all(
        target_os = "linux",
        not(target_env = "ohos"),
        any(target_arch = "x86_64", target_arch = "aarch64")
    )),
    path = "no_perf.rs"
)]
mod perf;
mod unit;

pub use divide::divide_trace;
pub use logger::{Logger, guard_logger_if_invoked};
pub use unit::{FILE_NAME, Quantity, Reading, UnitCounts, read_units};

use crate::interrupt;
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use unit::Identity;
use wait4::{ResUse, Wait4};

type Readings = BTreeMap<Quantity, Reading>;

/// Whether a build needs a [`Logger`] around it.
pub const NEEDS_TRACE: bool = cfg!(windows);

/// Runs `compiler`, and stores its counts in `folder`.
///
/// After Ctrl-C, cargo does not wait for this process. So until the compiler has ended by itself,
/// the file says that it has not.
pub fn measure(compiler: &mut Command, crate_name: &str, folder: &Path) -> Result<ResUse> {
    let path = folder.join(FILE_NAME);
    let unfinished = Quantity::all_missing("a compiler did not run to its end");
    UnitCounts::new(crate_name, unfinished, None).write(&path)?;
    let Measured { ended, readings, process } = run(compiler)?;
    if ended.status.code().is_some() && !interrupt::has_come() {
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
    let events = perf::ChildEvents::open();
    let ended = compiler.spawn()?.wait4()?;
    let cpu_time = ended.rusage.utime + ended.rusage.stime;
    let mut readings = events.read();
    readings.insert(Quantity::CpuTime, Reading::unless_zero(cpu_time.as_nanos() as u64));
    readings.insert(Quantity::PeakMemory, Reading::unless_zero(ended.rusage.maxrss));
    Ok(Measured { ended, readings, process: None })
}

#[cfg(windows)]
fn run(compiler: &mut Command) -> Result<Measured> {
    let started = std::time::SystemTime::now();
    let mut child = compiler.spawn()?;
    let job = job::Job::around(&child);
    let process = Identity { pid: child.id(), parent_pid: std::process::id(), started };
    let ended = child.wait4()?;
    let mut readings = Quantity::all_missing("the trace was never read");
    readings.extend(job::readings(job));
    Ok(Measured { ended, readings, process: Some(process) })
}
