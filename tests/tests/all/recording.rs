//! What is recorded reads back, in our reader and in upstream's.

use crate::support::*;
use analyzeme::{EventValue, Filter};
use measureme::counters::Clock;
use measureme::{
    EventId, EventIdBuilder, MemoryBuffer, Profiler, SINK_EVENT_KIND, Strategy, StringComponent,
    StringId,
};
use proptest::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::{Duration, Instant};
use tests::fixture::page_ends;

#[derive(Clone, Debug)]
struct Planned {
    label: String,
    args: Vec<String>,
    thread_id: u32,
    integer: u64,
    /// Picks the sort of event, and whether its id is virtual.
    selector: u8,
}

prop_compose! {
    fn planned()(
        label in prop_oneof!["[a-zé🦀 ]{1,12}", "[a-zé]{200,700}"],
        args in prop::collection::vec("[a-zß<>]{1,40}", 0..7),
        thread_id in prop_oneof![0..3_u32, any::<u32>()],
        integer in 0..1_u64 << 48,
        selector in any::<u8>(),
    ) -> Planned {
        Planned { label, args, thread_id, integer, selector }
    }
}

fn record_plan(profiler: &Profiler, plan: &[Planned]) {
    let kind = profiler.alloc_string("Kind");
    for (number, event) in plan.iter().enumerate() {
        let (head, tail) = event.label.split_at(event.label.chars().next().unwrap().len_utf8());
        let label = profiler.alloc_string(&[
            StringComponent::Ref(profiler.alloc_string(head)),
            StringComponent::Value(tail),
        ]);
        let args: Vec<_> =
            event.args.iter().map(|arg| profiler.alloc_string(arg.as_str())).collect();
        let mut id = EventIdBuilder::new(profiler).from_label_and_args(label, &args);
        if event.selector >= 128 {
            let virtual_id = StringId::new_virtual(number as u32 * 1_000_003);
            profiler.map_virtual_to_concrete_string(virtual_id, kind);
            profiler.map_virtual_to_concrete_string(virtual_id, id.to_string_id());
            id = EventId::from_virtual(virtual_id);
        }
        match event.selector % 3 {
            0 => profiler.record_integer_event(kind, id, event.thread_id, event.integer),
            1 => profiler.record_instant_event(kind, id, event.thread_id),
            _ => profiler
                .start_recording_interval_event(kind, EventId::INVALID, event.thread_id)
                .finish_with_override_event_id(id),
        }
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn strings_and_events_round_trip(plan in prop::collection::vec(planned(), 0..40), page_size in 256..1500_usize) {
        for strategy in STRATEGIES {
            let file = record(builder(strategy).page_size(page_size), |profiler| record_plan(profiler, &plan));
            let data = open(&file);
            prop_assert_eq!(data.findings(), []);
            let mut events: Vec<_> = data.iter_full().collect();
            events.sort_by_key(|event| event.thread_id);
            let mut plan = plan.clone();
            plan.sort_by_key(|event| event.thread_id);
            prop_assert_eq!(events.len(), plan.len());
            for (event, planned) in events.iter().zip(&plan) {
                prop_assert_eq!(&event.label, &planned.label);
                prop_assert_eq!(&event.additional_data, &planned.args);
                prop_assert_eq!(event.thread_id, planned.thread_id);
                prop_assert_eq!(event.integer(), (planned.selector % 3 == 0).then_some(planned.integer));
                prop_assert_eq!(event.payload.is_instant(), planned.selector % 3 == 1);
            }
            assert_same_events_as_upstream(&file);
        }
    }
}

#[test]
fn a_file_cut_at_any_page_boundary_decodes_upstream_with_its_names() {
    for strategy in STRATEGIES {
        let memory = MemoryBuffer::new();
        let profiler = builder(strategy).page_size(300).write_to(memory.clone()).unwrap();
        let headers_len = memory.to_vec().len();
        thread::scope(|scope| {
            for thread in 0..3_u32 {
                let profiler = &profiler;
                scope.spawn(move || {
                    for number in 0..60 {
                        let name =
                            profiler.alloc_string("n".repeat(1 + number as usize * 13).as_str());
                        let id = StringId::new_virtual(thread * 100 + number);
                        profiler.map_virtual_to_concrete_string(id, name);
                        drop(profiler.start_recording_interval_event(
                            name,
                            EventId::from_virtual(id),
                            thread,
                        ));
                    }
                });
            }
        });
        drop(profiler);

        let file = memory.to_vec();
        for end in page_ends(&file).into_iter().filter(|&end| end >= headers_len) {
            assert!(
                open_upstream(&file[..end])
                    .iter_full()
                    .all(|event| event.label.starts_with('n') && event.label == event.event_kind)
            );
            assert_eq!(open(&file[..end]).file_info().finished, Some(end == file.len()));
        }
    }
}

#[test]
fn a_bulk_mapping_of_megabytes_streams() {
    const IDS: u32 = 400_000;
    for strategy in STRATEGIES {
        let memory = MemoryBuffer::new();
        let profiler = builder(strategy).write_to(memory.clone()).unwrap();
        let name = profiler.alloc_string("typeck");
        let ids = (0..IDS).map(|id| {
            if id == IDS - 1 {
                assert!(
                    memory.to_vec().len() > 4 << 20,
                    "most entries are written before the last is asked for"
                );
                // The iterator runs under no lock.
                profiler.record_instant_event(
                    name,
                    EventId::from_virtual(StringId::new_virtual(id)),
                    1,
                );
            }
            StringId::new_virtual(id)
        });
        profiler.bulk_map_virtual_to_single_concrete_string(ids, name);
        drop(profiler);
        assert_eq!(labels(&open(&memory.to_vec())), ["typeck"]);
        assert_same_events_as_upstream(&memory.to_vec());
    }
}

#[test]
fn scopes_cache_their_labels_and_number_their_threads() {
    let file = record(Profiler::builder(), |profiler| {
        let _outer = profiler.scope_with_arg("outer", "main.rs");
        thread::scope(|scope| {
            drop(scope.spawn(|| (0..1000).for_each(|_| drop(profiler.scope("inner")))))
        });
    });
    let data = open(&file);
    assert_eq!(data.event_counts().threads, 2);
    assert_eq!(file.windows(5).filter(|window| window == b"inner").count(), 1);
    let outer = data.events(&Filter::new().label("outer")).next().unwrap();
    assert_eq!(
        (outer.args(), outer.thread_id()),
        (vec!["main.rs".into()], measureme::current_thread_id())
    );
    assert_same_analyses_as_upstream(&file);
}

#[test]
fn scopes_take_more_labels_than_their_cache_holds() {
    for strategy in STRATEGIES {
        let expected: Vec<&str> =
            (0..100_000).map(|number| &*format!("l{number}").leak()).collect();
        let file = record(builder(strategy), |profiler| {
            expected.iter().for_each(|label| drop(profiler.scope(label)));
            (0..1000).for_each(|_| drop(profiler.scope("frequent")));
        });
        assert_eq!(labels(&open(&file))[..100_000], expected);
        assert_eq!(file.windows(8).filter(|window| window == b"frequent").count(), 1);
    }
}

#[test]
fn an_empty_argument_is_left_out() {
    for strategy in STRATEGIES {
        let file = record(builder(strategy), |profiler| drop(profiler.scope_with_arg("label", "")));
        assert_eq!(open_upstream(&file).iter_full().next().unwrap().label, "label");
        assert_same_events_as_upstream(&file);
    }
}

#[test]
fn flush_and_finish_account_for_everything() {
    for strategy in STRATEGIES {
        let memory = MemoryBuffer::new();
        let profiler = builder(strategy).page_size(1024).write_to(memory.clone()).unwrap();
        assert_eq!(profiler.strategy(), strategy);
        (0..500).for_each(|_| drop(profiler.scope("a")));
        profiler.flush().unwrap();
        assert_eq!(open(&memory.to_vec()).num_events(), 500);

        let stats = profiler.finish().unwrap();
        let file = memory.to_vec();
        assert_eq!(
            [stats.events, stats.bytes, stats.pages],
            [500, file.len() as u64, page_ends(&file).len() as u64]
        );

        (0..500).for_each(|_| drop(profiler.scope("too late")));
        assert_eq!(profiler.finish().unwrap().discarded_events, 500);
        drop(profiler);
        assert_eq!(memory.to_vec(), file);
    }
}

#[test]
fn the_clock_agrees_with_instant() {
    for clock in [Clock::Auto, Clock::Os] {
        // Each interval lies between an inner and an outer timing, however slow the machine is.
        let mut bounds = Vec::new();
        let file = record(Profiler::builder().clock(clock), |profiler| {
            for micros in [0, 30, 300, 3_000, 30_000, 300_000, 30] {
                let before = Instant::now();
                let timer = profiler.scope("timed");
                let inside = Instant::now();
                thread::sleep(Duration::from_micros(micros));
                let least = inside.elapsed();
                drop(timer);
                bounds.push((least, before.elapsed()));
            }
        });
        assert_eq!(open(&file).num_events(), bounds.len());
        for (event, (least, most)) in open(&file).iter().zip(bounds) {
            let (measured, slack) =
                (event.duration().unwrap(), most / 200 + Duration::from_micros(2));
            assert!(
                least <= measured + slack && measured <= most + slack,
                "{least:?} {measured:?} {most:?}"
            );
        }
    }
}

#[test]
fn time_never_runs_backwards_on_a_thread() {
    for clock in [Clock::Auto, Clock::Os] {
        let file = record(Profiler::builder().clock(clock), |profiler| {
            let work = || (0..30_000).for_each(|_| drop(profiler.scope("tick")));
            thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(work))));
            assert_eq!(profiler.finish().unwrap().clamped_intervals, 0);
        });
        let mut latest = BTreeMap::new();
        for event in open(&file).events(&Filter::new()) {
            let EventValue::Interval { start, end } = event.value() else { panic!("{event:?}") };
            assert!(latest.insert(event.thread_id(), end).unwrap_or(0) <= start && start <= end);
        }
    }
}

