//! What SIGKILL takes from a recording, found by killing one.
//!
//! After each event, its thread appends the time to a file of its own. What is in those files and
//! not in the profile was lost.

use crate::subject::Subject;
use analyzeme::{Filter, OpenOptions};
use benches::recorder::{Contender, Recorder, our_profiler, upstream_profiler};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

const VICTIM_VARIABLE: &str = "BENCH_VICTIM";
const WORK_BETWEEN_EVENTS: Duration = Duration::from_micros(20);
/// A program that hangs records this long first.
const BEFORE_HANG: Duration = Duration::from_millis(130);

#[derive(Serialize, Deserialize)]
pub struct Victim {
    subject: Subject,
    threads: u32,
    hangs: bool,
    directory: PathBuf,
}

pub struct Loss {
    /// From the oldest event that is lost to the last that was recorded.
    pub span: Duration,
    pub events: usize,
    pub keeps_names: bool,
    pub keeps_open_intervals: bool,
}

/// Lets `threads` record, and kills them `after` they have all been started.
pub fn measure(subject: Subject, threads: u32, hangs: bool, after: Duration) -> Loss {
    let directory = benches::scratch_directory();
    let victim = Victim { subject, threads, hangs, directory: directory.path().to_owned() };
    let mut child = Command::new(std::env::current_exe().unwrap())
        .env(VICTIM_VARIABLE, serde_json::to_string(&victim).unwrap())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    thread::sleep(after);
    child.kill().unwrap();
    child.wait().unwrap();
    victim.loss()
}

impl Victim {
    pub fn from_parent() -> Option<Self> {
        std::env::var(VICTIM_VARIABLE).ok().map(|json| serde_json::from_str(&json).unwrap())
    }

    fn profile(&self) -> PathBuf {
        self.directory.join("run.mm_profdata")
    }

    fn times_of(&self, thread_id: u32) -> PathBuf {
        self.directory.join(format!("times-{thread_id}"))
    }

    pub fn run_here(&self) {
        match self.subject.contender().unwrap() {
            Contender::Upstream => self.record(&upstream_profiler(&self.profile())),
            Contender::Ours(strategy) => self.record(&our_profiler(strategy, &self.profile())),
        }
    }

    fn record(&self, recorder: &impl Recorder) {
        let (kind, id) = (recorder.string("Query"), recorder.string("typeck"));
        let _open = recorder.start(kind, id, 0);
        let all_are_started = &std::sync::Barrier::new(self.threads as usize + 1);
        let start = Instant::now();
        thread::scope(|scope| {
            for thread_id in 1..=self.threads {
                let mut times = File::create(self.times_of(thread_id)).unwrap();
                scope.spawn(move || {
                    all_are_started.wait();
                    while !(self.hangs && start.elapsed() > BEFORE_HANG) {
                        recorder.interval(kind, id, thread_id);
                        let now = start.elapsed();
                        times.write_all(&(now.as_nanos() as u64).to_le_bytes()).unwrap();
                        while start.elapsed() < now + WORK_BETWEEN_EVENTS {}
                    }
                });
            }
            println!("ready");
            all_are_started.wait();
        });
        loop {
            thread::park();
        }
    }

    fn loss(&self) -> Loss {
        // Upstream may have written nothing that opens.
        let data = OpenOptions::new().open(analyzeme::find_profile(&self.profile())).ok();
        let (mut oldest_lost, mut latest, mut events) = (u64::MAX, 0, 0);
        for thread_id in 1..=self.threads {
            let times = fs::read(self.times_of(thread_id)).unwrap();
            let times: Vec<_> =
                times.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
            let filter = Filter::new().thread(thread_id);
            let kept = data.iter().flat_map(|data| data.events(&filter));
            let lost =
                times.get(kept.filter(|event| !event.never_ended()).count()..).unwrap_or(&[]);
            events += lost.len();
            oldest_lost = oldest_lost.min(lost.first().copied().unwrap_or(u64::MAX));
            latest = latest.max(times.last().copied().unwrap_or(0));
        }
        let first_event = data.as_ref().and_then(|data| data.event(0));
        Loss {
            span: Duration::from_nanos(latest.saturating_sub(oldest_lost)),
            events,
            keeps_names: first_event.is_some_and(|event| event.label() == "typeck"),
            keeps_open_intervals: data.is_some_and(|data| !data.open_intervals().is_empty()),
        }
    }
}
