//! The recorder's speed as a ratio to upstream 12.0.3 and to the floor, beside its targets.

use benches::floor;
use benches::recorder::Contender;
use benches::replay::Replay;
use benches::report::{Race, Spread, heading, is_selected, row, verdict};
use benches::scaled;
use benches::workload::{THREAD_COUNTS, WRITE_SIZES, Work, Workload};
use measureme::Strategy;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{hint, thread};

const ROUNDS: usize = 15;
const LONG_RUN: usize = scaled(8 << 20);

fn race(workload: Workload<'_>, rounds: usize, directory: &Path) -> Race {
    let contenders = workload.contenders();
    Race::run(contenders.len(), rounds, |rival| workload.time(contenders[rival], directory))
}

/// The least ratio for a sink.
fn target(workload: Workload<'_>, strategy: Strategy) -> Option<f64> {
    match (workload.work, workload.threads, strategy) {
        (Work::Strings, ..) => Some(1.0),
        (Work::Intervals, 2.., Strategy::Mapped) => Some(4.0),
        (_, _, Strategy::Mapped) => None,
        (Work::Intervals, 1, Strategy::Blocking) => None,
        (Work::Intervals, 1, _) => Some(3.0),
        (Work::Intervals, 2, Strategy::Background) => Some(5.5),
        (Work::Intervals, ..) => Some(5.0),
        (Work::IntegersOfSevenKinds, _, Strategy::Background) => Some(1.3),
        (Work::OsClockIntervals | Work::Integers | Work::IntegersOfSevenKinds, ..) => Some(1.1),
        (Work::Replay { steps_between_calls: 0, .. }, ..) => Some(2.3),
        (Work::IntegersOfNewKinds | Work::SliceWrites(_) | Work::ClosureWrites(_), ..) => Some(1.0),
        _ => None,
    }
}

fn compare(workload: Workload<'_>, directory: &Path) {
    let name = match workload.work {
        Work::Replay { .. } => workload.work.to_string(),
        work if workload.calls == LONG_RUN => format!("{work}, {} thr, long run", workload.threads),
        work => format!("{work}, {} thr", workload.threads),
    };
    if !is_selected(&name) {
        return;
    }
    let race = race(workload, ROUNDS, directory);
    let nanos = |rival| race.median(rival) * 1e9 / workload.calls as f64;
    let mut cells = vec![name, format!("{:.1}", nanos(0))];
    let mut verdicts = Vec::new();
    for (rival, contender) in workload.contenders().into_iter().enumerate() {
        let Contender::Ours(strategy) = contender else { continue };
        let (ratio, Spread { min, max, .. }) = (nanos(0) / nanos(rival), race.speedup(rival));
        cells.push(format!("{:.1}, {ratio:.2}x ({min:.2} to {max:.2})", nanos(rival)));
        if let Some(target) = target(workload, strategy) {
            verdicts.push(verdict(&format!("{target}x"), ratio >= target));
        }
    }
    cells.resize(1 + Contender::ALL.len(), String::new());
    cells.push(verdicts.join(", "));
    row(&cells);
}

/// Each sink, with the most that an interval may cost as a multiple of the floor.
const FLOOR_LIMITS: [(Strategy, f64); 3] =
    [(Strategy::Blocking, 1.4), (Strategy::Background, 1.2), (Strategy::Mapped, 1.55)];

fn compare_with_floor(directory: &Path) {
    heading(
        "Median nanoseconds for each interval on one thread, and multiples of the floor",
        &["intervals", "floor", "blocking", "background", "mapped", "targets"],
    );
    for calls in [1 << 20, 4 << 20].map(scaled) {
        let workload = Workload { work: Work::Intervals, threads: 1, calls };
        let race = Race::run(1 + FLOOR_LIMITS.len(), ROUNDS, |rival| match rival {
            0 => floor::time(calls),
            _ => workload.time(Contender::Ours(FLOOR_LIMITS[rival - 1].0), directory),
        });
        let nanos = |rival| race.median(rival) * 1e9 / calls as f64;
        let mut cells = vec![calls.to_string(), format!("{:.1}", nanos(0))];
        let mut verdicts = Vec::new();
        for (rival, (_, limit)) in (1..).zip(FLOOR_LIMITS) {
            let multiple = nanos(rival) / nanos(0);
            cells.push(format!("{:.1}, {multiple:.2}x", nanos(rival)));
            verdicts.push(verdict(&format!("{limit}x"), multiple <= limit));
        }
        cells.push(verdicts.join(", "));
        row(&cells);
    }
}

