//! The stored names of each place that makes spans or events.

use measureme::{Profiler, StringId, current_thread_id};
use std::cell::Cell;
use tracing_core::Metadata;

const REMEMBERED: usize = 128;

#[derive(Clone, Copy)]
pub(crate) struct SiteNames {
    pub(crate) kind: StringId,
    pub(crate) label: StringId,
}

#[derive(Clone, Copy)]
struct Remembered {
    /// Its serial number, which changes in a forked child.
    profiler: usize,
    address: usize,
    names: SiteNames,
}

thread_local! {
    /// Spares the profiler's own cache, which takes a lock and hashes each text.
    static RECENT: [Cell<Option<Remembered>>; REMEMBERED] =
        const { [const { Cell::new(None) }; REMEMBERED] };
}

impl SiteNames {
    #[inline]
    pub(crate) fn of(site: &'static Metadata<'static>, profiler: &Profiler) -> Self {
        let (serial, address) = (profiler.serial(), std::ptr::from_ref(site).addr());
        RECENT.with(|recent| {
            let place = &recent[address / size_of::<Metadata<'_>>() % REMEMBERED];
            if let Some(known) =
                place.get().filter(|it| it.address == address && it.profiler == serial)
            {
                return known.names;
            }
            let stored = |text| profiler.constant_label(text, current_thread_id());
            let names = Self { kind: stored(site.target()), label: stored(site.name()) };
            place.set(Some(Remembered { profiler: serial, address, names }));
            names
        })
    }
}
