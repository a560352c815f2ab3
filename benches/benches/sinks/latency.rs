//! The tail of each call, the wait at drop, CPU time, memory and drift.
//!
//! The chart goes to `target/bench-data/latency.svg`.

use crate::chart;
use crate::child::{Job, Measured, Mode};
use crate::subject::Subject;
use analyzeme::{EventValue, ProfilingData};
use benches::report::{Spread, heading, row, verdict};
use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, thread};

const RUNS: usize = benches::scaled(5);
const THROTTLED_BYTES_PER_SECOND: f64 = 100e6;
const MIB: f64 = (1 << 20) as f64;

#[derive(Clone, Copy, PartialEq)]
pub enum Setting {
    Quiet,
    EveryCoreBusy,
    Throttled,
}

struct Scenario {
    name: &'static str,
    events: usize,
    setting: Setting,
}

const SCENARIOS: [Scenario; 4] = [
    Scenario { name: "short run", events: 10_000, setting: Setting::Quiet },
    Scenario { name: "long run", events: 2_000_000, setting: Setting::Quiet },
    Scenario { name: "every core busy", events: 1_000_000, setting: Setting::EveryCoreBusy },
    Scenario { name: "throttled writer", events: 500_000, setting: Setting::Throttled },
];

/// Upstream writes only to paths, so the slow disk is a named pipe with a slow reader.
fn read_slowly(pipe: &Path) -> Vec<u8> {
    let mut pipe = fs::File::open(pipe).unwrap();
    let (start, mut bytes) = (Instant::now(), Vec::new());
    while pipe.by_ref().take(64 * 1024).read_to_end(&mut bytes).unwrap() > 0 {
        let due = Duration::from_secs_f64(bytes.len() as f64 / THROTTLED_BYTES_PER_SECOND);
        thread::sleep(due.saturating_sub(start.elapsed()));
    }
    bytes
}

pub fn measure(subject: Subject, mode: Mode, events: usize, setting: Setting) -> Measured {
    let directory = benches::scratch_directory();
    let job = Job { subject, mode, events, path: directory.path().join("run.mm_profdata") };
    let is_done = AtomicBool::new(false);
    let (measured, piped) = thread::scope(|scope| {
        let cores = if setting == Setting::EveryCoreBusy {
            thread::available_parallelism().unwrap().get()
        } else {
            0
        };
        for _ in 0..cores {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    std::hint::black_box(())
                }
            });
        }
        let reader = (setting == Setting::Throttled).then(|| {
            assert!(
                std::process::Command::new("mkfifo").arg(&job.path).status().unwrap().success()
            );
            scope.spawn(|| read_slowly(&job.path))
        });
        let measured = std::panic::catch_unwind(|| job.run_in_child());
        is_done.store(true, Relaxed);
        (measured.unwrap(), reader.map(|reader| reader.join().unwrap()))
    });

    if subject == Subject::CopyLimit {
        let len =
            piped.map_or_else(|| job.path.metadata().unwrap().len() as usize, |bytes| bytes.len());
        assert_eq!(len, events * size_of::<measureme::RawEvent>());
    } else if subject.writes_a_file() {
        let data = piped.map_or_else(
            || ProfilingData::new(&job.path),
            |bytes| ProfilingData::from_paged_buffer(bytes, None),
        );
        assert_eq!(data.unwrap().num_events(), events);
    }
    measured
}

