//! The layer, read back from its profile.

use analyzeme::{AsyncSpan, EventValue, Filter, FindingKind, ProfilingData};
use measureme::{MemoryBuffer, Profiler};
use std::collections::BTreeSet;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Waker};
use std::time::Duration;
use tracing::{Dispatch, Instrument, dispatcher, field, info, info_span};
use tracing_measureme::MeasuremeLayer;
use tracing_subscriber::prelude::*;

/// Two layers record `work`, each to a profile of its own, and must agree.
fn record(work: impl FnOnce(&Dispatch)) -> ProfilingData {
    let data = record_with(false, work);
    assert_eq!(data.findings(), []);
    data
}

fn record_with(event_fields: bool, work: impl FnOnce(&Dispatch)) -> ProfilingData {
    let memories = [MemoryBuffer::new(), MemoryBuffer::new()];
    let profilers = memories.clone().map(|it| Arc::new(Profiler::builder().write_to(it).unwrap()));
    profilers[0].alloc_string("so that their ids differ");
    let [first, second] =
        profilers.clone().map(|it| MeasuremeLayer::new(it).with_event_fields(event_fields));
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
    first
}

fn lines(data: &ProfilingData) -> Vec<String> {
    let line = |event: analyzeme::EventRef<'_>| {
        let sort = if matches!(event.value(), EventValue::Instant(_)) { "at" } else { "in" };
        format!("{sort} {} {} [{}]", event.kind(), event.label(), event.args().join("|"))
    };
    let everything = Filter::new();
    let timed = data.events(&everything).filter(|it| !matches!(it.value(), EventValue::Integer(_)));
    timed.map(line).collect()
}

fn spans<'a>(data: &'a ProfilingData, filter: &Filter) -> Vec<AsyncSpan<'a>> {
    let mut spans = Vec::new();
    data.for_each_span(filter, |span| spans.push(span));
    spans
}

fn runtime(dispatch: &Dispatch) -> tokio::runtime::Runtime {
    let dispatch = dispatch.clone();
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(3)
        .thread_name("worker")
        .on_thread_start(move || std::mem::forget(dispatcher::set_default(&dispatch)))
        .enable_time()
        .build()
        .unwrap()
}

fn poll_once(future: Pin<&mut impl Future>) {
    let _ = future.poll(&mut Context::from_waker(Waker::noop()));
}

#[test]
fn spans_have_their_latest_fields_and_events_their_message_on_request() {
    let data = record_with(true, |_| {
        let outer = info_span!("load", file = "a\x1Eb\n", rows = field::Empty, tries = 1).entered();
        info_span!(target: "db", "query")
            .in_scope(|| info!(name: "done", ok = true, "got {} rows", 3));
        outer.record("rows", 3).record("tries", 2);
        info!(name: "silent", code = 7);
    });
    let expected = [
        "at layer layer: done [message=got 3 rows|ok=true]",
        "in db db: query []",
        "at layer layer: silent [code=7]",
        r"in layer layer: load [file=a\u{1e}b\n|rows=3|tries=2]",
    ];
    assert_eq!(lines(&data), expected);
    assert!(spans(&data, &Filter::new()).is_empty());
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
    assert_eq!(spans(&data, &Filter::new())[0].event.args(), ["what=said"]);
}

