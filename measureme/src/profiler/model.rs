//! Runs the real code that seals, writes, flushes and finishes in every order, up to a bound on
//! preemptions. Pages hold two events and the queue three pages, so that a few calls fill both.
//!
//! ```sh
//! RUSTFLAGS="--cfg measureme_loom" cargo test --release --manifest-path measureme/Cargo.toml --lib model
//! ```

use crate::counters::Clock;
use crate::file_header::{FILE_HEADER_SIZE, strip_file_header};
use crate::format::index::IndexEntry;
use crate::format::page::PageRef;
use crate::format::raw_event::EVENT_SIZE;
use crate::sync::{Instant, thread};
use crate::{EventId, MemoryBuffer, PageTag, Profiler, ProfilerBuilder, RawEvent, Strategy};
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

const STACK_SIZE: usize = 1 << 16;

#[derive(Clone)]
struct Run {
    profiler: Arc<Profiler>,
    disk: Disk,
}

#[derive(Clone, Default)]
struct Disk {
    memory: MemoryBuffer,
    is_full: Arc<AtomicBool>,
}

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.is_full.load(Relaxed) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.memory.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Event {
    label: String,
    raw: RawEvent,
}

impl Run {
    fn record(&self, label: &str, thread_id: u32) {
        let id = self.profiler.alloc_string(label);
        drop(self.profiler.start_recording_interval_event(id, EventId::from_label(id), thread_id));
    }

    fn spawn(&self, work: impl FnOnce(Run) + Send + 'static) -> thread::JoinHandle<()> {
        let run = self.clone();
        thread::Builder::new().stack_size(STACK_SIZE).spawn(move || work(run)).unwrap()
    }

    /// The events in storage. It checks that each follows its string, and that each id is in order.
    fn events(&self) -> Vec<Event> {
        let file = self.disk.memory.to_vec();
        let (mut rest, mut strings, mut events) =
            (strip_file_header(&file), Vec::new(), Vec::<Event>::new());
        while let Ok(page) = PageRef::parse(rest) {
            rest = &rest[page.stored_len()..];
            if page.tag == PageTag::StringData {
                strings.extend(page.contents);
            } else if page.tag == PageTag::Events && page.contents.len() != FILE_HEADER_SIZE {
                for raw in page.contents.chunks(EVENT_SIZE).map(RawEvent::deserialize) {
                    let text = &strings[raw.event_id.to_string_id().to_addr().as_usize()..];
                    let end = text.iter().position(|&byte| byte == 0xFF).expect("a whole string");
                    let is_later = |other: &Event| {
                        other.raw.thread_id == raw.thread_id
                            && other.raw.end_value() > raw.end_value()
                    };
                    assert!(raw.is_integer() || !events.iter().any(is_later));
                    events.push(Event {
                        label: String::from_utf8(text[..end].to_vec()).unwrap(),
                        raw,
                    });
                }
            }
        }
        events
    }

    fn labels(&self) -> Vec<String> {
        self.events().into_iter().map(|event| event.label).collect()
    }

    fn has(&self, label: &str) -> bool {
        self.labels().iter().any(|stored| stored == label)
    }

    fn time_out_writer_thread(&self) {
        let queue = &self.profiler.recorder.queue;
        queue.sink.time_out(queue.lock_state().unwrap());
    }

    /// Does nothing but let time pass, until the writer thread has stored `label`.
    fn idle_until_stored(&self, label: &str) {
        while !self.has(label) {
            Instant::advance(Duration::from_secs(20));
            self.time_out_writer_thread();
            thread::yield_now();
        }
    }

    fn finish_with(&self, expected: &[&str]) {
        assert_eq!(self.profiler.finish().unwrap().events, expected.len() as u64);
        let mut labels = self.labels();
        labels.sort();
        assert_eq!(labels, expected);
        self.assert_closed_once();
    }

    fn assert_closed_once(&self) {
        let (file, mark) = (self.disk.memory.to_vec(), IndexEntry::close_mark().to_bytes());
        let first_mark = file.windows(mark.len()).position(|window| window == mark);
        assert_eq!(first_mark, Some(file.len() - mark.len()));
    }
}

fn model(scenario: fn(Run)) {
    // The writer thread is one more to interleave.
    for (strategy, preemptions) in [(Strategy::Blocking, 3), (Strategy::Background, 2)] {
        model_with(Profiler::builder().strategy(strategy), preemptions, scenario);
    }
}

