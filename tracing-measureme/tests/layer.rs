//! The layer, read back from its profile.

use analyzeme::{EventValue, Filter, ProfilingData};
use measureme::{MemoryBuffer, Profiler};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;
use tracing::{Dispatch, Instrument, dispatcher, field, info, info_span};
use tracing_measureme::MeasuremeLayer;
use tracing_subscriber::prelude::*;

/// Two layers record `work`, each to a profile of its own, and must agree.
fn record(work: impl FnOnce(&Dispatch)) -> ProfilingData {
    let memories = [MemoryBuffer::new(), MemoryBuffer::new()];
    let profilers = memories.clone().map(|it| Arc::new(Profiler::builder().write_to(it).unwrap()));
    profilers[0].alloc_string("so that their ids differ");
    let [first, second] = profilers.clone().map(MeasuremeLayer::new);
    let dispatch = Dispatch::new(tracing_subscriber::registry().with(first).with(second));
    dispatcher::with_default(&dispatch, || work(&dispatch));
    for profiler in profilers {
        profiler.finish().unwrap();
    }
    let [first, second] =
        memories.map(|memory| ProfilingData::from_paged_buffer(memory.to_vec(), None).unwrap());
    let labels = |data: &ProfilingData| {
        BTreeSet::from_iter(data.iter_full().map(|it| it.label.into_owned()))
    };
    assert_eq!(labels(&first), labels(&second));
    assert_eq!(first.findings(), []);
    first
}

fn lines(data: &ProfilingData) -> Vec<String> {
    let line = |event: analyzeme::EventRef<'_>| {
        let sort = if matches!(event.value(), EventValue::Instant(_)) { "at" } else { "in" };
        format!("{sort} {} {} [{}]", event.kind(), event.label(), event.args().join("|"))
    };
    data.events(&Filter::new()).map(line).collect()
}

#[test]
fn spans_have_their_latest_fields_and_events_their_message() {
    let data = record(|_| {
        let outer = info_span!("load", file = "a\x1Eb\n", rows = field::Empty, tries = 1).entered();
        info_span!(target: "db", "query").in_scope(|| info!(ok = true, "got {} rows", 3));
        outer.record("rows", 3).record("tries", 2);
        info!(name: "silent", code = 7);
    });
    let expected = [
        "at layer got 3 rows [ok=true]",
        "in db query []",
        "at layer silent [code=7]",
        r"in layer load [file=a\u{1e}b\n|rows=3|tries=2]",
    ];
    assert_eq!(lines(&data), expected);
    let name = data.thread_name(measureme::current_thread_id()).unwrap();
    assert!(std::thread::current().name().unwrap().starts_with(&*name));
}

#[test]
fn a_field_may_trace_while_it_formats_itself() {
    struct Talkative(tracing::Span);
    impl std::fmt::Debug for Talkative {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            self.0.in_scope(|| f.write_str("said"))
        }
    }
    let data = record(|_| {
        let span = info_span!("talk", what = field::Empty);
        span.record("what", field::debug(Talkative(span.clone())));
    });
    assert!(lines(&data).contains(&"at MeasuremeSpan talk [what=said]".to_owned()));
}

#[test]
fn tasks_are_spans_and_only_their_polls_are_on_threads() {
    const WAIT: Duration = Duration::from_millis(20);
    let data = record(|dispatch| {
        let dispatch = dispatch.clone();
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(3)
            .thread_name("worker")
            .on_thread_start(move || std::mem::forget(dispatcher::set_default(&dispatch)))
            .enable_time()
            .build()
            .unwrap();
        let task = || async { tokio::time::sleep(WAIT).await };
        let start = |number| runtime.spawn(task().instrument(info_span!("task", number)));
        for task in Vec::from_iter((0..40).map(start)) {
            runtime.block_on(task).unwrap();
        }
    });

    let mut numbers = Vec::new();
    data.for_each_span(&Filter::new(), |span| {
        assert!(!span.never_ended && span.duration() >= WAIT.as_nanos() as u64 * 9 / 10);
        numbers.push(span.event.args()[0].strip_prefix("number=").unwrap().parse::<u32>().unwrap());
    });
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..40));
    assert!(data.call_tree().iter().all(|poll| poll.depth() == 0));
    assert!(data.rows_by_label(&Filter::new())[0].count >= 80);
    for thread in data.timeline().threads {
        assert_eq!(data.thread_name(thread.thread_id).unwrap(), "worker");
    }
}
