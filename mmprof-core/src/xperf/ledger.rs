//! Attributes the time between two context switches of a CPU to the process that ran.

use super::Fault;
use foldhash::HashMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Pid(pub i64);

impl Pid {
    /// What a CPU runs when it has nothing to do.
    pub const IDLE: Self = Self(0);
}

/// A position in the order of the trace's events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(pub u64);

/// One process by itself, without its children.
#[derive(Debug, Default)]
pub struct Process {
    pub pid: Pid,
    pub name: String,
    /// The parent's pid, or `None` if the process started before the trace.
    pub parent_pid: Option<Pid>,
    /// The parent's index in the list of processes, if it is there.
    pub parent: Option<usize>,
    pub ended: Option<Moment>,
    pub last_ran: Option<Moment>,
    /// A total for each of the dump's counters. Empty if the process never ran while they counted.
    pub counts: Vec<u64>,
    pub cpu_nanos: u64,
    /// The part of its CPU time that `counts` leave out: a trace's first switches have none.
    pub uncounted_nanos: u64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Named<'a> {
    pub(super) name: &'a [u8],
    pub(super) pid: Pid,
}

pub(super) struct Switch<'a> {
    pub(super) cpu: u64,
    pub(super) micros: u64,
    pub(super) outgoing: Named<'a>,
    /// The counter values, or empty if the switch has none.
    pub(super) counts: &'a [u64],
}

struct LastSwitch {
    micros: u64,
    /// The counter values, or empty if the switch had none.
    counts: Vec<u64>,
    /// Counts may start late and stop early, but a gap in them means that lines are missing.
    counts_have_stopped: bool,
}

#[derive(Default)]
pub(super) struct Ledger {
    counters: usize,
    now: Moment,
    pub(super) processes: Vec<Process>,
    /// The index of each pid's latest process. An entry outlives the process's end, since its last
    /// switch can follow that.
    holders: HashMap<Pid, usize>,
    cpus: HashMap<u64, LastSwitch>,
}

impl Ledger {
    pub(super) fn new(counters: usize) -> Self {
        Self { counters, ..Self::default() }
    }

    pub(super) fn start(&mut self, process: Named<'_>, parent_pid: Pid) {
        let parent = self.holders.get(&parent_pid).copied();
        let index = self.add(process);
        self.processes[index].parent = parent;
        self.processes[index].parent_pid = Some(parent_pid);
    }

    pub(super) fn end(&mut self, process: Named<'_>) {
        let index = self.index_of(process);
        self.now.0 += 1;
        self.processes[index].ended = Some(self.now);
    }

    fn add(&mut self, Named { name, pid }: Named<'_>) -> usize {
        let name = String::from_utf8_lossy(name).into_owned();
        self.holders.insert(pid, self.processes.len());
        self.processes.push(Process { pid, name, ..Process::default() });
        self.processes.len() - 1
    }

    fn index_of(&mut self, process: Named<'_>) -> usize {
        self.holders.get(&process.pid).copied().unwrap_or_else(|| self.add(process))
    }

    pub(super) fn switch(&mut self, switch: Switch<'_>) -> Result<(), Fault> {
        let Switch { cpu, micros, outgoing, counts } = switch;
        let index = self.index_of(outgoing);
        let process = &mut self.processes[index];
        self.now.0 += 1;
        process.last_ran = Some(self.now);
        let Some(last) = self.cpus.get_mut(&cpu) else {
            self.cpus.insert(
                cpu,
                LastSwitch { micros, counts: counts.to_vec(), counts_have_stopped: false },
            );
            return Ok(());
        };
        if last.counts_have_stopped && !counts.is_empty() {
            return Err(Fault::Gap(cpu));
        }
        last.counts_have_stopped |= counts.is_empty() && !last.counts.is_empty();
        let growth = |now: u64, before: u64| now.checked_sub(before).ok_or(Fault::Decreases(cpu));
        let add = |total: u64, more: u64| total.checked_add(more).ok_or(Fault::Overflow);

        let nanos = growth(micros, last.micros)?.checked_mul(1000).ok_or(Fault::Overflow)?;
        process.cpu_nanos = add(process.cpu_nanos, nanos)?;
        if counts.is_empty() || last.counts.is_empty() {
            process.uncounted_nanos += nanos;
        } else {
            process.counts.resize(self.counters, 0);
            for ((total, &now), &before) in process.counts.iter_mut().zip(counts).zip(&last.counts)
            {
                *total = add(*total, growth(now, before)?)?;
            }
        }
        last.micros = micros;
        counts.clone_into(&mut last.counts);
        Ok(())
    }
}
