//! The recorder's speed as a ratio to upstream 12.0.3, beside its targets.

use benches::recorder::Contender;
use benches::replay::Replay;
use benches::report::{Race, heading, is_selected, row, verdict};
use benches::workload::{THREAD_COUNTS, WRITE_SIZES, Work, Workload};
use std::path::Path;

const ROUNDS: usize = 9;
const LONG_RUN: usize = 8 << 20;

fn race(workload: Workload<'_>, rounds: usize, folder: &Path) -> Race {
    Race::run(Contender::ALL.len(), rounds, |rival| workload.time(Contender::ALL[rival], folder))
}

/// The least ratios for blocking and for background.
fn targets(workload: Workload<'_>) -> Option<[f64; 2]> {
    match workload.work {
        Work::Intervals if workload.threads == 1 => Some([3.0, 3.5]),
        Work::Intervals => Some([5.0; 2]),
        Work::OsClockIntervals | Work::Integers | Work::IntegersOfSevenKinds => Some([1.1; 2]),
        Work::Replay { steps_between_calls: 0, .. } => Some([2.3; 2]),
        Work::IntegersOfNewKinds => Some([1.0; 2]),
        Work::Strings | Work::SliceWrites(_) | Work::ClosureWrites(_) => Some([1.0; 2]),
        _ => None,
    }
}

fn compare(workload: Workload<'_>, folder: &Path) {
    let name = match workload.work {
        Work::Replay { .. } => workload.work.to_string(),
        work if workload.calls == LONG_RUN => format!("{work}, {} thr, long run", workload.threads),
        work => format!("{work}, {} thr", workload.threads),
    };
    if !is_selected(&name) {
        return;
    }
    let race = race(workload, ROUNDS, folder);
    let mut cells = vec![name];
    cells.extend(
        (0..3).map(|rival| format!("{:.1}", race.median(rival) * 1e9 / workload.calls as f64)),
    );
    cells.extend([1, 2].map(|rival| race.speedup(rival).show(2)));
    cells.push(targets(workload).map_or(String::new(), |[blocking, background]| {
        let is_met = race.speedup(1).median >= blocking && race.speedup(2).median >= background;
        verdict(&format!("{blocking}x, {background}x"), is_met)
    }));
    row(&cells);
}

fn main() {
    let folder = benches::scratch_folder();
    heading(
        "Nanoseconds for each call, and times as fast as upstream: median (minimum to maximum)",
        &[
            "work",
            "upstream",
            "blocking",
            "background",
            "blocking ratio",
            "background ratio",
            "target",
        ],
    );
    for work in [Work::Intervals, Work::Instants, Work::Integers, Work::Strings] {
        for threads in THREAD_COUNTS {
            compare(Workload::new(work, threads), folder.path());
        }
    }
    for work in [Work::OsClockIntervals, Work::IntegersOfSevenKinds, Work::IntegersOfNewKinds] {
        compare(Workload::new(work, 1), folder.path());
    }
    // A scheduler can keep two threads on one core for all of a run of 30 ms.
    for threads in THREAD_COUNTS {
        compare(Workload { work: Work::Intervals, threads, calls: LONG_RUN }, folder.path());
    }
    if is_selected("replay of rustc with work") {
        let replay = &Replay::of(&benches::real::profile("default"));
        for steps_between_calls in [0, 200] {
            compare(Workload::new(Work::Replay { replay, steps_between_calls }, 1), folder.path());
        }
    }
    for work in
        WRITE_SIZES.map(Work::SliceWrites).into_iter().chain(WRITE_SIZES.map(Work::ClosureWrites))
    {
        compare(Workload::new(work, 1), folder.path());
    }

    if is_selected("create and drop") {
        let race =
            race(Workload { work: Work::Intervals, threads: 1, calls: 10 }, 501, folder.path());
        let micros = [0, 1, 2].map(|rival| race.median(rival) * 1e6);
        heading(
            "Microseconds to create, record 10 events and drop: median",
            &["upstream", "blocking", "background", "target"],
        );
        let mut cells = Vec::from(micros.map(|micros| format!("{micros:.0}")));
        cells.push(verdict("within 200", micros[1].max(micros[2]) <= micros[0] + 200.0));
        row(&cells);
    }
}
