//! The numbers and names of threads.

use super::Profiler;
use super::cache::Cache;
use crate::format::ids::StringId;
use crate::format::index::IndexEntry;
use crate::system::thread_name::ThreadName;
use std::cell::Cell;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

thread_local! {
    static ID: Cell<u32> = const { Cell::new(0) };
    /// The serial number of the profiler that last learned this thread's name.
    static KNOWN_TO: Cell<usize> = const { Cell::new(0) };
}

/// A number for the calling thread, counted from 1 in the order in which threads first ask.
///
/// [`Profiler::scope`] uses it. Pass it to the other methods to mix them with scopes.
#[inline]
pub fn current_thread_id() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(1);
    if ID.get() == 0 {
        ID.set(NEXT.fetch_add(1, Relaxed));
    }
    ID.get()
}

#[derive(Default)]
pub(super) struct ThreadNames {
    /// An address would not do: a later profiler may get the same.
    pub(super) serial: usize,
    is_automatic: bool,
    named: Cache<u32, ()>,
}

impl ThreadNames {
    pub(super) fn new(is_automatic: bool) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        Self { serial: NEXT.fetch_add(1, Relaxed), is_automatic, named: Cache::default() }
    }
}

impl Profiler {
    /// Gives a thread id a name, which timelines and summaries show. The last name wins.
    ///
    /// ```
    /// # let profiler = measureme::Profiler::builder().write_to(std::io::sink())?;
    /// profiler.name_thread(measureme::current_thread_id(), "renderer");
    /// # Ok::<(), measureme::CreateError>(())
    /// ```
    pub fn name_thread(&self, thread_id: u32, name: &str) {
        let profiler = self.current();
        let id = profiler.store_string(name);
        if id != StringId::INVALID {
            let mark = IndexEntry::thread_name_mark(thread_id, id.to_addr());
            profiler.recorder.with_strings(|strings, trace| strings.add_mark(mark, trace));
            profiler.thread_names.named.insert(thread_id, (), &profiler.recorder.pipeline);
        }
    }

    /// Gives the [current thread](current_thread_id) the name that the operating system has for
    /// it, unless it has one in this profile. Calling it again costs next to nothing.
    ///
    /// `std` passes its names on to the system, but Linux keeps only their first 15 bytes.
    #[inline]
    pub fn name_current_thread(&self) {
        self.current().name_thread_once();
    }

    #[inline(always)]
    fn name_thread_once(&self) {
        if KNOWN_TO.get() != self.thread_names.serial {
            self.ask_for_name();
        }
    }

    #[cold]
    fn ask_for_name(&self) {
        KNOWN_TO.set(self.thread_names.serial);
        let thread_id = current_thread_id();
        if self.thread_names.named.get(&thread_id, &self.recorder.pipeline).is_none() {
            match ThreadName::current().as_str() {
                "" => {}
                name => self.name_thread(thread_id, name),
            }
        }
    }

    /// The id under which the one-line calls record.
    #[inline(always)]
    pub(super) fn own_thread(&self) -> u32 {
        if self.thread_names.is_automatic {
            self.name_thread_once();
        }
        current_thread_id()
    }
}
