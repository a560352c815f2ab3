//! What programs other than rustc record: names, marks, gauges and spans, and percentiles of them.

use crate::support::*;
use analyzeme::{Filter, ProfilingData, ProfilingDataBuilder};
use measureme::{MemoryBuffer, Profiler, Strategy, current_thread_id};
use proptest::prelude::*;
use std::sync::mpsc;
use std::thread;

fn on_thread<T: Send>(name: Option<&str>, work: impl FnOnce() -> T + Send) -> T {
    let builder = name.into_iter().fold(thread::Builder::new(), |it, name| it.name(name.into()));
    thread::scope(|scope| builder.spawn_scoped(scope, work).unwrap().join().unwrap())
}

fn names(data: &ProfilingData) -> Vec<String> {
    let name = |id| data.thread_name(id).unwrap_or("-".into()).into_owned();
    data.iter().map(|event| name(event.thread_id)).collect()
}

fn repaired(data: &ProfilingData) -> ProfilingData {
    let mut bytes = Vec::new();
    data.repair(&mut bytes).unwrap();
    open(&bytes)
}

#[test]
fn threads_have_the_name_that_was_given_or_else_that_of_the_system() {
    let file = record(Profiler::builder().name_threads(true), |profiler| {
        let work = || {
            drop(profiler.scope("work"));
            profiler.flush().unwrap();
        };
        on_thread(Some("from std"), work);
        on_thread(Some(""), work);
        on_thread(Some("fifteen bytes é"), work);
        on_thread(Some("hidden"), || {
            profiler.name_thread(current_thread_id(), "given before");
            work();
        });
        on_thread(Some("replaced"), || {
            work();
            profiler.name_thread(current_thread_id(), "given after");
        });
    });
    let truncated = if cfg!(target_os = "linux") { "fifteen bytes " } else { "fifteen bytes é" };
    let expected = ["from std", "-", truncated, "given before", "given after"];
    assert_eq!(names(&open(&file)), expected);
    assert_eq!(names(&repaired(&open(&file))), expected);
    assert_same_events_as_upstream(&file);

    let unasked = record(Profiler::builder(), |it| on_thread(Some("a"), || drop(it.scope("work"))));
    assert_eq!(names(&open(&unasked)), ["-"]);
}

#[test]
fn a_thread_that_serves_two_profilers_is_named_once_in_each() {
    let memories = [MemoryBuffer::new(), MemoryBuffer::new()];
    let start = |memory| Profiler::builder().name_threads(true).write_to(memory).unwrap();
    let profilers = memories.clone().map(start);
    on_thread(Some("both"), || profilers.iter().cycle().take(100).for_each(|it| it.mark("turn")));
    drop(profilers);
    for file in memories.map(|memory| memory.to_vec()) {
        assert_eq!(names(&open(&file)), ["both"; 50]);
        assert_eq!(file.windows(4).filter(|bytes| bytes == b"both").count(), 1);
    }
}

#[test]
fn labels_made_at_run_time_stay_apart_and_short_ones_are_stored_once() {
    let texts = ["q\0".to_owned(), "q".to_owned(), "é".repeat(23) + "x", "é".repeat(24)];
    let file = record(Profiler::builder(), |profiler| {
        texts.iter().cycle().take(40).for_each(|text| drop(profiler.scope_named(text)));
    });
    assert_eq!(labels(&open(&file)), Vec::from_iter(texts.iter().cycle().take(40).cloned()));
    let copies = |text: &str| file.windows(text.len()).filter(|it| *it == text.as_bytes()).count();
    assert_eq!([copies(&texts[2]), copies(&texts[3])], [1, 10]);
}

/// Each span starts inside a scope of one thread, and ends inside one of another.
#[test]
fn spans_move_between_threads_and_leave_their_times_alone() {
    const SPANS: usize = 500;
    for strategy in STRATEGIES {
        let file = record(builder(strategy).page_size(256), |profiler| {
            let (sender, receiver) = mpsc::channel();
            thread::scope(|scope| {
                scope.spawn(move || {
                    for span in receiver {
                        let _timer = profiler.scope("answer");
                        drop(span);
                        profiler.mark("answered");
                    }
                });
                for number in 0..SPANS {
                    let _timer = profiler.scope("accept");
                    sender.send(profiler.span_with_arg("request", &number.to_string())).unwrap();
                    profiler.gauge("sent", number as u64);
                }
                drop(sender);
            });
            std::mem::forget(profiler.span("stuck"));
        });
        assert_same_events_as_upstream(&file);
        assert_same_analyses_as_upstream(&file);
        for data in [open(&file), repaired(&open(&file))] {
            assert_eq!(data.findings(), []);
            let rows = data.rows_by_label(&Filter::new());
            assert!(rows.len() == 2 && rows.iter().all(|row| row.self_time == row.summed_time));
            let bounds = |label| {
                let filter = Filter::new().label(label);
                Vec::from_iter(data.events(&filter).map(|event| match event.value() {
                    analyzeme::EventValue::Interval { start, end } => start..=end,
                    other => panic!("{other:?}"),
                }))
            };
            let (accepts, answers, mut spans) = (bounds("accept"), bounds("answer"), Vec::new());
            data.for_each_span(&Filter::new(), |span| spans.push(span));
            let stuck = spans.pop().unwrap();
            assert!(stuck.never_ended && stuck.event.label() == "stuck" && spans.len() == SPANS);
            for span in spans {
                let number: usize = span.event.args()[0].parse().unwrap();
                assert!(
                    accepts[number].contains(&span.start) && answers[number].contains(&span.end)
                );
                assert!(!span.never_ended);
            }
        }
    }
}

