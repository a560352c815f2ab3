//! The ring sink: what an interval costs, how long a snapshot delays one, and the size of a long run.

use analyzeme::{Filter, ProfilingData};
use benches::recorder::{Contender, Recorder};
use benches::report::{Race, Spread, heading, row, verdict};
use benches::scaled;
use benches::workload::{THREAD_COUNTS, Work, Workload};
use measureme::{Profiler, Strategy};
use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

const MIB: u64 = 1 << 20;
const EVENTS: usize = scaled(4 << 20);
const ROUNDS: usize = scaled(15);
const FILE: &str = "ring.mm_profdata";
const REQUESTS_VARIABLE: &str = "BENCH_RING_REQUESTS";

fn create(directory: &Path, mebibytes: u64) -> Profiler {
    Profiler::builder().keep_last(mebibytes * MIB).create(directory.join(FILE)).unwrap()
}

/// Checks that the profile at `path` is whole, and fills most of a ring of this size.
fn check(path: &Path, mebibytes: u64) {
    let data = ProfilingData::new(path).unwrap();
    assert!(
        data.events(&Filter::new().label("typeck")).count()
            > scaled((mebibytes * MIB / 100) as usize)
    );
    fs::remove_file(path).unwrap();
}

/// A ring is meant to run for months, so its creation and its close are not timed.
fn time_intervals(threads: usize, directory: &Path) -> Duration {
    let profiler = &create(directory, 16);
    let (kind, id) = (profiler.string("Query"), profiler.string("typeck"));
    let run = |thread_id| {
        (0..EVENTS / threads).for_each(|_| profiler.interval(kind, black_box(id), thread_id));
    };
    let start = Instant::now();
    thread::scope(|scope| {
        for thread_id in 2..=threads as u32 {
            scope.spawn(move || run(thread_id));
        }
        run(1);
    });
    let elapsed = start.elapsed();
    assert_eq!(profiler.finish().unwrap().discarded_events, 0);
    check(&directory.join(FILE), 16);
    elapsed
}

fn print_costs(directory: &Path) {
    heading(
        "The ring: median nanoseconds for each interval",
        &["threads", "floor", "background", "ring", "ring / floor", "ring / background", "target"],
    );
    for threads in THREAD_COUNTS {
        let workload = Workload { work: Work::Intervals, threads, calls: EVENTS };
        let race = Race::run(3, ROUNDS, |rival| match rival {
            0 => benches::floor::time(EVENTS),
            1 => workload.time(Contender::Ours(Strategy::Background), directory),
            _ => time_intervals(threads, directory),
        });
        let nanos = [0, 1, 2].map(|rival| race.median(rival) * 1e9 / EVENTS as f64);
        let [of_floor, of_default] = [0, 1].map(|rival| nanos[2] / nanos[rival]);
        let mut cells = vec![threads.to_string()];
        cells.extend(nanos.map(|it| format!("{it:.1}")));
        cells.extend([of_floor, of_default].map(|it| format!("{it:.2}")));
        cells.push(match threads {
            1 => verdict("1.35 of the floor", of_floor <= 1.35),
            // The default's own target on one thread is 1.2 times the floor.
            _ => verdict("scales as the default", of_default <= 1.35 / 1.2),
        });
        row(&cells);
    }
}

/// Returns the longest recording call of one thread while `work` runs on another.
fn longest_call_during(profiler: &Profiler, work: impl FnOnce() + Send) -> Duration {
    let (kind, id) = (profiler.string("Query"), profiler.string("typeck"));
    let (clock, is_over) = (quanta::Clock::new(), AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(|| {
            work();
            is_over.store(true, Relaxed);
        });
        let mut longest = 0;
        while !is_over.load(Relaxed) {
            let start = clock.raw();
            profiler.interval(kind, id, 1);
            longest = longest.max(clock.raw().saturating_sub(start));
        }
        clock.delta(0, longest)
    })
}

fn print_delay(directory: &Path) {
    let (profiler, path) = (&create(directory, 64), &directory.join("snapshot.mm_profdata"));
    let spin = |time| {
        let start = Instant::now();
        while start.elapsed() < time {}
    };
    longest_call_during(profiler, || spin(Duration::from_millis(500)));
    let rounds = Vec::from_iter((0..ROUNDS).map(|_| {
        let start = Instant::now();
        let delay = longest_call_during(profiler, || drop(profiler.snapshot(path).unwrap()));
        let duration = start.elapsed();
        let events = ProfilingData::new(path).unwrap().num_events();
        check(path, 16);
        let control = longest_call_during(profiler, || spin(duration));
        let millis = |time: Duration| time.as_secs_f64() * 1e3;
        [millis(duration), events as f64, millis(delay), millis(control)]
    }));
    let [duration, events, delay, control] =
        [0, 1, 2, 3].map(|column| Spread::of(rounds.iter().map(|it| it[column])));
    heading(
        "A snapshot of 64 MiB under full load: median (minimum to maximum)",
        &["ms", "events", "longest call, ms", "the same beside a busy thread", "target"],
    );
    let target = verdict("1 ms", delay.median <= 1.0);
    row(&[duration.show(0), events.show(0), delay.show(2), control.show(2), target]);
}

fn url(number: usize) -> String {
    format!("/api/v1/users/{number}/orders?page={}", number % 97)
}

/// In the child of [`print_sizes`], prints the bytes on disk and the peak of memory.
pub fn serve_if_child() -> bool {
    let Ok(requests) = env::var(REQUESTS_VARIABLE) else { return false };
    let profiler = create(Path::new("."), 16);
    for number in 0..requests.parse().unwrap() {
        drop(profiler.scope_with_arg("request", &url(number)));
    }
    let files = fs::read_dir(".").unwrap();
    let disk: u64 = files.map(|it| it.unwrap().metadata().unwrap().len()).sum();
    profiler.finish().unwrap();
    println!("[{disk}, {}]", benches::peak_resident_bytes().unwrap_or(0));
    true
}

fn print_sizes() {
    heading(
        "A ring of 16 MiB, and requests that each have a URL of their own",
        &["requests", "ns for each", "kept", "MiB of disk", "peak MiB of memory", "target"],
    );
    for requests in if benches::IS_QUICK { [1000, 70_000] } else { [4_000_000, 40_000_000] } {
        let (directory, start) = (benches::scratch_directory(), Instant::now());
        let mut child = Command::new(env::current_exe().unwrap());
        child.env(REQUESTS_VARIABLE, requests.to_string()).current_dir(&directory);
        let sizes: [u64; 2] = serde_json::from_slice(&child.output().unwrap().stdout).unwrap();
        let nanos = start.elapsed().as_nanos() as usize / requests;
        let data = ProfilingData::new(&directory.path().join(FILE)).unwrap();
        let kept = data.num_events();
        let expected = (requests - kept..requests).map(url);
        assert!(data.events(&Filter::new()).map(|it| it.args().concat()).eq(expected));
        let mut cells = Vec::from([requests, nanos, kept].map(|it| it.to_string()));
        cells.extend(sizes.map(|bytes| format!("{:.1}", bytes as f64 / MIB as f64)));
        cells.push(verdict("20 and 40", sizes[0] <= 20 * MIB && sizes[1] <= 40 * MIB));
        row(&cells);
    }
}

pub fn print() {
    let directory = benches::scratch_directory();
    print_costs(directory.path());
    print_delay(directory.path());
    print_sizes();
}
