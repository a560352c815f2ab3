//! Timing a scope in one line.

use super::cache::Cache;
use super::shard::{PerShard, ShardIndex};
use super::{Profiler, TimingGuard};
use crate::format::ids::{EventId, SEPARATOR_BYTE, StringId};
use crate::rustc::GENERIC_ACTIVITY_EVENT_KIND;
use crate::stringtable::StringComponent;
use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

/// A number for the calling thread, counted from 1 in the order in which threads first ask.
///
/// [`Profiler::scope`] uses it. Pass it to the other methods to mix them with scopes.
#[inline]
pub fn current_thread_id() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    thread_local! {
        static ID: Cell<u32> = const { Cell::new(0) };
    }
    if ID.get() == 0 {
        ID.set(NEXT.fetch_add(1, Relaxed));
    }
    ID.get()
}

/// The strings that scopes have stored.
pub(super) struct ScopeStrings {
    kind: AtomicU64,
    /// Each shard has its own, so that threads share no lock.
    labels: PerShard<Cache<&'static str, StringId>>,
}

impl Default for ScopeStrings {
    fn default() -> Self {
        Self { kind: AtomicU64::new(StringId::INVALID.as_u64()), labels: PerShard::default() }
    }
}

#[derive(Clone, Copy)]
struct ScopeName {
    kind: StringId,
    label: StringId,
}

impl Profiler {
    /// Times the rest of the scope as a `GenericActivity` of the [current thread](current_thread_id).
    ///
    /// ```
    /// # let profiler = measureme::Profiler::builder().write_to(std::io::sink())?;
    /// let _timer = profiler.scope("parse");
    /// # Ok::<(), measureme::CreateError>(())
    /// ```
    #[inline]
    pub fn scope(&self, label: &'static str) -> TimingGuard<'_> {
        let thread_id = current_thread_id();
        let ScopeName { kind, label } = self.scope_name(label, thread_id);
        self.start_recording_interval_event(kind, EventId::from_label(label), thread_id)
    }

    /// As [`scope`](Self::scope), with an argument such as a file name, which is stored each time.
    /// An empty one is left out, because upstream's reader cannot parse it.
    pub fn scope_with_arg(&self, label: &'static str, arg: &str) -> TimingGuard<'_> {
        use StringComponent::{Ref, Value};
        if arg.is_empty() {
            return self.scope(label);
        }
        let thread_id = current_thread_id();
        let ScopeName { kind, label } = self.scope_name(label, thread_id);
        let id = self.alloc_string(&[Ref(label), Value(SEPARATOR_BYTE), Value(arg)]);
        self.start_recording_interval_event(kind, EventId::from_label(id), thread_id)
    }

    /// A string is stored under no lock of the cache, so two threads may both store it.
    fn scope_name(&self, label: &'static str, thread_id: u32) -> ScopeName {
        let mut kind = StringId::new(self.scope_strings.kind.load(Acquire));
        if kind == StringId::INVALID {
            kind = self.alloc_string(GENERIC_ACTIVITY_EVENT_KIND);
            self.scope_strings.kind.store(kind.as_u64(), Release);
        }
        let pipeline = &self.recorder.pipeline;
        let labels = &self.scope_strings.labels[ShardIndex::of(thread_id)];
        let label = labels.get(label, pipeline).unwrap_or_else(|| {
            let id = self.alloc_string(label);
            if id != StringId::INVALID {
                labels.insert(label, id, pipeline);
            }
            id
        });
        ScopeName { kind, label }
    }
}
