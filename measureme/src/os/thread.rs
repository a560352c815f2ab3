//! The recorder's own threads.
//!
//! On Unix these are not `std`'s. A thread of `std`'s takes a process-wide lock while it starts,
//! which hangs a child that the host forks at that moment. It also takes the loader's lock, which
//! `dlclose` holds while it runs the exit handler, and it aborts if it gets no signal stack.
#![allow(unsafe_code)]

#[cfg_attr(measureme_loom, allow(unused_imports))]
pub(crate) use platform::Thread;

#[cfg(unix)]
mod platform {
    use crate::os::signals::with_all_blocked;
    use crate::os::thread_name;
    use std::ffi::{CStr, c_void};
    use std::mem::MaybeUninit;
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::{io, ptr};

    /// As large as `std` makes it, since the host's writer runs there.
    const STACK_SIZE: usize = 2 << 20;

    /// A thread with every signal blocked. Dropping this detaches it.
    pub(crate) struct Thread(libc::pthread_t);

    // SAFETY: the value only names a thread, and any other thread may join or detach that.
    unsafe impl Send for Thread {}

    extern "C" fn run<F: FnOnce()>(work: *mut c_void) -> *mut c_void {
        // SAFETY: `create` has made this pointer from a box of `F`, and has given it up.
        let work = unsafe { Box::from_raw(work.cast::<F>()) };
        let _ = catch_unwind(AssertUnwindSafe(work));
        ptr::null_mut()
    }

    impl Thread {
        pub(crate) fn spawn(
            name: &'static CStr,
            work: impl FnOnce() + Send + 'static,
        ) -> io::Result<Self> {
            Self::create(move || {
                thread_name::set(name);
                work();
            })
        }

        fn create<F: FnOnce() + Send + 'static>(work: F) -> io::Result<Self> {
            let work = Box::into_raw(Box::new(work));
            let (mut id, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
            let attributes = attributes.as_mut_ptr();
            // SAFETY: the attributes are used only between their initialisation and their
            // destruction. `run` takes the box, whose contents are `Send` and `'static`.
            let error = with_all_blocked(|| unsafe {
                let mut error = libc::pthread_attr_init(attributes);
                if error == 0 {
                    libc::pthread_attr_setstacksize(attributes, STACK_SIZE);
                    error =
                        libc::pthread_create(id.as_mut_ptr(), attributes, run::<F>, work.cast());
                    libc::pthread_attr_destroy(attributes);
                }
                error
            });
            if error != 0 {
                // SAFETY: no thread has started, so the box is still ours.
                drop(unsafe { Box::from_raw(work) });
                return Err(io::Error::from_raw_os_error(error));
            }
            // SAFETY: `pthread_create` has succeeded, and so has stored the id.
            Ok(Self(unsafe { id.assume_init() }))
        }

        pub(crate) fn join(self) {
            // SAFETY: the thread is neither joined nor detached, since both consume `self`.
            unsafe { libc::pthread_join(self.0, ptr::null_mut()) };
            std::mem::forget(self);
        }
    }

    impl Drop for Thread {
        fn drop(&mut self) {
            // SAFETY: as in `join`.
            unsafe { libc::pthread_detach(self.0) };
        }
    }
}

#[cfg(not(unix))]
mod platform {
    use crate::os::library::keep_code_loaded;
    use std::ffi::CStr;
    use std::time::{Duration, Instant};
    use std::{io, thread};

    /// Dropping this detaches the thread.
    pub(crate) struct Thread(thread::JoinHandle<()>);

    impl Thread {
        pub(crate) fn spawn(
            name: &'static CStr,
            work: impl FnOnce() + Send + 'static,
        ) -> io::Result<Self> {
            keep_code_loaded();
            thread::Builder::new().name(name.to_string_lossy().into()).spawn(work).map(Self)
        }

        /// Waits briefly for the thread's work to finish. On Windows a thread needs the loader's
        /// lock to start and to end, and a caller that is being torn down holds that lock, so a
        /// real join could deadlock.
        pub(crate) fn join(self) {
            let deadline = Instant::now() + Duration::from_millis(100);
            while !self.0.is_finished() && Instant::now() < deadline {
                thread::yield_now();
            }
        }
    }
}