#[test]
fn tasks_are_spans_and_only_their_polls_are_on_threads() {
    const WAIT: Duration = Duration::from_millis(20);
    let data = record(|dispatch| {
        let runtime = runtime(dispatch);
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

#[test]
fn an_event_is_known_by_its_call_site_alone() {
    let data = record(|_| (0..3).for_each(|n| tracing::trace!(key = "s3cret", "Bearer s3cret{n}")));
    assert!(!data.as_bytes().windows(6).any(|window| window == b"s3cret"));
    let lines = lines(&data);
    assert!(lines[0].contains("layer.rs:") && lines == [&*lines[0]; 3], "{lines:?}");
}

#[test]
fn every_guard_that_is_held_across_an_await_is_counted() {
    let data = record_with(false, |dispatch| {
        let runtime = runtime(dispatch);
        let request = || async {
            let span = info_span!("request");
            let _entered = span.enter();
            tokio::time::sleep(Duration::from_millis(20)).await;
        };
        for task in Vec::from_iter((0..200).map(|_| runtime.spawn(request()))) {
            runtime.block_on(task).unwrap();
        }
    });
    assert_eq!(data.rows_by_label(&Filter::new())[0].count, 200);
    assert_eq!(data.findings()[0].kind, FindingKind::TangledIntervals);
    assert!(spans(&data, &Filter::new()).is_empty());
}

#[test]
fn a_span_ends_at_its_last_exit_and_not_with_its_children() {
    let data = record(|_| {
        let mut child = None;
        let request = async { child = Some(info_span!("background")) };
        poll_once(pin!(request.instrument(info_span!("request"))));
        std::thread::sleep(Duration::from_millis(2));
        child.unwrap().in_scope(|| ());
    });
    let child = data.event(data.events(&Filter::new().label("background")).next().unwrap().index());
    let EventValue::Interval { start, .. } = child.unwrap().value() else { panic!() };
    let [request] = spans(&data, &Filter::new())[..] else { panic!() };
    assert!(!request.never_ended && request.end < start);
}

#[test]
fn a_span_whose_spawned_child_outlives_the_recording_ends_at_its_last_exit() {
    let never_ended = |child_hangs: bool, parent_hangs: bool| {
        let data = record(|_| {
            let child = std::cell::RefCell::new(None);
            let request = async {
                let future = std::future::pending::<()>();
                let span = info_span!("handler").in_scope(|| info_span!("child"));
                child.replace(Some(Box::pin(future.instrument(span))));
                std::future::pending::<()>().await;
            };
            let mut request = Box::pin(request.instrument(info_span!("request")));
            poll_once(request.as_mut());
            let mut child = child.take().unwrap();
            poll_once(child.as_mut());
            poll_once(request.as_mut());
            std::mem::forget((child_hangs.then_some(child), parent_hangs.then_some(request)));
            std::thread::sleep(Duration::from_millis(2));
        });
        let [request] = spans(&data, &Filter::new().label("request"))[..] else { panic!() };
        let [child] = spans(&data, &Filter::new().label("child"))[..] else { panic!() };
        assert_eq!(child.never_ended, child_hangs);
        if child_hangs && !request.never_ended {
            assert!(request.start < request.end && request.end + 1_000_000 < child.end);
        }
        request.never_ended
    };
    assert!(!never_ended(true, false));
    assert!(!never_ended(false, false));
    assert!(never_ended(false, true), "a child that has finished hides no hang");
}

#[test]
fn a_span_that_awaits_a_child_that_hangs_never_ended() {
    let data = record(|_| {
        let request = async { std::future::pending::<()>().instrument(info_span!("query")).await };
        let mut request = Box::pin(request.instrument(info_span!("awaits")));
        poll_once(request.as_mut());
        std::mem::forget(request);
    });
    let ends = Vec::from_iter(spans(&data, &Filter::new()).iter().map(|span| span.never_ended));
    assert_eq!(ends, [true, true]);
}

#[test]
fn a_future_that_hangs_after_its_first_poll_never_ended() {
    let data = record(|_| {
        for hangs in [true, false, true] {
            let mut future = Box::pin(std::future::pending::<()>().instrument(info_span!("wait")));
            poll_once(future.as_mut());
            if hangs {
                std::mem::forget(future);
            }
            info_span!("sync").in_scope(|| ());
        }
        std::thread::sleep(Duration::from_millis(20));
    });
    let mut repaired = Vec::new();
    data.repair(&mut repaired).unwrap();
    let data = ProfilingData::from_paged_buffer(repaired, None).unwrap();
    assert!(spans(&data, &Filter::new())[2].duration() > 18_000_000);
    let ends = Vec::from_iter(spans(&data, &Filter::new()).iter().map(|span| span.never_ended));
    assert_eq!(ends, [false, true, true]);
    // Only the first of the sync spans has a start to withdraw.
    assert_eq!(data.events(&Filter::new().label("sync")).count(), 3 + 2);
}

#[test]
fn targets_keep_spans_of_one_name_apart() {
    let data = record(|_| {
        poll_once(pin!(async {}.instrument(info_span!(target: "app::db", "get"))));
        poll_once(pin!(async {}.instrument(info_span!(target: "app::cache", "get"))));
    });
    assert_eq!(data.rows_by_label(&Filter::new().label("get")).len(), 2);
    assert_eq!(spans(&data, &Filter::new().label("get")).len(), 2);
    let [of_db] = spans(&data, &Filter::new().kind("app::db"))[..] else { panic!() };
    assert_eq!(of_db.event.label(), "app::db: get");
    assert!(spans(&data, &Filter::new().kind("app")).is_empty());
}

#[test]
fn a_field_that_is_recorded_after_the_exit_is_kept() {
    let data = record(|_| {
        for status in [None, Some(200), Some(404)] {
            let span = info_span!("request", status = field::Empty);
            span.in_scope(|| ());
            status.inspect(|status| _ = span.record("status", status));
        }
    });
    let args = Vec::from_iter(spans(&data, &Filter::new()).iter().flat_map(|it| it.event.args()));
    assert_eq!(args, ["status=200", "status=404"]);
}

#[test]
fn a_span_that_waits_keeps_its_names_in_a_ring_and_none_starts_in_a_pause() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("layer.mm_profdata");
    let profiler = Arc::new(Profiler::builder().keep_last(1 << 20).create(path).unwrap());
    let subscriber = tracing_subscriber::registry().with(MeasuremeLayer::new(profiler.clone()));
    tracing::subscriber::with_default(subscriber, || {
        let waiting = info_span!("waiting", user = "guest");
        waiting.in_scope(|| ());
        (0..20_000).for_each(|number| info_span!("request", number).in_scope(|| ()));
        profiler.pause();
        let paused = info_span!("paused");
        paused.in_scope(|| info!("paused"));
        profiler.resume();
        paused.in_scope(|| ());
        waiting.in_scope(|| ());
    });
    profiler.finish().unwrap();
    let data = ProfilingData::new(profiler.path().unwrap()).unwrap();
    let lines = lines(&data);
    let expected =
        ["in layer layer: request [number=19999]", "in layer layer: waiting [user=guest]"];
    assert_eq!(lines[lines.len() - 2..], expected);
    let [waiting] = spans(&data, &Filter::new())[..] else { panic!() };
    assert_eq!((waiting.event.args().concat(), waiting.never_ended), ("user=guest".into(), false));
}
