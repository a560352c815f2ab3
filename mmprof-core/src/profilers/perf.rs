//! Linux `perf record`.

use super::error::{ProfilerError, Result};
use super::samples::{Functions, Samples, add};
use crate::notice::{Notice, Notify};
use crate::os::{Action, OnFile};
use inferno::collapse::{Collapse, perf};
use measureme::counters::CounterKind;
use serde::{Deserialize, Serialize};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

/// How much of `perf script`'s text is folded at a time.
const CHUNK_SIZE: usize = 4 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Sampling {
    pub(super) event: String,
    call_graph: String,
    frequency: String,
}

impl Sampling {
    /// Creates the settings, and checks them by profiling a program that does nothing.
    pub fn checked(call_graph: String, frequency: String, notify: Notify<'_>) -> Result<Self> {
        let has_cycles = measureme::Profiler::builder()
            .counter(CounterKind::Cycles)
            .write_to(std::io::sink())
            .is_ok();
        let sampling = Self {
            event: if has_cycles { "cycles:u" } else { "cpu-clock:u" }.to_owned(),
            call_graph,
            frequency,
        };
        let directory = tempfile::tempdir()?;
        let trial =
            sampling.recorder(&directory.path().join("perf.data")).args(["--", "true"]).output();
        let trial = trial.map_err(|cause| ProfilerError::NotInstalled {
            program: "perf",
            package: "linux-perf",
            cause,
        })?;
        if !trial.status.success() {
            let stderr = String::from_utf8_lossy(&trial.stderr).trim().to_owned();
            return Err(ProfilerError::PerfRefused { stderr });
        }
        if !has_cycles {
            notify(Notice::NoHardwareEvents);
        }
        Ok(sampling)
    }

    fn recorder(&self, output: &Path) -> Command {
        let mut perf = Command::new("perf");
        perf.args([
            "record",
            "--no-buildid-cache",
            // An ordinary user may be refused the kernel's part of a stack, which we have no use
            // for.
            "--user-callchains",
            "--event",
            &self.event,
            "--freq",
            &self.frequency,
        ]);
        perf.arg(format!("--call-graph={}", self.call_graph)).arg("--output").arg(output);
        perf
    }

    pub(super) fn command(&self, output: &Path, jobs: u32) -> Command {
        let mut perf = self.recorder(output);
        if let Some(pages) = buffer_pages(jobs) {
            perf.arg(format!("--mmap-pages={pages}"));
        }
        perf.arg("--");
        perf
    }
}

/// Returns the size in pages of each CPU's buffer, if the default would not leave room for `jobs`
/// recorders.
///
/// All of an ordinary user's recorders share one allowance, which by default the first takes
/// entirely. Beyond that, each process may lock what `ulimit -l` says.
#[cfg(target_os = "linux")]
fn buffer_pages(jobs: u32) -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    const DEFAULT_KIB: u64 = 516;
    let page_kib = rustix::param::page_size() as u64 / 1024;
    let shared = std::fs::read_to_string("/proc/sys/kernel/perf_event_mlock_kb").ok();
    let shared_kib = shared.and_then(|text| text.trim().parse().ok()).unwrap_or(DEFAULT_KIB);
    // perf has a buffer for each CPU of the machine, whichever this process may use.
    let cpus = std::fs::read_to_string("/proc/stat").ok()?.matches("\ncpu").count().max(1) as u64;
    let own_kib = getrlimit(Resource::Memlock).current? / 1024 / cpus;
    let kib = own_kib.max(shared_kib / u64::from(jobs.max(1)));
    // A buffer takes a power of two pages, plus one.
    (kib < DEFAULT_KIB).then(|| 1 << (kib / page_kib).saturating_sub(1).max(1).ilog2())
}

#[cfg(not(target_os = "linux"))]
fn buffer_pages(_: u32) -> Option<u64> {
    None
}

pub(super) fn read(path: &Path, functions: &mut Functions, samples: &mut Samples) -> Result<()> {
    // Without the period, each sample counts as one.
    let mut script = Command::new("perf");
    script
        .args([
            "script",
            "--no-demangle",
            "--no-inline",
            "--fields",
            "comm,pid,tid,event,ip,sym,dso",
            "--input",
        ])
        .arg(path);
    let mut script = script
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .on(Action::Run, "perf script")?;
    let text = BufReader::new(
        script.stdout.take().ok_or_else(|| io::Error::other("`perf script` has no output"))?,
    );
    let folded = fold(text, |frames, count| add(functions, samples.add(frames, count), count));
    let status = script.wait()?;
    folded?;
    if status.success() {
        Ok(())
    } else {
        Err(ProfilerError::PerfScript { path: path.into(), status })
    }
}

/// Calls `take` with each stack of the first process, root first. Later processes are its linker.
fn fold(
    mut text: impl BufRead,
    mut take: impl FnMut(std::str::Split<'_, char>, u64),
) -> io::Result<()> {
    let (mut chunk, mut line) = (Vec::new(), Vec::new());
    let (mut compiler, mut is_compilers) = (None, true);
    loop {
        line.clear();
        let is_last = text.read_until(b'\n', &mut line)? == 0;
        if let Some(process) = process_of_header(&line) {
            is_compilers = *compiler.get_or_insert(process) == process;
            // Thread names contain hashes and spaces, so give all threads the same name.
            line = format!("rustc {process}/{process} event:\n").into_bytes();
        }
        if is_compilers {
            chunk.extend(&line);
        }
        // inferno panics on text without a sample.
        let is_due = is_last || (chunk.len() >= CHUNK_SIZE && line.trim_ascii().is_empty());
        if is_due && !chunk.trim_ascii().is_empty() {
            let mut folded = Vec::new();
            chunk.push(b'\n');
            perf::Folder::default().collapse(chunk.as_slice(), &mut folded)?;
            for (stack, samples) in
                String::from_utf8_lossy(&folded).lines().filter_map(|line| line.rsplit_once(' '))
            {
                take(stack.split(';'), samples.parse().map_err(io::Error::other)?);
            }
            chunk.clear();
        }
        if is_last {
            return Ok(());
        }
    }
}

/// Returns the pid if `line` starts a sample, as `NAME PID/TID EVENT:`. Frames are indented by a
/// tab.
fn process_of_header(line: &[u8]) -> Option<u32> {
    let line = String::from_utf8_lossy(Some(line).filter(|line| !line.starts_with(b"\t"))?);
    line.split_whitespace().rev().find_map(|word| word.split_once('/')?.0.parse().ok())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_crate_may_have_no_samples() {
        for text in ["", "\n"] {
            super::fold(text.as_bytes(), |_, _| panic!("there is no stack")).unwrap();
        }
    }

    #[test]
    fn samples_are_counted_across_chunks_without_the_linker() {
        let sample = |name: &str, pid: u32| {
            format!(
                "{name} {pid}/9 cpu-clock:u: \n\t 1a inner (/lib/a.so)\n\t 2b main (/bin/rustc)\n\n"
            )
        };
        let text = [sample("opt cgu.0", 7), sample("ld", 8)].concat().repeat(100_000);
        let mut total = 0;
        super::fold(text.as_bytes(), |frames, samples| {
            assert_eq!(frames.collect::<Vec<_>>(), ["rustc", "main", "inner"]);
            total += samples;
        })
        .unwrap();
        assert_eq!(total, 100_000);
    }
}
