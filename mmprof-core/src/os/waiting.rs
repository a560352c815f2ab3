//! Waits for a process, and counts the CPU time of all that ran under it.

use std::io;
use std::process::{Child, ExitStatus};

pub(crate) struct Exit {
    pub(crate) status: ExitStatus,
    /// In nanoseconds, or 0 if the system does not say.
    pub(crate) cpu_time: u64,
}

#[cfg(not(windows))]
pub(crate) fn wait_for(mut child: Child) -> io::Result<Exit> {
    let wait4::ResUse { status, rusage } = wait4::Wait4::wait4(&mut child)?;
    Ok(Exit { status, cpu_time: (rusage.utime + rusage.stime).as_nanos() as u64 })
}

#[cfg(windows)]
pub(crate) fn wait_for(mut child: Child) -> io::Result<Exit> {
    let job = super::job::Job::around(&child);
    while child.try_wait()?.is_none() {
        // A requested interrupt does not go through the console, so kill cargo. Its children end
        // with it.
        if super::interrupt::was_requested() {
            let _ = child.kill();
        }
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    Ok(Exit { status: child.wait()?, cpu_time: job.and_then(|it| it.cpu_time()).unwrap_or(0) })
}