fn model_with(builder: ProfilerBuilder, preemptions: usize, scenario: fn(Run)) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound = Some(preemptions);
    checker.max_branches = 100_000;
    checker.check(move || {
        let builder = builder.clone().clock(Clock::Os).page_size(2 * EVENT_SIZE);
        let main = move || {
            let disk = Disk::default();
            let profiler = builder.write_to(disk.clone()).unwrap();
            profiler.recorder.queue.losses.suppress_outage_warnings();
            scenario(Run { profiler: Arc::new(profiler), disk });
        };
        thread::Builder::new().stack_size(STACK_SIZE).spawn(main).unwrap().join().unwrap();
    });
}

#[test]
fn a_flush_stores_what_came_before_it_and_the_first_event_is_first() {
    model(|run| {
        run.record("a", 1);
        let other = run.spawn(|run| ["b", "c"].into_iter().for_each(|label| run.record(label, 2)));
        run.record("d", 3);
        run.profiler.flush().unwrap();
        assert!(run.has("a") && run.has("d"));
        other.join().unwrap();
        run.finish_with(&["a", "b", "c", "d"]);
        assert_eq!(run.labels()[0], "a");
    });
}

#[test]
fn threads_that_share_an_id_keep_its_order() {
    model(|run| {
        let other = run.spawn(|run| ["a", "b"].into_iter().for_each(|label| run.record(label, 1)));
        run.record("c", 1);
        other.join().unwrap();
        run.finish_with(&["a", "b", "c"]);
    });
}

#[test]
fn an_oversize_string_keeps_its_address_among_small_ones() {
    model(|run| {
        let other = run.spawn(|run| run.record(&"z".repeat(100), 2));
        run.record("a", 1);
        run.record("b", 1);
        other.join().unwrap();
        run.finish_with(&["a", "b", &"z".repeat(100)]);
    });
}

#[test]
fn racing_finishes_close_once_and_count_what_came_too_late() {
    model(|run| {
        run.record("a", 1);
        let other = run.spawn(|run| {
            run.record("b", 2);
            run.profiler.finish().unwrap();
            run.assert_closed_once();
        });
        run.profiler.finish().unwrap();
        assert!(run.has("a"));
        other.join().unwrap();
        let stats = run.profiler.finish().unwrap();
        assert_eq!(stats.events, run.events().len() as u64);
        assert_eq!(stats.events + stats.discarded_events, 2);
        run.assert_closed_once();
    });
}

#[test]
fn no_call_returns_while_a_periodic_flush_is_overdue() {
    model(|run| {
        run.record("a", 1);
        // In the model, only a lock makes a store visible that is a second old.
        run.time_out_writer_thread();
        Instant::advance(Duration::from_secs(1));
        let record_late = |run: Run, label, thread_id| {
            run.record(label, thread_id);
            assert!(run.has("a"));
        };
        let other = run.spawn(move |run| record_late(run, "b", 2));
        record_late(run.clone(), "c", 1);
        other.join().unwrap();
        run.finish_with(&["a", "b", "c"]);
    });
}

#[test]
fn the_writer_thread_saves_the_events_before_each_pause() {
    model_with(Profiler::builder(), 2, |run| {
        for label in ["a", "b"] {
            run.record(label, 1);
            run.idle_until_stored(label);
        }
        run.finish_with(&["a", "b"]);
    });
}

#[test]
fn callers_that_help_the_writer_thread_keep_the_order() {
    model_with(Profiler::builder(), 2, |run| {
        let labels = ["a", "b", "c", "d", "e", "f"];
        labels.into_iter().for_each(|label| run.record(label, 1));
        run.finish_with(&labels);
        assert_eq!(run.labels(), labels);
    });
}

#[test]
fn pages_from_around_an_outage_keep_their_order() {
    model(|run| {
        run.disk.is_full.store(true, Relaxed);
        run.record("a", 1);
        run.profiler.flush().unwrap_err();
        let other = run.spawn(|run| ["b", "c"].into_iter().for_each(|label| run.record(label, 1)));
        run.disk.is_full.store(false, Relaxed);
        run.profiler.flush().unwrap();
        assert!(run.has("a"));
        other.join().unwrap();
        run.finish_with(&["a", "b", "c"]);
    });
}

#[test]
fn an_interval_that_ends_during_the_close_is_stored_exactly_once() {
    let builder = Profiler::builder().process_wide(|| None).strategy(Strategy::Blocking);
    model_with(builder, 2, |run| {
        let start = |label| {
            let id = run.profiler.alloc_unkept_string(label);
            run.profiler.start_recording_interval_event_detached(id, EventId::from_label(id), 1)
        };
        let (outer, inner) = (start("outer"), start("inner"));
        let other = run.spawn(|run| run.profiler.finish_recording_interval_event(inner));
        run.profiler.finish().unwrap();
        other.join().unwrap();
        assert_eq!(run.labels(), ["inner", "outer"]);
        run.assert_closed_once();
        drop(outer);
    });
}