/// Slow enough for the queue to fill.
struct Slow(MemoryBuffer);

impl std::io::Write for Slow {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        thread::sleep(Duration::from_micros(500));
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn the_sink_times_itself_in_proper_nesting() {
    for strategy in STRATEGIES {
        let memory = MemoryBuffer::new();
        let profiler = builder(strategy)
            .page_size(1024)
            .trace_sink(true)
            .write_to(Slow(memory.clone()))
            .unwrap();
        let work = || {
            let _outer = profiler.scope("outer");
            (0..1000).for_each(|_| drop(profiler.scope_with_arg("inner", "some argument")));
        };
        thread::scope(|scope| (0..2).for_each(|_| drop(scope.spawn(work))));
        let stats = profiler.finish().unwrap();

        let data = open(&memory.to_vec());
        assert_eq!(data.findings(), []);
        assert_same_analyses_as_upstream(&memory.to_vec());
        let threads_of = |label: &str| -> Vec<_> {
            data.events(&Filter::new().kind(SINK_EVENT_KIND).label(label))
                .map(|event| event.thread_id())
                .collect()
        };
        let callers: BTreeSet<_> =
            data.events(&Filter::new().label("outer")).map(|event| event.thread_id()).collect();
        let writes = threads_of("sink_write_pages");
        assert!(writes.len() as u64 * 3 >= stats.pages - 2, "a write holds at most three pages");
        assert_eq!(threads_of("sink_final_flush").len(), 1);
        assert!(
            writes.iter().any(|thread| callers.contains(thread))
                || strategy == Strategy::Background
        );
        assert_eq!(!threads_of("sink_wait_for_queue").is_empty(), strategy == Strategy::Background);
        assert!(stats.waits > 0);
    }
}
