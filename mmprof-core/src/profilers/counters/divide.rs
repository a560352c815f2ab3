//! Finds each compiler of a build in the trace, and assigns it its own and its children's counts.

use super::logger::{CYCLES, INSTRUCTIONS};
use super::unit::{Identity, UnitCounts, files_in};
use crate::profilers::error::Result;
use crate::recording::{CompilerStats, Cost, Reading};
use crate::xperf::{Dump, Pid, Process};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// Completes the counts in the directories of a build's compilations.
pub fn divide_trace(dump: &Dump, directories: &[PathBuf]) -> Result<()> {
    let paths: Vec<_> = files_in(directories).collect();
    let mut units = paths.iter().map(|path| UnitCounts::read(path)).collect::<Result<Vec<_>>>()?;
    let compilers: Vec<_> = units.iter().filter_map(|unit| unit.process).collect();
    for (unit, path) in units.iter_mut().zip(&paths) {
        if let Some(compiler) = unit.process.take() {
            unit.costs.0.extend(readings(dump, find(dump, compiler, &compilers)));
            unit.write(path)?;
            if let Some(mut stats) = CompilerStats::beside(path) {
                stats.costs.set(Cost::Instructions, unit.costs.get(Cost::Instructions));
                stats.write_beside(path)?;
            }
        }
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
enum NotFound {
    #[error("the trace does not hold the compiler from its start to its end")]
    Absent,
    #[error("another process of the build had the same pid and parent pid; record again")]
    Ambiguous,
}

/// Returns the index of `compiler` in the trace. Windows reuses pids quickly. Among one wrapper's
/// children with the same pid, the compiler is the last. Compilers whose wrappers also shared a pid
/// are distinguished by their order.
fn find(dump: &Dump, compiler: Identity, all: &[Identity]) -> Result<usize, NotFound> {
    let mut last_of_each_parent = BTreeMap::new();
    for (index, process) in dump.processes.iter().enumerate() {
        if process.pid == Pid(compiler.pid.into())
            && process.parent_pid == Some(Pid(compiler.parent_pid.into()))
        {
            last_of_each_parent.insert(process.parent, index);
        }
    }
    let indices = Vec::from_iter(last_of_each_parent.into_values());
    let same_pids =
        || all.iter().filter(|it| it.pid == compiler.pid && it.parent_pid == compiler.parent_pid);
    if indices.len() > same_pids().count() {
        return Err(NotFound::Ambiguous);
    }
    let earlier = same_pids().filter(|other| other.started < compiler.started).count();
    let index = indices.get(earlier).filter(|_| indices.len() == same_pids().count());
    index.copied().filter(|&index| dump.processes[index].ended.is_some()).ok_or(NotFound::Absent)
}

/// Returns `root` and its descendants, except those that outlive it: a linker can start a server,
/// such as `mspdbsrv`, that then works for other processes.
fn family(dump: &Dump, root: usize) -> Vec<&Process> {
    let end = dump.processes[root].ended;
    let outlives_root = |it: &Process| it.last_ran > end && (it.ended.is_none() || it.ended > end);
    let mut indices = vec![root];
    for (index, process) in dump.processes.iter().enumerate().skip(root + 1) {
        if process.parent.is_some_and(|parent| indices.binary_search(&parent).is_ok())
            && !outlives_root(process)
        {
            indices.push(index);
        }
    }
    indices.into_iter().map(|index| &dump.processes[index]).collect()
}

fn readings(dump: &Dump, found: Result<usize, NotFound>) -> BTreeMap<Cost, Reading> {
    let costs = [Cost::Instructions, Cost::Cycles, Cost::CpuTime];
    let family = match found {
        Ok(root) => family(dump, root),
        Err(why) => return costs.map(|it| (it, Reading::Missing(why.to_string()))).into(),
    };
    let total = |value: &dyn Fn(&Process) -> u64| {
        Reading::unless_zero(
            family.iter().map(|process| value(process)).fold(0, u64::saturating_add),
        )
    };
    let counter = |name: &str| match dump.counter_names.iter().position(|it| it == name) {
        None => Reading::Missing(format!("the trace has no counter `{name}`")),
        Some(_) if family.iter().any(|process| process.uncounted_nanos > 0) => {
            Reading::Missing("the compiler ran while a CPU gave no counts".to_owned())
        }
        Some(position) => total(&|process| process.counts.get(position).copied().unwrap_or(0)),
    };
    let values = [counter(INSTRUCTIONS), counter(CYCLES), total(&|process| process.cpu_nanos)];
    costs.into_iter().zip(values).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::xperf::ledger::Moment;
    use std::time::{Duration, UNIX_EPOCH};

    /// Each entry is a pid, its parent's index and its instructions.
    fn dump(entries: &[(i64, Option<usize>, u64)]) -> Dump {
        let process = |&(pid, parent, count): &(i64, Option<usize>, u64)| Process {
            pid: Pid(pid),
            parent_pid: parent.map(|parent| Pid(entries[parent].0)),
            parent,
            ended: Some(Moment(5)),
            last_ran: Some(Moment(6)),
            counts: vec![count],
            cpu_nanos: 1000,
            ..Process::default()
        };
        Dump {
            counter_names: vec![INSTRUCTIONS.into()],
            processes: entries.iter().map(process).collect(),
        }
    }

    fn compiler(second: u64) -> Identity {
        Identity { pid: 8, parent_pid: 4, started: UNIX_EPOCH + Duration::from_secs(second) }
    }

    #[test]
    fn pids_that_are_used_again_do_not_mix_compilers_up() {
        let first =
            [(4, None, 1), (8, Some(0), 2), (8, Some(0), 100), (12, Some(2), 20), (16, Some(3), 3)];
        let second = [(4, None, 1), (8, Some(5), 500), (12, Some(5), 7)];
        let dump = dump(&[&first[..], &second].concat());
        let all = [compiler(2), compiler(1)];
        let instructions = |it| readings(&dump, find(&dump, it, &all))[&Cost::Instructions].count();
        assert_eq!(all.map(instructions), [Some(500), Some(123)]);
        assert_eq!(readings(&dump, Ok(2))[&Cost::CpuTime], Reading::Count(3000));
        assert_eq!(readings(&dump, Ok(2))[&Cost::Cycles].count(), None);
        assert_eq!(find(&dump, all[0], &all[..1]), Err(NotFound::Ambiguous));
    }

    #[test]
    fn a_server_that_outlives_the_compiler_is_not_its_cost() {
        let mut dump =
            dump(&[(4, None, 1), (8, Some(0), 2), (12, Some(1), 30), (16, Some(1), 400)]);
        dump.processes[3].ended = None;
        assert_eq!(readings(&dump, Ok(1))[&Cost::Instructions], Reading::Count(32));
    }

    #[test]
    fn a_part_is_never_given_for_the_whole() {
        let mut dump = dump(&[(4, None, 1), (8, Some(0), 2), (12, Some(1), 2)]);
        dump.processes[2].uncounted_nanos = 1;
        assert_eq!(readings(&dump, Ok(1))[&Cost::Instructions].count(), None);
        dump.processes[1].ended = None;
        assert_eq!(find(&dump, compiler(1), &[compiler(1)]), Err(NotFound::Absent));
    }
}
