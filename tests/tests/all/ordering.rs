//! What readers assume about the order of events in a file.

use crate::support::*;
use measureme::rustc::{QUERY_CACHE_HIT_COUNT_EVENT_KIND, QUERY_CACHE_HIT_EVENT_KIND};
use measureme::{EventId, Profiler, StringId};
use std::thread;

fn id(profiler: &Profiler, label: &str) -> EventId {
    EventId::from_label(profiler.alloc_string(label))
}

#[test]
fn one_thread_id_keeps_its_order_across_threads() {
    for strategy in STRATEGIES {
        let file = record(builder(strategy).page_size(512), |profiler| {
            let kind = profiler.alloc_string("Task");
            let race = || {
                (0..3000).for_each(|_| {
                    drop(profiler.start_recording_interval_event(kind, EventId::INVALID, 5))
                })
            };
            thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(race))));
        });
        let data = open(&file);
        assert_eq!(data.num_events(), 12_000);
        assert!(data.iter().map(|event| event.end()).is_sorted());
    }
}

#[test]
fn no_event_of_1500_threads_is_moved() {
    // Wine spins in its own locks for minutes with so many.
    let threads = if cfg!(windows) { 150 } else { 1500 };
    for strategy in FILE_STRATEGIES {
        let directory = tempfile::tempdir().unwrap();
        let profiler = &builder(strategy).create(directory.path().join("run")).unwrap();
        let all_are_inside = &std::sync::Barrier::new(threads);
        let work = || {
            let _outer = profiler.scope("outer");
            all_are_inside.wait();
            for _ in 0..30 {
                let _inner = profiler.scope("inner");
                thread::yield_now();
                drop(profiler.scope("innermost"));
            }
        };
        let small = || thread::Builder::new().stack_size(256 << 10);
        thread::scope(|scope| {
            (0..threads).for_each(|_| drop(small().spawn_scoped(scope, work).unwrap()))
        });
        let stats = profiler.finish().unwrap();
        assert_eq!([stats.events, stats.moved_events], [61 * threads as u64, 0]);
        assert_eq!(open(&std::fs::read(profiler.path().unwrap()).unwrap()).findings(), []);
    }
}

#[test]
fn guards_and_detached_timings_move_between_threads() {
    let file = record(Profiler::builder(), |profiler| {
        let kind = profiler.alloc_string("Task");
        let outer =
            profiler.start_recording_interval_event_detached(kind, id(profiler, "outer"), 1);
        let inner = profiler.start_recording_interval_event(kind, id(profiler, "inner"), 1);
        thread::scope(|scope| drop(scope.spawn(move || drop(inner))));
        thread::scope(|scope| {
            drop(scope.spawn(move || profiler.finish_recording_interval_event(outer)))
        });
    });
    let data = open(&file);
    assert_eq!(labels(&data), ["inner", "outer"]);
    assert_eq!(data.findings(), []);
}

#[test]
fn the_first_event_recorded_is_the_first_in_the_file() {
    for strategy in STRATEGIES {
        let file = record(builder(strategy).page_size(256), |profiler| {
            let kind = profiler.alloc_string("Task");
            profiler.record_instant_event(kind, id(profiler, "first"), 40);
            (0..100).for_each(|_| profiler.record_instant_event(kind, EventId::INVALID, 2));
        });
        assert_eq!(labels(&open(&file))[0], "first");
    }
}

#[test]
fn cache_hits_come_before_their_counts() {
    for strategy in STRATEGIES {
        let file = record(builder(strategy), |profiler| {
            let query = id(profiler, "typeck");
            profiler.record_integer_event(profiler.alloc_string("ArtifactSize"), query, 1, 9);
            let hit = profiler.alloc_string(QUERY_CACHE_HIT_EVENT_KIND);
            (2..12).for_each(|thread_id| profiler.record_instant_event(hit, query, thread_id));
            profiler.record_integer_event(
                profiler.alloc_string(QUERY_CACHE_HIT_COUNT_EVENT_KIND),
                query,
                1,
                10,
            );
        });
        assert_eq!(open_upstream(&file).perform_analysis().query_data[0].number_of_cache_hits, 10);
    }
}

#[test]
fn the_first_integer_of_each_kind_follows_all_earlier_events() {
    for strategy in STRATEGIES {
        let file = record(builder(strategy), |profiler| {
            for number in 0..4000_u32 {
                let kind = StringId::new_virtual(number);
                profiler.record_instant_event(kind, EventId::INVALID, number % 5);
                profiler.record_integer_event(kind, EventId::INVALID, number % 3, number.into());
            }
        });
        let mut instants = 0;
        for event in open(&file).iter() {
            match event.payload.integer() {
                Some(number) => assert!(instants > number),
                None => instants += 1,
            }
        }
        assert_eq!(instants, 4000);
    }
}

#[test]
fn new_kinds_of_integer_on_one_thread_cut_no_page_short() {
    for strategy in STRATEGIES {
        record(builder(strategy), |profiler| {
            for number in 0..5000_u32 {
                profiler.record_integer_event(
                    StringId::new_virtual(number),
                    EventId::INVALID,
                    1,
                    1,
                );
            }
            let pages = profiler.finish().unwrap().pages;
            assert!(pages < 50, "{pages}");
        });
    }
}
