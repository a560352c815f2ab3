//! The work that is timed: to a real file, from creation to drop, with the file checked after.

use crate::recorder::{
    Contender, Recorder, Sink, our_builder, our_sink, upstream_profiler, upstream_sink,
};
use crate::replay::Replay;
use analyzeme::ProfilingData;
use measureme::Strategy;
use measureme::counters::Clock;
use std::hint::black_box;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fmt, fs, thread};

pub const THREAD_COUNTS: [usize; 3] = [1, 2, 8];
pub const WRITE_SIZES: [usize; 7] = [16, 256, 4 << 10, 64 << 10, 256 << 10, 1 << 20, 8 << 20];

const STRING: &str = "core::ptr::drop_in_place<alloc::vec::Vec<u8>>";

#[derive(Clone, Copy)]
pub enum Work<'a> {
    Intervals,
    /// On the operating system's clock, which upstream always uses.
    OsClockIntervals,
    Instants,
    Integers,
    IntegersOfSevenKinds,
    IntegersOfNewKinds,
    Strings,
    SliceWrites(usize),
    ClosureWrites(usize),
    Replay {
        replay: &'a Replay,
        steps_between_calls: u32,
    },
}

impl fmt::Display for Work<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |bytes: usize| match bytes {
            ..1024 => format!("{bytes} B"),
            1024..0x10_0000 => format!("{} KiB", bytes >> 10),
            _ => format!("{} MiB", bytes >> 20),
        };
        match *self {
            Self::Intervals => f.write_str("interval events"),
            Self::OsClockIntervals => f.write_str("interval events on the OS's clock"),
            Self::IntegersOfSevenKinds => f.write_str("integer events of 7 kinds in turn"),
            Self::IntegersOfNewKinds => f.write_str("integer events, each of a new kind"),
            Self::Instants => f.write_str("instant events"),
            Self::Integers => f.write_str("integer events"),
            Self::Strings => f.write_str("string allocation"),
            Self::SliceWrites(bytes) => write!(f, "write_bytes_atomic {}", size(bytes)),
            Self::ClosureWrites(bytes) => write!(f, "write_atomic {}", size(bytes)),
            Self::Replay { steps_between_calls: 0, .. } => f.write_str("replay of rustc"),
            Self::Replay { .. } => f.write_str("replay of rustc with work"),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Workload<'a> {
    pub work: Work<'a>,
    pub threads: usize,
    /// Over all threads.
    pub calls: usize,
}

impl<'a> Workload<'a> {
    pub fn new(work: Work<'a>, threads: usize) -> Self {
        let calls = match work {
            Work::SliceWrites(size) | Work::ClosureWrites(size) => {
                crate::scaled(((64 << 20) / size).min(1 << 20)).max(threads)
            }
            Work::Replay { replay, .. } => replay.events,
            _ => crate::scaled(1 << 20),
        };
        Self { work, threads, calls }
    }

    /// Upstream, then our sinks. Raw writes have no path, and so no mapped sink.
    pub fn contenders(self) -> Vec<Contender> {
        let is_raw = matches!(self.work, Work::SliceWrites(_) | Work::ClosureWrites(_));
        let takes_part =
            |contender: &Contender| !(is_raw && *contender == Contender::Ours(Strategy::Mapped));
        Contender::ALL.into_iter().filter(takes_part).collect()
    }

    pub fn time(self, contender: Contender, directory: &Path) -> Duration {
        let path = directory.join("bench.mm_profdata");
        let payload: Vec<u8> = match self.work {
            Work::SliceWrites(size) | Work::ClosureWrites(size) => {
                (0..size).map(|i| i as u8).collect()
            }
            _ => Vec::new(),
        };
        let clock = if let Work::OsClockIntervals = self.work { Clock::Os } else { Clock::Auto };
        let start = Instant::now();
        match (contender, payload.is_empty()) {
            (Contender::Upstream, true) => self.record(&upstream_profiler(&path)),
            (Contender::Ours(strategy), true) => {
                self.record(&our_builder(strategy).clock(clock).create(&path).unwrap())
            }
            (Contender::Upstream, false) => self.write(&upstream_sink(&path), &payload),
            (Contender::Ours(strategy), false) => self.write(&our_sink(strategy, &path), &payload),
        }
        let elapsed = start.elapsed();
        self.check(&path, &payload);
        fs::remove_file(path).unwrap();
        elapsed
    }

    fn repeat(self, call: impl Fn(u32) + Sync) {
        self.repeat_numbered(|thread_id, _| call(thread_id));
    }

    fn repeat_numbered(self, call: impl Fn(u32, usize) + Sync) {
        let run =
            |thread_id| (0..self.calls / self.threads).for_each(|number| call(thread_id, number));
        thread::scope(|scope| {
            for thread_id in 2..=self.threads as u32 {
                scope.spawn(move || run(thread_id));
            }
            run(1);
        });
    }

    fn record(self, recorder: &impl Recorder) {
        let (kind, id) = (recorder.string("Query"), recorder.string("typeck"));
        match self.work {
            Work::Intervals | Work::OsClockIntervals => {
                self.repeat(|thread| recorder.interval(kind, black_box(id), thread))
            }
            Work::Instants => self.repeat(|thread| recorder.instant(kind, black_box(id), thread)),
            Work::Integers => {
                self.repeat(|thread| recorder.integer(kind, id, thread, black_box(7)))
            }
            Work::IntegersOfSevenKinds => {
                let kinds = ["a", "b", "c", "d", "e", "f", "g"].map(|kind| recorder.string(kind));
                self.repeat_numbered(|thread, call| {
                    recorder.integer(kinds[call % 7], id, thread, black_box(7))
                })
            }
            // Virtual ids, so that storing a string for each kind does not hide the event's cost.
            Work::IntegersOfNewKinds => self.repeat_numbered(|thread, call| {
                recorder.integer(call as u64, id, thread, black_box(7))
            }),
            Work::Replay { replay, steps_between_calls } => {
                replay.run(recorder, steps_between_calls)
            }
            _ => self.repeat(|_| {
                black_box(recorder.string(black_box(STRING)));
            }),
        }
    }

    fn write(self, sink: &impl Sink, payload: &[u8]) {
        match self.work {
            Work::SliceWrites(_) => self.repeat(|_| sink.write_slice(black_box(payload))),
            _ => self.repeat(|_| sink.write_in_closure(black_box(payload))),
        }
    }

    fn check(self, path: &Path, payload: &[u8]) {
        if !payload.is_empty() {
            let stream =
                &measureme::split_streams(&fs::read(path).unwrap())[&measureme::PageTag::Events];
            assert_eq!(stream.len(), self.calls * payload.len());
            return assert!(stream.chunks(payload.len()).all(|write| write == payload));
        }
        let data = ProfilingData::new(path).unwrap();
        match self.work {
            Work::Strings => assert!(
                data.file_info().string_data_bytes as usize > self.calls * (STRING.len() + 1)
            ),
            Work::Replay { replay, .. } => replay.check(&data),
            _ => {
                assert_eq!(data.num_events(), self.calls);
                assert_eq!(data.event(self.calls - 1).unwrap().label(), "typeck");
            }
        }
    }
}
