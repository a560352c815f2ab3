//! Timing a scope in one line.

use super::shard::{PerShard, shard_of};
use crate::format::ids::SEPARATOR_BYTE;
use crate::lock::Lock;
use crate::rustc::GENERIC_ACTIVITY_EVENT_KIND;
use crate::{EventId, Profiler, StringComponent, StringId, TimingGuard};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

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

/// The labels that scopes have stored. Each shard has its own, so that threads share no lock.
#[derive(Default)]
pub(super) struct LabelCache(PerShard<Lock<Labels>>);

#[derive(Default)]
struct Labels {
    kind: Option<StringId>,
    ids: FxHashMap<&'static str, StringId>,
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
    pub fn scope_with_arg(&self, label: &'static str, arg: &str) -> TimingGuard<'_> {
        use StringComponent::{Ref, Value};
        let thread_id = current_thread_id();
        let ScopeName { kind, label } = self.scope_name(label, thread_id);
        let id = self.alloc_string(&[Ref(label), Value(SEPARATOR_BYTE), Value(arg)]);
        self.start_recording_interval_event(kind, EventId::from_label(id), thread_id)
    }

    fn scope_name(&self, label: &'static str, thread_id: u32) -> ScopeName {
        let Some(mut labels) = self.running.pipeline.lock(&self.labels.0[shard_of(thread_id)])
        else {
            return ScopeName { kind: StringId::INVALID, label: StringId::INVALID };
        };
        ScopeName {
            kind: *labels
                .kind
                .get_or_insert_with(|| self.alloc_string(GENERIC_ACTIVITY_EVENT_KIND)),
            label: *labels.ids.entry(label).or_insert_with(|| self.alloc_string(label)),
        }
    }
}