fn report(scenario: &Scenario) -> chart::Panel {
    let Scenario { name, events, setting } = *scenario;
    let events = benches::scaled(events).next_multiple_of(1000);
    let takes_part =
        |subject: &Subject| setting != Setting::Throttled || subject.writes_to_a_pipe();
    let subjects: Vec<_> = Subject::ALL.into_iter().filter(takes_part).collect();
    let round = |mode| {
        subjects.iter().map(|&subject| measure(subject, mode, events, setting)).collect::<Vec<_>>()
    };
    let wholes: Vec<_> = (0..RUNS).map(|_| round(Mode::Whole)).collect();
    let calls: Vec<_> = (0..RUNS).map(|_| round(Mode::EachCall)).collect();

    let title = format!("{name}, {events} events");
    heading(
        &format!("{title}: median (minimum to maximum) of {RUNS} runs"),
        &[
            "recorder",
            "wall ns/event",
            "CPU ns/event",
            "p50 ns",
            "p99 ns",
            "p99.9 ns",
            "worst μs",
            "drop μs",
            "peak MiB",
        ],
    );
    let mut series = Vec::new();
    for (position, subject) in subjects.iter().enumerate() {
        let whole = |value: &dyn Fn(&Measured) -> f64| {
            Spread::of(wholes.iter().map(|round| value(&round[position])))
        };
        let call = |which: usize, unit: f64| {
            Spread::of(calls.iter().map(|round| round[position].call_nanos[which] as f64 / unit))
        };
        row(&[
            subject.name().to_owned(),
            whole(&|run| run.wall.as_nanos() as f64 / events as f64).show(0),
            whole(&|run| run.cpu.as_nanos() as f64 / events as f64).show(0),
            call(0, 1.0).show(0),
            call(1, 1.0).show(0),
            call(2, 1.0).show(0),
            call(3, 1e3).show(0),
            whole(&|run| run.drop_wait.as_secs_f64() * 1e6).show(0),
            whole(&|run| run.memory_bytes as f64 / MIB).show(1),
        ]);
        if subject.contender().is_none() {
            continue;
        }
        series.push(chart::Series {
            name: subject.name(),
            colour: *subject as usize,
            nanos: [0, 1, 2, 3].map(|which| call(which, 1.0).median),
        });
    }
    chart::Panel { title, series }
}

fn report_memory() {
    heading(
        "Growth of the resident peak, in MiB",
        &["run", "blocking", "background", "mapped", "target"],
    );
    for (name, mode, events, limit) in [
        ("1 thread, 100 million events", Mode::Whole, 100_000_000, 2.0),
        ("1,000 short-lived threads, 20 million events", Mode::Threads(1000), 20_000_000, 32.0),
    ] {
        let events = benches::scaled(benches::scaled(events)).next_multiple_of(1000);
        let peak =
            |subject| measure(subject, mode, events, Setting::Quiet).memory_bytes as f64 / MIB;
        let peaks = [Subject::Blocking, Subject::Background, Subject::Mapped].map(peak);
        let mut cells = vec![name.to_owned()];
        cells.extend(peaks.map(|peak| format!("{peak:.2}")));
        cells.push(verdict(
            &format!("under {limit}"),
            peaks.iter().all(|&peak| peak > 0.0 && peak < limit),
        ));
        row(&cells);
    }
}

fn report_drift() {
    let memory = measureme::MemoryBuffer::new();
    let profiler = measureme::Profiler::builder().write_to(memory.clone()).unwrap();
    drop(profiler.scope("warm up"));
    let (whole, start) = (profiler.scope("whole"), Instant::now());
    while start.elapsed() < Duration::from_millis(benches::scaled(10_000) as u64) {
        drop(profiler.scope("tick"));
        thread::sleep(Duration::from_millis(1));
    }
    let expected = start.elapsed().as_nanos() as f64;
    drop(whole);
    drop(profiler);

    let data = ProfilingData::from_paged_buffer(memory.to_vec(), None).unwrap();
    let EventValue::Interval { start, end } = data.event(data.num_events() - 1).unwrap().value()
    else {
        panic!("the last event is an interval");
    };
    let drift = ((end - start) as f64 - expected).abs();
    let percent = drift / expected * 100.0;
    println!(
        "\nDrift from `Instant` over 10 s: {drift} ns, {percent:.6}%; {}",
        verdict("0.01%", percent <= 0.01)
    );
}

/// Prints the tables whose names hold `word`.
pub fn print(word: &str) {
    let can_run = |scenario: &&Scenario| {
        scenario.name.contains(word) && (cfg!(unix) || scenario.setting != Setting::Throttled)
    };
    let panels: Vec<_> = SCENARIOS.iter().filter(can_run).map(report).collect();
    if !panels.is_empty() {
        chart::draw(&benches::scratch_root().join("latency.svg"), &panels).unwrap();
    }
    if "memory".contains(word) {
        report_memory();
    }
    if "drift".contains(word) {
        report_drift();
    }
}
