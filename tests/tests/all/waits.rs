//! Who waits for the storage, and who must not. A gate stands in for a slow disk, so that nothing
//! here depends on the machine's speed.

use crate::support::*;
use analyzeme::{EventValue, Filter};
use measureme::{EventId, MemoryBuffer, Profiler, StringId};
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::thread;
use std::time::{Duration, Instant};

/// A writer that stands still while the test holds its lock.
#[derive(Clone, Default)]
struct Gate {
    memory: MemoryBuffer,
    lock: Arc<Mutex<()>>,
    has_stopped_a_write: Arc<AtomicBool>,
}

impl Write for Gate {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.has_stopped_a_write.fetch_or(self.lock.try_lock().is_err(), SeqCst);
        drop(self.lock.lock());
        self.memory.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn wait_for(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn an_interval_never_holds_the_wait_that_it_met() {
    const STALL: Duration = Duration::from_millis(1000);
    type Ids = fn(u32) -> u32;
    let (apart, in_one_buffer, shared): (Ids, Ids, Ids) = (|n| n, |n| n * 64, |_| 1);
    let check = |strategy, id_of: Ids| {
        let gate = Gate::default();
        let profiler = &builder(strategy).page_size(256).write_to(gate.clone()).unwrap();
        let closed = gate.lock.lock();
        thread::scope(|scope| {
            for id in (1..=8).map(id_of) {
                let start = move || {
                    profiler.start_recording_interval_event(StringId::INVALID, EventId::INVALID, id)
                };
                scope.spawn(move || (0..500).for_each(|_| drop(start())));
            }
            wait_for(|| gate.has_stopped_a_write.load(SeqCst));
            thread::sleep(STALL);
            drop(closed);
        });
        assert!(profiler.finish().unwrap().waits > 0);
        let data = open(&gate.memory.to_vec());
        assert_eq!(data.num_events(), 4000);
        let longest = data.iter().filter_map(|event| event.duration()).max().unwrap();
        assert!(longest < STALL * 3 / 4, "{longest:?}");
        let of_one_id = data.iter().filter(|event| event.thread_id == id_of(1));
        assert!(of_one_id.map(|event| event.end()).is_sorted());
    };
    thread::scope(|scope| {
        for strategy in STRATEGIES {
            for id_of in [apart, in_one_buffer, shared] {
                scope.spawn(move || check(strategy, id_of));
            }
        }
    });
}

/// This is what bounds a kill's loss when the thread that flushes is blocked.
#[test]
fn recording_never_runs_250_ms_ahead_of_the_storage() {
    for strategy in STRATEGIES {
        let gate = Gate::default();
        let profiler = &builder(strategy).write_to(gate.clone()).unwrap();
        let closed = gate.lock.lock();
        let is_open = &AtomicBool::new(false);
        let kind = profiler.alloc_string("Task");
        let label = |text| EventId::from_label(profiler.alloc_string(text));
        let (event, returned) = (label("event"), &Mutex::new(Vec::new()));
        thread::scope(|scope| {
            for thread_id in 1..=16 {
                scope.spawn(move || {
                    while !is_open.load(SeqCst) {
                        let before = Instant::now();
                        profiler.record_instant_event(kind, event, thread_id);
                        if !is_open.load(SeqCst) {
                            returned.lock().unwrap().push((before, Instant::now()));
                        }
                        thread::sleep(Duration::from_millis(1));
                    }
                });
            }
            thread::sleep(Duration::from_millis(600));
            is_open.store(true, SeqCst);
            drop(closed);
        });
        let returned = returned.lock().unwrap();
        let first_return = returned.iter().map(|call| call.1).min().unwrap();
        let last_call = returned.iter().map(|call| call.0).max().unwrap();
        assert!(last_call.saturating_duration_since(first_return) < Duration::from_millis(250));
    }
}

#[test]
fn a_scope_waits_for_no_other_scopes_write() {
    let gate = Gate::default();
    let profiler = &Profiler::builder().page_size(256).write_to(gate.clone()).unwrap();
    let own_id = measureme::current_thread_id();
    let has_peer = &AtomicBool::new(false);
    drop(profiler.scope("known"));
    let closed = gate.lock.lock();
    thread::scope(|scope| {
        // A thread whose id is 64 apart shares this one's cache.
        while !has_peer.load(SeqCst) {
            let (sender, receiver) = std::sync::mpsc::channel();
            scope.spawn(move || {
                let is_peer = measureme::current_thread_id() % 64 == own_id % 64;
                has_peer.fetch_or(is_peer, SeqCst);
                sender.send(()).unwrap();
                if is_peer {
                    drop(profiler.scope("long".repeat(100).leak()));
                }
            });
            receiver.recv().unwrap();
        }
        wait_for(|| gate.has_stopped_a_write.load(SeqCst));
        let timer = profiler.scope("known");
        drop(closed);
        drop(timer);
    });
    assert_eq!(profiler.finish().unwrap().events, 3);
}

/// Passes each write to a closure, together with the profiler that it belongs to.
struct Nosy<F>(Arc<OnceLock<Weak<Profiler>>>, MemoryBuffer, F);

impl<F: Fn(&Profiler)> Write for Nosy<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(profiler) = self.0.get().and_then(Weak::upgrade) {
            self.2(&profiler);
        }
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_writer_that_calls_its_own_profiler_gets_an_error_or_a_count() {
    for strategy in STRATEGIES {
        let (slot, memory) = (Arc::new(OnceLock::new()), MemoryBuffer::new());
        let calls = Arc::new(AtomicU32::new(0));
        let counted = Arc::clone(&calls);
        let meddle = move |profiler: &Profiler| {
            if counted.fetch_add(1, SeqCst) == 0 {
                (0..1000).for_each(|_| drop(profiler.scope("inside")));
                assert!(
                    profiler.flush().unwrap_err().to_string().contains("inside a profile's writer")
                );
            }
        };
        let writer = Nosy(Arc::clone(&slot), memory.clone(), meddle);
        let profiler = Arc::new(builder(strategy).page_size(256).write_to(writer).unwrap());
        slot.set(Arc::downgrade(&profiler)).unwrap();
        (0..100).for_each(|_| drop(profiler.scope("outside")));
        profiler.flush().unwrap();

        let stats = profiler.finish().unwrap();
        assert!(stats.discarded_events > 0);
        assert_eq!(stats.events + stats.discarded_events, 1100);
        assert_eq!(open(&memory.to_vec()).events(&Filter::new().label("outside")).count(), 100);
    }
}

#[test]
fn profilers_on_one_thread_keep_their_own_spans() {
    for strategy in STRATEGIES {
        // The outer profiler's writer records into the inner one, so their writes nest.
        let (inner_memory, outer_memory) = (MemoryBuffer::new(), MemoryBuffer::new());
        let traced = || builder(strategy).page_size(256).trace_sink(true);
        let inner = Arc::new(traced().write_to(inner_memory.clone()).unwrap());
        let slot = Arc::new(OnceLock::from(Arc::downgrade(&inner)));
        let note = |inner: &Profiler| (0..20).for_each(|_| drop(inner.scope("inner")));
        thread::sleep(Duration::from_millis(20));
        let started = Instant::now();
        let outer = traced().write_to(Nosy(slot, outer_memory.clone(), note)).unwrap();
        (0..200).for_each(|_| drop(outer.scope("outer")));
        let outer_stats = outer.finish().unwrap();
        let outer_life = started.elapsed().as_nanos() as u64;
        let inner_stats = inner.finish().unwrap();
        assert_eq!(inner_stats.discarded_events, 0);

        for (memory, stats) in [(&inner_memory, inner_stats), (&outer_memory, outer_stats)] {
            let data = open(&memory.to_vec());
            let count = |label| data.events(&Filter::new().label(label)).count() as u64;
            assert_eq!(count("sink_final_flush"), 1);
            assert!((stats.pages / 3..=stats.pages).contains(&count("sink_write_pages")));
            assert_eq!((data.findings(), stats.clamped_intervals), (&[][..], 0));
        }
        let ends_in_time =
            |value| matches!(value, EventValue::Interval { end, .. } if end <= outer_life);
        assert!(
            open(&outer_memory.to_vec())
                .events(&Filter::new())
                .all(|event| ends_in_time(event.value()))
        );
    }
}

/// Takes a millisecond for each write, and fails rather than take more than it should get.
struct Rationed {
    writes_left: usize,
}

impl Write for Rationed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writes_left = self.writes_left.checked_sub(1).ok_or(io::ErrorKind::QuotaExceeded)?;
        thread::sleep(Duration::from_millis(1));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn a_crowd_that_waits_for_a_slow_writer_does_not_feed_it_more_work() {
    for strategy in STRATEGIES {
        for trace_sink in [false, true] {
            // The events alone fill 375 pages. Each may also meet a wait, which makes a span.
            let builder = builder(strategy).page_size(512).trace_sink(trace_sink);
            let profiler = builder.write_to(Rationed { writes_left: 2500 }).unwrap();
            // Wine takes minutes to wake hundreds of threads this often.
            let threads = if cfg!(windows) { 40 } else { 300 };
            let work = || (0..6000 / threads).for_each(|_| drop(profiler.scope("work")));
            thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
            assert!(profiler.finish().unwrap().events >= 6000);
        }
    }
}

#[test]
fn threads_that_help_an_overdue_sweep_seal_no_page_twice() {
    for strategy in STRATEGIES {
        let gate = Gate::default();
        let profiler = &builder(strategy).write_to(gate.clone()).unwrap();
        let record = || profiler.record_instant_event(StringId::INVALID, EventId::INVALID, 1);
        let closed = gate.lock.lock();
        thread::sleep(Duration::from_millis(80));
        thread::scope(|scope| {
            scope.spawn(record);
            wait_for(|| gate.has_stopped_a_write.load(SeqCst));
            thread::sleep(Duration::from_millis(250));
            for _ in 0..50 {
                scope.spawn(record);
                thread::sleep(Duration::from_millis(1));
            }
            drop(closed);
        });
        let pages = profiler.finish().unwrap().pages;
        assert!(pages < 12, "{pages}");
    }
}
