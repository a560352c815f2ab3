//! Keeps the host's signals from the recorder's threads, and the recorder's from the host.
#![allow(unsafe_code)]

use std::io;

/// Blocks signals on the calling thread until it is dropped.
#[cfg(all(unix, not(any(miri, target_os = "emscripten"))))]
struct Blocked {
    before: libc::sigset_t,
}

#[cfg(all(unix, not(any(miri, target_os = "emscripten"))))]
impl Blocked {
    fn new(signals: &libc::sigset_t) -> Self {
        let mut before = set_of([]);
        // SAFETY: both sets are initialised, and the call keeps neither.
        unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, signals, &mut before) };
        Self { before }
    }
}

#[cfg(all(unix, not(any(miri, target_os = "emscripten"))))]
impl Drop for Blocked {
    fn drop(&mut self) {
        // SAFETY: the set is initialised, and the old mask is not asked for.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.before, std::ptr::null_mut()) };
    }
}

#[cfg(all(unix, not(any(miri, target_os = "emscripten"))))]
fn set_of(signals: impl IntoIterator<Item = libc::c_int>) -> libc::sigset_t {
    // SAFETY: a set is plain data, and the calls write only to it.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        set
    }
}

/// Runs `work` with every signal blocked. A thread that it starts inherits that mask, and so
/// cannot take a signal that the host has blocked in order to wait for it.
#[cfg(unix)]
pub(super) fn with_all_blocked<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(not(any(miri, target_os = "emscripten")))]
    let _blocked = {
        let mut all = set_of([]);
        // SAFETY: the call writes only to the set.
        unsafe { libc::sigfillset(&mut all) };
        Blocked::new(&all)
    };
    work()
}

/// Runs `write` so that a closed pipe or a limit on file size gives an error and no signal, which
/// would end the host.
#[cfg(all(target_os = "linux", not(miri)))]
pub(crate) fn without_write_signals<T>(write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    const SIGNALS: [libc::c_int; 2] = [libc::SIGPIPE, libc::SIGXFSZ];
    let blocked = Blocked::new(&set_of(SIGNALS));
    write().inspect_err(|_| {
        for signal in SIGNALS {
            // SAFETY: the sets are initialised, a zeroed time is no time, and no details are asked
            // for.
            unsafe {
                // One that was blocked already may be pending for the host's own reasons.
                if libc::sigismember(&blocked.before, signal) == 0 {
                    libc::sigtimedwait(
                        &set_of([signal]),
                        std::ptr::null_mut(),
                        &std::mem::zeroed(),
                    );
                }
            }
        }
    })
}

/// Runs `write`. Other systems may send these signals to any thread, so a mask does not help.
#[cfg(not(all(target_os = "linux", not(miri))))]
pub(crate) fn without_write_signals<T>(write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    write()
}
