//! Failing writers, panicking callers and values out of range.

use crate::support::*;
use analyzeme::FindingKind;
use measureme::{
    EventId, MAX_SINGLE_VALUE, MemoryBuffer, PageTag, Profiler, SerializableString,
    SerializationSinkBuilder, StringComponent, StringId,
};
use std::cell::RefCell;
use std::io::{self, ErrorKind, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

/// Lets `behaviour` decide, from the number of the call, how many bytes to take.
struct Scripted<F> {
    memory: MemoryBuffer,
    calls: usize,
    behaviour: F,
}

impl<F: FnMut(usize) -> io::Result<usize>> Write for Scripted<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.calls += 1;
        let len = (self.behaviour)(self.calls)?.min(bytes.len());
        self.memory.write(&bytes[..len])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn scripted<F: FnMut(usize) -> io::Result<usize>>(
    memory: &MemoryBuffer,
    behaviour: F,
) -> Scripted<F> {
    Scripted { memory: memory.clone(), calls: 0, behaviour }
}

#[test]
fn short_and_interrupted_writes_are_retried() {
    for strategy in STRATEGIES {
        let memory = MemoryBuffer::new();
        let stutter = |call: usize| {
            if call.is_multiple_of(3) {
                Err(ErrorKind::Interrupted.into())
            } else {
                Ok(1 + call % 50)
            }
        };
        let profiler =
            builder(strategy).page_size(512).write_to(scripted(&memory, stutter)).unwrap();
        (0..1000).for_each(|_| drop(profiler.scope("a")));
        assert_eq!(profiler.finish().unwrap().events, 1000);
        assert_eq!(open(&memory.to_vec()).findings(), []);
    }
}

#[test]
fn an_error_that_lasts_is_kept_and_the_losses_counted() {
    type Fail = fn() -> io::Result<usize>;
    let failures: [(Fail, &str); 3] = [
        (|| Err(io::Error::new(ErrorKind::StorageFull, "disk full")), "disk full"),
        (|| Ok(0), "write zero"),
        (|| panic!("a bug in the writer"), "the writer panicked"),
    ];
    for strategy in STRATEGIES {
        for (fail, cause) in failures {
            let memory = MemoryBuffer::new();
            let fail_from_then_on = move |call| if call >= 20 { fail() } else { Ok(usize::MAX) };
            let profiler = builder(strategy)
                .page_size(512)
                .write_to(scripted(&memory, fail_from_then_on))
                .unwrap();
            (0..5000).for_each(|_| drop(profiler.scope("a")));
            assert!(profiler.flush().unwrap_err().to_string().contains(cause));

            let error = profiler.finish().unwrap_err();
            let (stats, data) = (error.stats(), open(&memory.to_vec()));
            assert!(error.to_string().contains(cause), "{error}");
            assert_eq!(stats.events, data.num_events() as u64);
            assert_eq!(stats.events + stats.discarded_events, 5000);
            assert_eq!(finding_kinds(&data), [FindingKind::Unfinished]);
        }
    }
}

#[test]
fn what_a_buffering_writer_never_stored_is_not_counted_as_kept() {
    for strategy in STRATEGIES {
        for writes in 2..8 {
            let memory = MemoryBuffer::new();
            let fill_up = move |call| match call > writes + 2 {
                true => Err(ErrorKind::StorageFull.into()),
                false => Ok(usize::MAX),
            };
            let writer = io::BufWriter::with_capacity(1 << 20, scripted(&memory, fill_up));
            let profiler = builder(strategy).page_size(512).write_to(writer).unwrap();
            (0..500).for_each(|_| drop(profiler.scope("a")));
            let (stats, file) = (profiler.finish().unwrap_err().stats(), memory.to_vec());
            assert_eq!(
                [stats.events, stats.bytes],
                [open(&file).num_events() as u64, file.len() as u64]
            );
            assert_eq!(stats.events + stats.discarded_events, 500);
        }
    }
}

#[test]
fn headers_that_cannot_be_written_fail_the_constructor() {
    for strategy in STRATEGIES {
        let full = scripted(&MemoryBuffer::new(), |_| Err(io::Error::other("disk full")));
        assert!(builder(strategy).write_to(full).unwrap_err().to_string().contains("disk full"));
    }
}

#[test]
fn values_out_of_range_are_corrected_and_counted() {
    let file = record(Profiler::builder(), |profiler| {
        let name = profiler.alloc_string("name");
        for id in [100_000_001, 100_000_020, u64::MAX] {
            let id = StringId::new_virtual(id);
            profiler.map_virtual_to_concrete_string(id, name);
            drop(profiler.start_recording_interval_event(name, EventId::from_virtual(id), 1));
        }
        let composed =
            profiler.alloc_string(&[StringComponent::Ref(StringId::new_virtual(u32::MAX))]);
        profiler.record_instant_event(name, EventId::from_label(composed), 1);
        profiler.bulk_map_virtual_to_single_concrete_string([name].into_iter(), name);
        profiler.record_integer_event(name, EventId::from_label(name), 1, u64::MAX);

        let stats = profiler.finish().unwrap();
        assert_eq!(
            [stats.unnamed_events, stats.skipped_mappings, stats.saturated_values],
            [3, 4, 1]
        );
    });
    let data = open(&file);
    assert_eq!(labels(&data), ["<unknown>", "<unknown>", "<unknown>", "<unknown>", "name"]);
    assert_eq!(data.iter_full().next_back().unwrap().integer(), Some(MAX_SINGLE_VALUE));
    assert_same_events_as_upstream(&file);
}

#[test]
fn an_interval_from_another_profiler_is_clamped() {
    let older = Profiler::builder().write_to(io::sink()).unwrap();
    thread::sleep(std::time::Duration::from_millis(300));
    let from_the_future =
        older.start_recording_interval_event_detached(StringId::INVALID, EventId::INVALID, 1);
    let file = record(Profiler::builder(), |younger| {
        younger.finish_recording_interval_event(from_the_future);
        assert_eq!(younger.finish().unwrap().clamped_intervals, 1);
    });
    assert_eq!(open(&file).event(0).unwrap().duration(), Some(0));
}

struct Custom<F>(usize, F);

impl<F: Fn(&mut [u8])> SerializableString for Custom<F> {
    fn serialized_size(&self) -> usize {
        self.0
    }

    fn serialize(&self, bytes: &mut [u8]) {
        self.1(bytes);
    }
}

fn scribble_and_panic(bytes: &mut [u8]) {
    bytes.fill(0xFE);
    panic!("a bug in the caller");
}

#[test]
fn a_panic_in_the_callers_code_leaves_the_streams_whole() {
    let lens = [10, 1000, 1 << 20];
    for strategy in STRATEGIES {
        let file = record(builder(strategy), |profiler| {
            drop(profiler.scope("before"));
            for len in lens {
                assert!(
                    catch_unwind(AssertUnwindSafe(
                        || profiler.alloc_string(&Custom(len, scribble_and_panic))
                    ))
                    .is_err()
                );
            }
            drop(profiler.scope("after"));
        });
        assert_eq!(labels(&open(&file)), ["before", "after"]);
    }

    let sink = SerializationSinkBuilder::new_in_memory().new_sink(PageTag::Events);
    sink.write_bytes_atomic(b"a");
    for len in lens {
        assert!(
            catch_unwind(AssertUnwindSafe(|| sink.write_atomic(len, scribble_and_panic))).is_err()
        );
    }
    assert_eq!(sink.write_bytes_atomic(b"b").0, 1);
    assert_eq!(sink.into_bytes(), b"ab");
}

#[test]
fn serialize_may_call_the_profiler() {
    let file = record(Profiler::builder().page_size(256), |profiler| {
        let id = profiler.alloc_string(&Custom(2, |bytes: &mut [u8]| {
            (0..20).for_each(|_| drop(profiler.scope("serializing")));
            bytes.copy_from_slice(b"x\xFF");
        }));
        profiler.record_instant_event(id, EventId::from_label(id), measureme::current_thread_id());
    });
    assert_eq!(labels(&open(&file))[20], "x");
}

#[test]
fn a_drop_while_unwinding_or_in_thread_teardown_finishes_the_profile() {
    struct RecordsOnDrop(Profiler);
    impl Drop for RecordsOnDrop {
        fn drop(&mut self) {
            (0..500).for_each(|_| drop(self.0.scope("last")));
        }
    }
    thread_local! {
        static HELD: RefCell<Option<RecordsOnDrop>> = const { RefCell::new(None) };
    }

    for strategy in STRATEGIES {
        for unwinds in [false, true] {
            let memory = MemoryBuffer::new();
            let held = RecordsOnDrop(
                builder(strategy).page_size(256).trace_sink(true).write_to(memory.clone()).unwrap(),
            );
            let ended = thread::spawn(move || {
                assert!(!unwinds, "unwinding on purpose");
                HELD.set(Some(held));
            });
            assert_eq!(ended.join().is_err(), unwinds);
            let data = open(&memory.to_vec());
            assert_eq!(data.findings(), []);
            assert_eq!(labels(&data).iter().filter(|label| *label == "last").count(), 500);
        }
    }
}
