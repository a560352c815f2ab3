//! The names of threads.

use crate::os::thread_name::ThreadName;
use crate::profiler::Profiler;
use crate::sync::current_thread_id;
use std::cell::Cell;

thread_local! {
    /// The serial number of the profiler that last learned this thread's name.
    static KNOWN_TO: Cell<usize> = const { Cell::new(0) };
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
        if profiler.recorder.name_thread(thread_id, name) {
            profiler.named_threads.insert(thread_id, (), &profiler.recorder.queue);
        }
    }

    /// Gives the [current thread](current_thread_id) the name that the operating system has for it,
    /// unless it has one in this profile. Calling it again is almost free.
    ///
    /// `std` passes its names on to the system, but Linux keeps only their first 15 bytes.
    #[inline]
    pub fn name_current_thread(&self) {
        self.current().name_thread_once();
    }

    #[inline(always)]
    fn name_thread_once(&self) {
        if KNOWN_TO.get() != self.serial {
            self.name_thread_from_os();
        }
    }

    #[cold]
    fn name_thread_from_os(&self) {
        KNOWN_TO.set(self.serial);
        let thread_id = current_thread_id();
        if self.named_threads.get(&thread_id, &self.recorder.queue).is_none() {
            match ThreadName::current().as_str() {
                "" => {}
                name => self.name_thread(thread_id, name),
            }
        }
    }

    /// Returns the id under which the one-line calls record.
    #[inline(always)]
    pub(super) fn own_thread(&self) -> u32 {
        if self.names_threads {
            self.name_thread_once();
        }
        current_thread_id()
    }
}
