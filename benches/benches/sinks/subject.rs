//! What is measured: our strategies, their rivals and the two limits, each timing empty scopes.

use benches::recorder::{Contender, Recorder, our_profiler, upstream_profiler};
use measureme::Strategy;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::hint::black_box;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The events in one of puffin's frames, or under one of fastrace's root spans.
const BATCH: usize = 1000;
const EVENT_SIZE: usize = size_of::<measureme::RawEvent>();
const PAGE_SIZE: usize = measureme::SinkOptions::MAX_PAGE_SIZE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    Blocking,
    Background,
    Mapped,
    Upstream,
    Fastrace,
    Puffin,
    ClockLimit,
    CopyLimit,
}

/// Calls `event` as often as the run needs, and `close` once.
pub trait Driver {
    fn drive<S>(&mut self, state: S, event: impl FnMut(&mut S, usize), close: impl FnOnce(S));
}

static COLLECTED: AtomicUsize = AtomicUsize::new(0);

struct CountingReporter;

impl fastrace::collector::Reporter for CountingReporter {
    fn report(&mut self, spans: Vec<fastrace::collector::SpanRecord>) {
        COLLECTED.fetch_add(spans.len(), Relaxed);
    }
}

impl Subject {
    pub const ALL: [Self; 8] = [
        Self::Blocking,
        Self::Background,
        Self::Mapped,
        Self::Upstream,
        Self::Fastrace,
        Self::Puffin,
        Self::ClockLimit,
        Self::CopyLimit,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Blocking => "blocking",
            Self::Background => "background",
            Self::Mapped => "mapped",
            Self::Upstream => "upstream",
            Self::Fastrace => "fastrace (no file)",
            Self::Puffin => "puffin (no file)",
            Self::ClockLimit => "limit: clock (no file)",
            Self::CopyLimit => "limit: kernel copy",
        }
    }

    pub fn contender(self) -> Option<Contender> {
        match self {
            Self::Blocking => Some(Contender::Ours(Strategy::Blocking)),
            Self::Background => Some(Contender::Ours(Strategy::Background)),
            Self::Mapped => Some(Contender::Ours(Strategy::Mapped)),
            Self::Upstream => Some(Contender::Upstream),
            _ => None,
        }
    }

    pub fn writes_to_a_pipe(self) -> bool {
        self.writes_a_file() && self != Self::Mapped
    }

    pub fn writes_a_file(self) -> bool {
        !matches!(self, Self::Fastrace | Self::Puffin | Self::ClockLimit)
    }

    /// Records `events`, a multiple of 1,000. The caller checks a file's contents.
    pub fn run(self, path: &Path, events: usize, clock: &quanta::Clock, driver: &mut impl Driver) {
        match self {
            Self::Blocking => drive_recorder(our_profiler(Strategy::Blocking, path), driver),
            Self::Background => drive_recorder(our_profiler(Strategy::Background, path), driver),
            Self::Mapped => drive_recorder(our_profiler(Strategy::Mapped, path), driver),
            Self::Upstream => drive_recorder(upstream_profiler(path), driver),
            Self::Fastrace => {
                drive_fastrace(driver);
                assert_eq!(COLLECTED.load(Relaxed), events + events / BATCH);
            }
            Self::Puffin => {
                drive_puffin(driver);
                assert_eq!(COLLECTED.load(Relaxed), events);
            }
            Self::ClockLimit => {
                let store = |page: &mut Vec<[u64; 4]>, index: usize| {
                    page[index % (PAGE_SIZE / EVENT_SIZE)] = [1, 2, clock.raw(), clock.raw()];
                };
                driver.drive(vec![[0; 4]; PAGE_SIZE / EVENT_SIZE], store, |page| {
                    drop(black_box(page))
                });
            }
            Self::CopyLimit => {
                let page = vec![1; PAGE_SIZE];
                let copy = |file: &mut File, index: usize| {
                    if (index * EVENT_SIZE).is_multiple_of(PAGE_SIZE) {
                        file.write_all(&page[..PAGE_SIZE.min((events - index) * EVENT_SIZE)])
                            .unwrap();
                    }
                };
                driver.drive(File::create(path).unwrap(), copy, drop);
            }
        }
    }
}

fn drive_recorder(recorder: impl Recorder, driver: &mut impl Driver) {
    let (kind, id) = (recorder.string("Query"), recorder.string("typeck"));
    driver.drive(recorder, |recorder, _| recorder.interval(kind, black_box(id), 1), drop);
}

fn drive_fastrace(driver: &mut impl Driver) {
    use fastrace::prelude::{LocalSpan, Span, SpanContext};
    fastrace::set_reporter(CountingReporter, fastrace::collector::Config::default());
    let event = |parent: &mut Option<_>, index: usize| {
        if index.is_multiple_of(BATCH) {
            *parent = None;
            let root = Span::root("batch", SpanContext::random());
            *parent = Some((root.set_local_parent(), root));
        }
        drop(LocalSpan::enter_with_local_parent("typeck"));
    };
    driver.drive(None, event, |parent| {
        drop(parent);
        fastrace::flush();
    });
}

fn drive_puffin(driver: &mut impl Driver) {
    puffin::set_scopes_on(true);
    puffin::GlobalProfiler::lock().add_sink(Box::new(|frame| {
        COLLECTED.fetch_add(frame.meta().num_scopes, Relaxed);
    }));
    let event = |(): &mut (), index: usize| {
        if index.is_multiple_of(BATCH) {
            puffin::GlobalProfiler::lock().new_frame();
        }
        puffin::profile_scope!("typeck");
    };
    driver.drive((), event, |()| puffin::GlobalProfiler::lock().new_frame());
}
