//! The mapped sink and the ring, in a child that is killed at a random instant or read while it runs.

use crate::processes::Host;
use crate::support::*;
use analyzeme::{Filter, FindingKind, ProfilingData};
use measureme::Strategy;
use measureme::counters::CounterKind;
use proptest::prelude::*;
use std::sync::atomic::Ordering::Acquire;
use std::time::Duration;
use tests::progress::{Progress, label, thread_id};

/// What a profile has of one thread, apart from its outer interval.
struct Numbers {
    ended: Vec<u64>,
    open: Vec<u64>,
}

/// Checks each event's whole name on the way.
fn numbers(data: &ProfilingData, thread: usize) -> Numbers {
    let mut numbers = Numbers { ended: Vec::new(), open: Vec::new() };
    for event in data.events(&Filter::new().thread(thread_id(thread))) {
        assert!(event.kind() == "Task" || event.label() == "<overwritten>");
        if event.kind() == "Task" && event.label() != "outer" {
            let text = event.args().pop().unwrap_or(event.label());
            let number = text.split(' ').nth(1).expect("a number").parse().unwrap();
            assert_eq!(text, label(thread, number));
            if event.never_ended() { &mut numbers.open } else { &mut numbers.ended }.push(number);
        }
    }
    let open = data.open_intervals();
    let outermost = open.iter().find(|interval| interval.thread_id == thread_id(thread));
    assert_eq!(outermost.unwrap().label, "outer");
    numbers
}

fn kills() -> u32 {
    std::env::var("KILLS").map_or(40, |kills| kills.parse().unwrap())
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { max_shrink_iters: 0, ..seeded(kills()) })]

    #[test]
    fn a_kill_at_any_instant_loses_no_event_and_repeats_none(
        page_size in prop::sample::select(vec![256, 1000, 4096, 256 << 10]),
        micros in 0..30_000_u64,
        counts_faults in prop::bool::weighted(0.25),
    ) {
        let mut host = Host::new(&format!("numbered:{page_size}"), Strategy::Mapped);
        // Under this counter most intervals start and end on the same value.
        if counts_faults && crate::counters::is_available(CounterKind::PageFaults) {
            host.command.env("MEASUREME_COUNTER", "page-faults");
        }
        let child = host.start();
        std::thread::sleep(Duration::from_micros(micros * if page_size > 4096 { 5 } else { 1 }));
        drop(child);

        let data = host.open();
        let progress = Progress::in_directory(host.directory.path());
        for (thread, progress) in progress.threads().iter().enumerate() {
            let (started, ended) = (progress.started.load(Acquire), progress.ended.load(Acquire));
            let found = numbers(&data, thread);
            prop_assert!((ended..=started).contains(&(found.ended.len() as u64)));
            let all = [found.ended, found.open].concat();
            prop_assert!((started..=ended + 1).contains(&(all.len() as u64)));
            prop_assert!(all.iter().copied().eq(0..all.len() as u64));
        }
        prop_assert_eq!(finding_kinds(&data), [FindingKind::Unfinished, FindingKind::OpenIntervals]);
        prop_assert!(!data.file_info().running);
    }

    #[test]
    fn a_kill_at_any_instant_leaves_a_ring_with_each_threads_last_events(micros in 0..90_000_u64) {
        let mut host = small_ring();
        let child = host.start();
        std::thread::sleep(Duration::from_micros(micros));
        drop(child);

        let data = host.open();
        let progress = Progress::in_directory(host.directory.path());
        for (thread, progress) in progress.threads().iter().enumerate() {
            let (started, ended) = (progress.started.load(Acquire), progress.ended.load(Acquire));
            let count = count_in_ring(&data, thread);
            prop_assert!(count.is_none_or(|it| (started..=ended + 1).contains(&it)));
            // These two have their room to themselves.
            prop_assert!(count.is_some() || ![2, 3].contains(&thread));
        }
        prop_assert!(data.findings().iter().all(|it| !it.kind.is_damage()), "{:?}", data.findings());
    }
}

fn small_ring() -> Host {
    let mut host = Host::new("numbered:256", Strategy::Ring);
    host.command.env("MEASUREME_KEEP_LAST", "1MiB");
    host
}

/// Returns how many intervals a thread had started, unless all are overwritten. It checks that
/// none is missing after the first that is kept, and that the loss of earlier ones is known.
fn count_in_ring(data: &ProfilingData, thread: usize) -> Option<u64> {
    let Numbers { ended, open } = numbers(data, thread);
    let all = [ended, open].concat();
    assert!(all.is_sorted_by(|a, b| a + 1 == *b), "{all:?}");
    let has_all = data.ring_coverage().unwrap().threads[&thread_id(thread)] == 0;
    assert!(!has_all || all.first().is_none_or(|&it| it == 0));
    all.last().map(|it| it + 1).or(has_all.then_some(0))
}

#[test]
fn a_ring_under_full_load_reads_with_no_torn_event_and_no_wrong_string() {
    let mut host = small_ring();
    let child = host.start();
    let progress = Progress::in_directory(host.directory.path());
    let ended_so_far = || progress.threads().each_ref().map(|thread| thread.ended.load(Acquire));
    let snapshots: Vec<_> = (0..10).map(|_| (ended_so_far(), host.open())).collect();
    drop(child);
    for (ended_before, data) in snapshots {
        assert!(data.file_info().running);
        for (thread, before) in ended_before.into_iter().enumerate() {
            assert!(count_in_ring(&data, thread).is_none_or(|count| count >= before));
        }
    }
}

#[test]
fn a_running_program_reads_with_its_names_and_no_event_twice() {
    for page_size in [256, 4096, 256 << 10] {
        let mut host = Host::new(&format!("numbered:{page_size}"), Strategy::Mapped);
        let child = host.start();
        let progress = Progress::in_directory(host.directory.path());
        let ended_so_far =
            || progress.threads().each_ref().map(|thread| thread.ended.load(Acquire));
        let snapshots: Vec<_> = (0..6).map(|_| (ended_so_far(), host.open())).collect();
        drop(child);
        for (ended_before, data) in snapshots {
            assert!(data.file_info().running);
            for (thread, count) in ended_before.into_iter().enumerate() {
                let Numbers { ended, open } = numbers(&data, thread);
                assert!(ended.iter().copied().take(count as usize).eq(0..count));
                assert!([ended, open].concat().is_sorted_by(|a, b| a < b));
            }
            assert!(!finding_kinds(&data).contains(&FindingKind::DamagedSideFile));
        }
    }
}
