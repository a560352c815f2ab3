//! Our recorder and upstream's behind one interface, generated from the same source text.

use measureme::{SinkOptions, Strategy};
use std::fs::File;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contender {
    Upstream,
    Ours(Strategy),
}

impl Contender {
    pub const ALL: [Self; 4] = [
        Self::Upstream,
        Self::Ours(Strategy::Blocking),
        Self::Ours(Strategy::Background),
        Self::Ours(Strategy::Mapped),
    ];

    pub fn name(self) -> String {
        match self {
            Self::Upstream => "upstream".to_owned(),
            Self::Ours(strategy) => strategy.to_string(),
        }
    }
}

/// Ids cross the interface as their numbers.
pub trait Recorder: Sync {
    type Timing;
    fn string(&self, text: &str) -> u64;
    fn interval(&self, kind: u64, id: u64, thread_id: u32);
    fn start(&self, kind: u64, id: u64, thread_id: u32) -> Self::Timing;
    fn end(&self, timing: Self::Timing);
    fn instant(&self, kind: u64, id: u64, thread_id: u32);
    fn integer(&self, kind: u64, id: u64, thread_id: u32, value: u64);
    fn map_all(&self, virtual_ids: &[u32], concrete: u64);
}

pub trait Sink: Sync {
    fn write_slice(&self, bytes: &[u8]);
    fn write_in_closure(&self, bytes: &[u8]);
}

macro_rules! adapt {
    ($krate:ident) => {
        const _: () = {
            use $krate::{DetachedTiming, EventId, Profiler, SerializationSink, StringId};

            impl Recorder for Profiler {
                type Timing = DetachedTiming;

                #[inline]
                fn string(&self, text: &str) -> u64 {
                    self.alloc_string(text).as_u64()
                }
                #[inline]
                fn interval(&self, kind: u64, id: u64, thread_id: u32) {
                    drop(self.start_recording_interval_event(
                        StringId::new(kind),
                        EventId::from_u64(id),
                        thread_id,
                    ));
                }
                #[inline]
                fn start(&self, kind: u64, id: u64, thread_id: u32) -> DetachedTiming {
                    self.start_recording_interval_event_detached(
                        StringId::new(kind),
                        EventId::from_u64(id),
                        thread_id,
                    )
                }
                #[inline]
                fn end(&self, timing: DetachedTiming) {
                    self.finish_recording_interval_event(timing);
                }
                #[inline]
                fn instant(&self, kind: u64, id: u64, thread_id: u32) {
                    self.record_instant_event(
                        StringId::new(kind),
                        EventId::from_u64(id),
                        thread_id,
                    );
                }
                #[inline]
                fn integer(&self, kind: u64, id: u64, thread_id: u32, value: u64) {
                    self.record_integer_event(
                        StringId::new(kind),
                        EventId::from_u64(id),
                        thread_id,
                        value,
                    );
                }
                fn map_all(&self, virtual_ids: &[u32], concrete: u64) {
                    let ids = virtual_ids.iter().map(|&id| StringId::new_virtual(id));
                    self.bulk_map_virtual_to_single_concrete_string(ids, StringId::new(concrete));
                }
            }

            impl Sink for SerializationSink {
                #[inline]
                fn write_slice(&self, bytes: &[u8]) {
                    self.write_bytes_atomic(bytes);
                }
                #[inline]
                fn write_in_closure(&self, bytes: &[u8]) {
                    self.write_atomic(bytes.len(), |target| target.copy_from_slice(bytes));
                }
            }
        };
    };
}

adapt!(measureme);
adapt!(upstream_measureme);

pub fn our_builder(strategy: Strategy) -> measureme::ProfilerBuilder {
    measureme::Profiler::builder().strategy(strategy)
}

pub fn our_profiler(strategy: Strategy, path: &Path) -> measureme::Profiler {
    our_builder(strategy).create(path).unwrap()
}

pub fn upstream_profiler(path: &Path) -> upstream_measureme::Profiler {
    upstream_measureme::Profiler::new(path).unwrap()
}

pub fn our_sink(strategy: Strategy, path: &Path) -> measureme::SerializationSink {
    let options = SinkOptions::default().strategy(strategy);
    let builder =
        measureme::SerializationSinkBuilder::from_file(File::create(path).unwrap(), options);
    builder.unwrap().new_sink(measureme::PageTag::Events)
}

pub fn upstream_sink(path: &Path) -> upstream_measureme::SerializationSink {
    let builder =
        upstream_measureme::SerializationSinkBuilder::new_from_file(File::create(path).unwrap());
    builder.unwrap().new_sink(upstream_measureme::PageTag::Events)
}
