//! Criterion's view of the three sinks and upstream, for following changes over time.

use benches::recorder::Contender;
use benches::replay::Replay;
use benches::workload::{THREAD_COUNTS, WRITE_SIZES, Work, Workload};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, BenchmarkId, Criterion, SamplingMode, Throughput};
use measureme::SinkOptions;
use std::cell::LazyCell;
use std::path::Path;
use std::time::Duration;

#[derive(Clone, Copy, PartialEq)]
pub enum Groups {
    /// Intervals, oversize writes and the replay.
    Main,
    All,
}

fn group<'a>(criterion: &'a mut Criterion, name: &str) -> BenchmarkGroup<'a, WallTime> {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    group
}

fn time(workload: Workload<'_>, contender: Contender, runs: u64, directory: &Path) -> Duration {
    (0..runs).map(|_| workload.time(contender, directory)).sum()
}

fn compare(criterion: &mut Criterion, work: Work<'_>, thread_counts: &[usize], directory: &Path) {
    let mut group = group(criterion, &work.to_string());
    for &threads in thread_counts {
        let workload = Workload::new(work, threads);
        group.throughput(match work {
            Work::SliceWrites(size) => Throughput::Bytes((size * workload.calls) as u64),
            _ => Throughput::Elements(workload.calls as u64),
        });
        for contender in workload.contenders() {
            let id = BenchmarkId::new(contender.name(), format!("{threads} threads"));
            group.bench_function(id, |it| {
                it.iter_custom(|runs| time(workload, contender, runs, directory))
            });
        }
    }
    group.finish();
}

fn compare_on_a_replay(criterion: &mut Criterion, directory: &Path) {
    // It takes a compilation, which a filter may make needless.
    let replay = LazyCell::new(|| Replay::of(&benches::real::profile("default")));
    let mut group = group(criterion, "replay of rustc");
    for contender in Contender::ALL {
        group.bench_function(contender.name(), |bencher| {
            let workload =
                Workload::new(Work::Replay { replay: &replay, steps_between_calls: 0 }, 1);
            bencher.iter_custom(|runs| time(workload, contender, runs, directory));
        });
    }
    group.finish();
}

pub fn run(groups: Groups) {
    // Every sample is a whole recording of tens of megabytes, so few are needed.
    let criterion = &mut Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(30))
        .measurement_time(Duration::from_secs(2))
        .nresamples(10_000)
        .configure_from_args();
    let directory = benches::scratch_directory();
    let directory = directory.path();
    compare(criterion, Work::Intervals, &THREAD_COUNTS, directory);
    if groups == Groups::All {
        for work in [Work::Instants, Work::Integers, Work::Strings] {
            compare(criterion, work, &THREAD_COUNTS, directory);
        }
    }
    for size in WRITE_SIZES {
        if groups == Groups::All {
            compare(criterion, Work::SliceWrites(size), &THREAD_COUNTS, directory);
        } else if size > SinkOptions::MAX_PAGE_SIZE {
            compare(criterion, Work::SliceWrites(size), &[1], directory);
        }
    }
    compare_on_a_replay(criterion, directory);
    criterion.final_summary();
}
