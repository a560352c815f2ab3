//! Clocks that jump. This program has a `clock_gettime` of its own, so it cannot share a binary.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

use analyzeme::{EventValue, Filter, FindingKind, ProfilingData};
use measureme::counters::Clock;
use measureme::{Profiler, Strategy};
use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::{Duration, Instant};

const HOUR: u64 = 3_600_000_000_000;
/// Far more than the test's own work takes, and far less than any error that it looks for.
const SLACK: u64 = HOUR / 12;

static DATE_HOURS: AtomicI64 = AtomicI64::new(0);
static MONOTONIC_HOURS: AtomicI64 = AtomicI64::new(0);
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

#[unsafe(no_mangle)]
unsafe extern "C" fn clock_gettime(clock: libc::clockid_t, time: *mut libc::timespec) -> i32 {
    let hours = match clock {
        libc::CLOCK_REALTIME => DATE_HOURS.load(SeqCst),
        libc::CLOCK_MONOTONIC => MONOTONIC_HOURS.load(SeqCst),
        _ => 0,
    };
    // SAFETY: the caller passes a place for a time, as for the C library's function.
    unsafe {
        let result = libc::syscall(libc::SYS_clock_gettime, clock, time);
        (*time).tv_sec += hours * 3600;
        result as i32
    }
}

/// The pause lets the tick counter's current segment run out.
fn let_hours_pass(hours: i64) {
    MONOTONIC_HOURS.fetch_add(hours, SeqCst);
    std::thread::sleep(Duration::from_millis(110));
}

fn in_hours(nanos: u64) -> u64 {
    assert!(nanos % HOUR < SLACK, "{nanos}");
    nanos / HOUR
}

fn assert_true_times(data: &ProfilingData) {
    let bounds = |label: &str| {
        let filter = Filter::new().label(label).kind("GenericActivity");
        Vec::from_iter(data.events(&filter).map(|event| match event.value() {
            EventValue::Interval { start, end } => [start, end].map(in_hours),
            other => panic!("{other:?}"),
        }))
    };
    assert_eq!(bounds("job"), [[0, 50], [50, 100], [100, 150], [150, 200]]);
    assert_eq!(bounds("step"), [[50, 50], [100, 100], [150, 150], [200, 200]]);
    assert_eq!(bounds("main"), [[0, 200]]);
    let rows = data.rows_by_label(&Filter::new());
    assert_eq!((&*rows[0].key, in_hours(rows[0].self_time)), ("job", 200));
    assert!(rows[1..].iter().all(|row| row.self_time < SLACK));
    assert!(data.iter().filter_map(|event| event.end()).is_sorted());
    let longest = data.iter().filter_map(|event| event.duration()).max().unwrap();
    assert_eq!(longest.as_secs() / 3600, 200);

    let mut spans = Vec::new();
    data.for_each_span(&Filter::new(), |it| spans.push([it.start, it.end].map(in_hours)));
    assert_eq!(spans, [[0, 50], [50, 100], [100, 150], [150, 200], [200, 200]]);
}

#[test]
fn a_run_of_200_hours_has_true_times_in_one_file_that_upstream_reads() {
    let _alone = ONE_AT_A_TIME.lock();
    let sinks = [Strategy::Blocking, Strategy::Background, Strategy::Mapped, Strategy::Ring];
    for (strategy, clock) in sinks.into_iter().flat_map(|it| [(it, Clock::Os), (it, Clock::Auto)]) {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("long.mm_profdata");
        let profiler = Profiler::builder().strategy(strategy).clock(clock).create(&path).unwrap();
        let main = profiler.scope("main");
        for _ in 0..4 {
            let (_job, _task) = (profiler.scope("job"), profiler.span("task"));
            let_hours_pass(50);
            let _step = profiler.scope("step");
            profiler.gauge("queue", 7);
        }
        std::mem::forget(profiler.span("never ends"));
        if matches!(strategy, Strategy::Mapped | Strategy::Ring) {
            assert_true_times(&ProfilingData::new(&path).unwrap());
        }
        drop(main);
        let stats = profiler.finish().unwrap();
        assert_eq!([stats.saturated_values, stats.moved_events, stats.clamped_intervals], [0; 3]);
        assert_eq!(directory.path().read_dir().unwrap().count(), 1);

        let data = ProfilingData::new(&path).unwrap();
        let mut repaired = Vec::new();
        assert_eq!(data.repair(&mut repaired).unwrap().adjusted_intervals, 0);
        for data in [data, ProfilingData::from_paged_buffer(repaired, None).unwrap()] {
            assert_eq!(data.findings(), []);
            assert_true_times(&data);
            let theirs =
                upstream_analyzeme::ProfilingData::from_paged_buffer(data.as_bytes().into(), None)
                    .unwrap();
            let their_names = theirs.iter_full().map(|it| [it.event_kind, it.label]);
            assert!(their_names.eq(data.iter_full().map(|it| [it.event_kind, it.label])));
            assert_eq!(theirs.perform_analysis().query_data.len(), 3);
        }
    }
}

#[test]
fn setting_the_date_changes_no_interval_that_is_still_open() {
    let _alone = ONE_AT_A_TIME.lock();
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("live.mm_profdata");
    let profiler = Profiler::builder().strategy(Strategy::Mapped).create(&path).unwrap();
    let (outside, _open, inside) = (Instant::now(), profiler.scope("open"), Instant::now());
    for hours in [1, -2] {
        DATE_HOURS.fetch_add(hours, SeqCst);
        std::thread::sleep(Duration::from_millis(100));
        let at_least = inside.elapsed();
        let data = ProfilingData::new(&path).unwrap();
        assert!(data.findings().iter().any(|it| it.kind == FindingKind::OpenIntervals));
        let duration = Duration::from_nanos(data.open_intervals()[0].duration);
        assert!((at_least / 2..outside.elapsed() * 2).contains(&duration), "{duration:?}");
    }
}
