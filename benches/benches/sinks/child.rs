//! One run, in a process of its own so that its CPU time and peak memory are its own.

use crate::subject::{Driver, Subject};
use benches::peak_resident_bytes;
use benches::recorder::{Contender, Recorder, our_profiler};
use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

const JOB_VARIABLE: &str = "BENCH_LATENCY_JOB";

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Mode {
    Whole,
    /// Timing each call adds two clock reads to it, so the totals come from another run.
    EachCall,
    /// The events come from this many short-lived threads, a hundred at a time.
    Threads(u32),
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub subject: Subject,
    pub mode: Mode,
    pub events: usize,
    pub path: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Measured {
    pub wall: Duration,
    pub cpu: Duration,
    pub drop_wait: Duration,
    /// Growth of the resident peak; 0 where the system does not tell.
    pub memory_bytes: u64,
    /// p50, p99, p99.9 and the worst, in nanoseconds.
    pub call_nanos: [u64; 4],
}

impl Job {
    pub fn from_parent() -> Option<Self> {
        std::env::var(JOB_VARIABLE).ok().map(|json| serde_json::from_str(&json).unwrap())
    }

    pub fn run_in_child(&self) -> Measured {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let output =
            command.env(JOB_VARIABLE, serde_json::to_string(self).unwrap()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    pub fn run_here(&self) -> Measured {
        let clock = quanta::Clock::new();
        let calls = matches!(self.mode, Mode::EachCall)
            .then(|| Histogram::new_with_max(1 << 40, 3).unwrap());
        let mut driver =
            Loop { events: self.events, clock: &clock, calls, drop_wait: Duration::ZERO };
        let memory_before = peak_resident_bytes().unwrap_or(0);
        let (start, cpu_start) = (Instant::now(), cpu_time::ProcessTime::now());
        match self.mode {
            Mode::Threads(threads) => self.record_on_threads(threads),
            _ => self.subject.run(&self.path, self.events, &clock, &mut driver),
        }
        let quantile =
            |quantile| driver.calls.as_ref().map_or(0, |calls| calls.value_at_quantile(quantile));
        Measured {
            wall: start.elapsed(),
            cpu: cpu_start.elapsed(),
            drop_wait: driver.drop_wait,
            memory_bytes: peak_resident_bytes().unwrap_or(0) - memory_before,
            call_nanos: [0.5, 0.99, 0.999, 1.0]
                .map(|share| clock.delta_as_nanos(0, quantile(share))),
        }
    }

    fn record_on_threads(&self, threads: u32) {
        let Some(Contender::Ours(strategy)) = self.subject.contender() else {
            panic!("only our sinks are measured on many threads");
        };
        let profiler = &our_profiler(strategy, &self.path);
        let (kind, events) = (profiler.string("Query"), self.events / threads as usize);
        for wave in Vec::from_iter(1..=threads).chunks(100) {
            std::thread::scope(|scope| {
                for &thread_id in wave {
                    scope.spawn(move || {
                        (0..events).for_each(|_| profiler.interval(kind, kind, thread_id))
                    });
                }
            });
        }
    }
}

struct Loop<'a> {
    events: usize,
    clock: &'a quanta::Clock,
    calls: Option<Histogram<u64>>,
    drop_wait: Duration,
}

impl Driver for Loop<'_> {
    fn drive<S>(
        &mut self,
        mut state: S,
        mut event: impl FnMut(&mut S, usize),
        close: impl FnOnce(S),
    ) {
        match &mut self.calls {
            None => (0..self.events).for_each(|index| event(&mut state, index)),
            Some(calls) => (0..self.events).for_each(|index| {
                let start = self.clock.raw();
                event(&mut state, index);
                calls.saturating_record(self.clock.raw().saturating_sub(start));
            }),
        }
        let start = Instant::now();
        close(state);
        self.drop_wait = start.elapsed();
    }
}
