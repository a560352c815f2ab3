//! Criterion's view of the three sinks and upstream, for following changes over time.

use benches::workload::{THREAD_COUNTS, WRITE_SIZES, Work, Workload};
use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use std::time::Duration;

fn compare(criterion: &mut Criterion) {
    let folder = benches::scratch_folder();
    let events = [Work::Intervals, Work::Instants, Work::Integers, Work::Strings];
    for work in events.into_iter().chain(WRITE_SIZES.map(Work::SliceWrites)) {
        let mut group = criterion.benchmark_group(work.to_string());
        group.sampling_mode(SamplingMode::Flat);
        for threads in THREAD_COUNTS {
            let workload = Workload::new(work, threads);
            group.throughput(match work {
                Work::SliceWrites(size) => Throughput::Bytes((size * workload.calls) as u64),
                _ => Throughput::Elements(workload.calls as u64),
            });
            for contender in workload.contenders() {
                group.bench_function(
                    BenchmarkId::new(contender.name(), format!("{threads} threads")),
                    |bencher| {
                        bencher.iter_custom(|runs| {
                            (0..runs).map(|_| workload.time(contender, folder.path())).sum()
                        });
                    },
                );
            }
        }
        group.finish();
    }
}

pub fn run() {
    // Every sample is a whole recording of tens of megabytes, so few are needed.
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(30))
        .measurement_time(Duration::from_millis(300))
        .nresamples(10_000)
        .configure_from_args();
    compare(&mut criterion);
    criterion.final_summary();
}