#[test]
fn a_running_program_shows_its_open_spans_and_names() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("app.mm_profdata");
    let profiler = builder(Strategy::Mapped).create(&path).unwrap();
    profiler.name_thread(current_thread_id(), "server");
    let [done, _waiting] = ["1", "2"].map(|arg| profiler.span_with_arg("request", arg));
    drop(done);

    let (data, mut spans) = (ProfilingData::new(&path).unwrap(), Vec::new());
    data.for_each_span(&Filter::new(), |span| spans.push(span.never_ended));
    assert_eq!(spans, [false, true]);
    assert_eq!(data.thread_name(current_thread_id()).unwrap(), "server");
}

#[test]
fn a_stored_profile_with_late_times_and_a_gap_opens_whole() {
    const HOUR: u64 = 3_600_000_000_000;
    let data = open(include_bytes!("../../data/v9-late-and-lost.mm_profdata"));
    let values = Vec::from_iter(data.events(&Filter::new()).map(|event| event.value()));
    let interval =
        |start, end| analyzeme::EventValue::Interval { start: start * HOUR, end: end * HOUR };
    let instant = analyzeme::EventValue::Instant(170 * HOUR);
    assert_eq!(
        values,
        [interval(1, 2), interval(70, 90), instant, interval(160, 180), interval(0, 200)]
    );
    assert_eq!(Vec::from_iter(data.findings().iter().map(|finding| finding.events)), [7]);
}

#[test]
fn a_damaged_offset_gives_times_that_a_repair_keeps() {
    let sound = include_bytes!("../../data/v9-late-and-lost.mm_profdata");
    let marks = sound.windows(2).enumerate().filter(|(_, tag)| matches!(*tag, b"+A" | b"+B"));
    let high_bytes = Vec::from_iter(marks.map(|(position, _)| position + 9));
    assert_eq!(high_bytes.len(), 8);
    for position in high_bytes {
        let mut damaged = sound.to_vec();
        damaged[position] = 0xFF;
        tests::exercise::analyse(&open(&damaged));
    }
}

#[test]
fn only_rustcs_profiles_have_phases() {
    let phases = |kind, label| {
        let mut builder = ProfilingDataBuilder::new();
        builder.interval(kind, label, 1, 0, 10, |_| {});
        builder.interval("GenericActivity", "link", 1, 10, 30, |_| {});
        builder.into_profiling_data().summary(&Filter::new()).phases.map(|it| it.linking)
    };
    assert_eq!(phases("Query", "typeck"), Some(20));
    assert_eq!([phases("Query", "select users"), phases("Stage", "typeck")], [None, None]);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn percentiles_are_within_their_stated_error_also_when_merged(
        sides in prop::array::uniform2(prop::collection::vec((0..40u32, any::<u64>()), 1..300)),
    ) {
        let sides = sides.map(|it| Vec::from_iter(it.iter().map(|(bits, random)| random % (1 << bits))));
        let rows = sides.iter().flat_map(|durations| {
            let mut builder = ProfilingDataBuilder::new();
            for (thread_id, duration) in (1..).zip(durations) {
                builder.interval("Task", "work", thread_id, 1, 1 + duration, |_| {});
            }
            builder.into_profiling_data().rows_by_label(&Filter::new().keeping_durations())
        });
        let durations = analyzeme::Row::merge(rows).remove(0).durations.unwrap();
        let mut sorted = sides.concat();
        sorted.sort_unstable();
        prop_assert_eq!([durations.min(), durations.max()], [sorted[0], sorted[sorted.len() - 1]]);
        for percent in [1, 50, 99, 100] {
            let exact = sorted[(sorted.len() * percent).div_ceil(100) - 1];
            prop_assert!(durations.percentile(percent as f64).abs_diff(exact) <= exact / 250);
        }
    }
}
