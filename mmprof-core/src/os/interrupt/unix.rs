//! Signals.
#![allow(unsafe_code)]

use libc::{SIGHUP, SIGINT, SIGTERM, c_int};
use signal_hook::iterator::{Handle, Signals};
use signal_hook::low_level::emulate_default_handler;
use std::sync::{LazyLock, Once, OnceLock};

/// The signal thread's handle. If the thread cannot start, signals keep their default effect.
static WATCHER: LazyLock<Option<Handle>> = LazyLock::new(|| {
    let mut signals = Signals::new(std::iter::empty::<c_int>()).ok()?;
    let handle = signals.handle();
    let watch = move || {
        for signal in signals.forever() {
            super::state::respond(
                || super::descendants::stop(signal),
                || drop(emulate_default_handler(signal)),
            );
        }
    };
    std::thread::Builder::new().spawn(watch).ok().map(|_| handle)
});

fn watch(signal: c_int) {
    if let Some(watcher) = &*WATCHER {
        let _ = watcher.add_signal(signal);
    }
}

pub(super) fn watch_ctrl_c() {
    watch(SIGINT);
}

/// Watches the termination signals, except those that are ignored, as under `nohup`.
pub(super) fn watch_all() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            if !is_ignored(signal) {
                watch(signal);
            }
        }
    });
}

/// Turns a failed read of a mapped file into an error message from `explain`, and status 1.
pub fn end_on_bus_error(explain: fn() -> String) {
    static EXPLAIN: OnceLock<fn() -> String> = OnceLock::new();

    extern "C" fn handle(_signal: c_int) {
        let message = EXPLAIN.get().map(|explain| explain()).unwrap_or_default();
        super::state::end(|| {
            let line = format!("error: {message}\n");
            // SAFETY: the bytes are valid for their length. The thread that faulted may be in the
            // middle of printing, so this bypasses the locks and buffers of `std`.
            unsafe {
                libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len());
                libc::_exit(1);
            }
        });
    }

    if EXPLAIN.set(explain).is_ok() {
        // SAFETY: the signal comes at an instruction that reads a profile. That is never inside the
        // allocator or under the locks that the handler takes, and the handler does not return.
        unsafe { libc::signal(libc::SIGBUS, handle as extern "C" fn(c_int) as libc::sighandler_t) };
    }
}

fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &raw mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
