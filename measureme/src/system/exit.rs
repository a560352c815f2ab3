//! The C library's exit handlers.
#![allow(unsafe_code)]

/// Has `handler` run when `main` returns or the process calls `exit`. Returns whether it will.
#[cfg(any(unix, windows))]
pub(crate) fn run_at_exit(handler: extern "C" fn()) -> bool {
    // SAFETY: the handler is a safe function, and the C library runs it before it unloads its code.
    unsafe { libc::atexit(handler) == 0 }
}

#[cfg(not(any(unix, windows)))]
pub(crate) fn run_at_exit(_handler: extern "C" fn()) -> bool {
    false
}
