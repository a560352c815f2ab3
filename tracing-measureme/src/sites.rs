//! The stored names of each place that makes spans or events.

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
    layer: usize,
    address: usize,
    names: SiteNames,
}

thread_local! {
    /// Spares the profiler's own cache, which takes a lock and hashes each text.
    static RECENT: [Cell<Option<Remembered>>; REMEMBERED] =
        const { [const { Cell::new(None) }; REMEMBERED] };
}

/// It holds the serial number of its layer.
pub(crate) struct Sites(usize);

impl Sites {
    pub(crate) fn new() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self(NEXT.fetch_add(1, Relaxed))
    }

    #[inline]
    pub(crate) fn names(&self, site: &'static Metadata<'static>, profiler: &Profiler) -> SiteNames {
        let (layer, address) = (self.0, std::ptr::from_ref(site).addr());
        RECENT.with(|recent| {
            let place = &recent[address / size_of::<Metadata<'_>>() % REMEMBERED];
            if let Some(known) = place.get().filter(|it| it.address == address && it.layer == layer)
            {
                return known.names;
            }
            let stored = |text| profiler.constant_label(text, current_thread_id());
            let names = SiteNames { kind: stored(site.target()), label: stored(site.name()) };
            place.set(Some(Remembered { layer, address, names }));
            names
        })
    }
}
