//! The cached state of each call site of a span or an event.

use measureme::{Profiler, StringId, current_thread_id};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use tracing_core::Metadata;

const REMEMBERED: usize = 128;

#[derive(Clone, Copy)]
pub(crate) struct SiteNames {
    pub(crate) kind: StringId,
    pub(crate) label: StringId,
}

#[derive(Clone, Copy)]
struct Remembered {
    /// The profiler's serial number, which changes in a forked child.
    profiler: usize,
    address: usize,
    names: SiteNames,
}

thread_local! {
    /// The names of recent sites. This avoids the profiler's label cache, which takes a lock and
    /// hashes each text.
    static RECENT: [Cell<Option<Remembered>>; REMEMBERED] =
        const { [const { Cell::new(None) }; REMEMBERED] };
}

impl SiteNames {
    /// Returns false if a ring has let one of the strings expire.
    #[inline]
    pub(crate) fn exist_in(self, profiler: &Profiler) -> bool {
        !profiler.may_lack_strings()
            || (profiler.has_string(self.kind) && profiler.has_string(self.label))
    }

    #[inline]
    pub(crate) fn of(site: &'static Metadata<'static>, profiler: &Profiler) -> Self {
        let (serial, address) = (profiler.serial(), std::ptr::from_ref(site).addr());
        RECENT.with(|recent| {
            let place = &recent[address / size_of::<Metadata<'_>>() % REMEMBERED];
            if let Some(known) = place.get().filter(|it| {
                it.address == address && it.profiler == serial && it.names.exist_in(profiler)
            }) {
                return known.names;
            }
            let (target, thread_id) = (site.target(), current_thread_id());
            let kind = profiler.constant_label(target, thread_id);
            let label = profiler.qualified_label(target, site.name(), thread_id);
            let names = Self { kind, label };
            place.set(Some(Remembered { profiler: serial, address, names }));
            names
        })
    }
}

/// Whether a site's spans have been async so far.
///
/// After its first poll, a future that hangs looks like a span that is about to close. So the start
/// of an async span is recorded at the first exit, and withdrawn if the span closes without being
/// entered again. A site whose spans have only ever done that skips those two events.
#[derive(Clone, Copy)]
pub(crate) struct SiteUsage {
    /// The address of a site that has this slot, with [`Self::ASYNC`] if it had an async span.
    slot: &'static AtomicUsize,
    address: usize,
}

impl SiteUsage {
    const ASYNC: usize = 1;

    #[inline]
    pub(crate) fn of(site: &'static Metadata<'static>) -> Self {
        const SLOTS: usize = 4093;
        static USAGES: [AtomicUsize; SLOTS] = [const { AtomicUsize::new(0) }; SLOTS];
        let address = std::ptr::from_ref(site).addr();
        Self { slot: &USAGES[address % SLOTS], address }
    }

    #[inline]
    pub(crate) fn is_always_sync(self) -> bool {
        self.slot.load(Relaxed) == self.address
    }

    pub(crate) fn note_sync(self) {
        // An async site keeps its slot. A site without one only records more.
        let is_free = |known: usize| known & Self::ASYNC == 0;
        let _ = self.slot.fetch_update(Relaxed, Relaxed, |it| is_free(it).then_some(self.address));
    }

    pub(crate) fn note_async(self) {
        if self.slot.load(Relaxed) & Self::ASYNC == 0 {
            self.slot.store(self.address | Self::ASYNC, Relaxed);
        }
    }
}