/// The default must not be slower than blocking when its thread gets no core of its own.
fn compare_on_busy_cores(directory: &Path) {
    /// What two equal rivals can differ by here.
    const NOISE: f64 = 1.03;
    heading(
        "Median nanoseconds for each interval with every core busy, and the median of the rounds' ratios",
        &["recording threads", "other threads", "blocking", "background", "ratio", "target"],
    );
    let cores = thread::available_parallelism().map_or(1, usize::from);
    for [threads, others] in [[1, cores - 1], [1, 2 * cores], [cores, 0], [4 * cores, 0]] {
        let workload = Workload {
            work: Work::Intervals,
            threads,
            calls: threads * (scaled(2 << 20) / threads),
        };
        let is_over = &AtomicBool::new(false);
        let race = thread::scope(|scope| {
            for _ in 0..others {
                scope.spawn(|| {
                    while !is_over.load(Relaxed) {
                        hint::black_box(());
                    }
                });
            }
            let sinks = [Strategy::Blocking, Strategy::Background].map(Contender::Ours);
            let race = Race::run(2, 3 * ROUNDS, |rival| workload.time(sinks[rival], directory));
            is_over.store(true, Relaxed);
            race
        });
        let nanos = |rival| format!("{:.1}", race.median(rival) * 1e9 / workload.calls as f64);
        let ratio = 1.0 / race.speedup(1).median;
        let target = verdict("no slower", ratio <= NOISE);
        row(&[
            threads.to_string(),
            others.to_string(),
            nanos(0),
            nanos(1),
            format!("{ratio:.2}"),
            target,
        ]);
    }
}

fn main() {
    let directory = benches::scratch_directory();
    if is_selected("floor") {
        compare_with_floor(directory.path());
    }
    if is_selected("busy cores") {
        compare_on_busy_cores(directory.path());
    }
    heading(
        "Median nanoseconds for each call, and times as fast as upstream (in the worst and best round)",
        &["work", "upstream", "blocking", "background", "mapped", "targets"],
    );
    for work in [Work::Intervals, Work::Instants, Work::Integers, Work::Strings] {
        for threads in THREAD_COUNTS {
            compare(Workload::new(work, threads), directory.path());
        }
    }
    for work in [Work::OsClockIntervals, Work::IntegersOfSevenKinds, Work::IntegersOfNewKinds] {
        compare(Workload::new(work, 1), directory.path());
    }
    // A scheduler can keep two threads on one core for all of a run of 30 ms.
    for threads in THREAD_COUNTS {
        compare(Workload { work: Work::Intervals, threads, calls: LONG_RUN }, directory.path());
    }
    if is_selected("replay of rustc with work") {
        let replay = &Replay::of(&benches::real::profile("default"));
        for steps_between_calls in [0, 200] {
            compare(
                Workload::new(Work::Replay { replay, steps_between_calls }, 1),
                directory.path(),
            );
        }
    }
    for work in
        WRITE_SIZES.map(Work::SliceWrites).into_iter().chain(WRITE_SIZES.map(Work::ClosureWrites))
    {
        compare(Workload::new(work, 1), directory.path());
    }

    if is_selected("create and drop") {
        let race =
            race(Workload { work: Work::Intervals, threads: 1, calls: 10 }, 501, directory.path());
        let micros = [0, 1, 2, 3].map(|rival| race.median(rival) * 1e6);
        heading(
            "Microseconds to create, record 10 events and drop: median",
            &["upstream", "blocking", "background", "mapped", "target"],
        );
        let mut cells = Vec::from(micros.map(|micros| format!("{micros:.0}")));
        cells.push(verdict(
            "blocking and background within 200",
            micros[1].max(micros[2]) <= micros[0] + 200.0,
        ));
        row(&cells);
    }
}
