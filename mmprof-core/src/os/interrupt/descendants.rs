//! Passes a signal on to every process under this one, since it may have been sent to us alone.
//!
//! A process group of their own would do that in one call, but would also cut them off from the
//! terminal.

use libc::{SIGINT, c_int};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System};

/// How long a process may ignore the signal before it is killed.
const GRACE: Duration = Duration::from_secs(2);

pub(super) fn stop(signal: c_int) {
    let signal = if signal == SIGINT { Signal::Interrupt } else { Signal::Term };
    let (started, me, mut system) =
        (Instant::now(), Pid::from_u32(std::process::id()), System::new());
    // The start time distinguishes a process from a later one with the same id. An orphan gets a
    // new parent, so only this map remembers that it is ours.
    let mut ours = BTreeMap::<Pid, u64>::new();
    loop {
        let only_parents = ProcessRefreshKind::nothing().without_tasks();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, only_parents);
        ours.retain(|&pid, &mut start| {
            system
                .process(pid)
                .is_some_and(|it| it.start_time() == start && it.status() != ProcessStatus::Zombie)
        });
        let mut parents = Vec::from_iter(ours.keys().copied().chain([me]));
        while let Some(parent) = parents.pop() {
            for (&pid, child) in
                system.processes().iter().filter(|(_, it)| it.parent() == Some(parent))
            {
                if child.status() != ProcessStatus::Zombie
                    && ours.insert(pid, child.start_time()).is_none()
                {
                    child.kill_with(signal);
                    parents.push(pid);
                }
            }
        }
        if started.elapsed() > GRACE {
            for stubborn in ours.keys().filter_map(|&pid| system.process(pid)) {
                stubborn.kill();
            }
            return;
        }
        if ours.is_empty() {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
