//! Distinguishes a forked child from the process that created a recorder.
//!
//! A child has copies of its parent's locks, but not the threads that held them. So it must learn
//! that it is a child before it touches one, and without the cost of a system call.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Grows in a child at each fork, while the child still has one thread.
static GENERATION: AtomicU32 = AtomicU32::new(0);

/// The owning process of something: the one in which it was created.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Process {
    id: u32,
    generation: u32,
}

impl Process {
    pub(crate) fn current() -> Self {
        watch_for_forks();
        Self { id: process_id(), generation: generation() }
    }

    #[inline(always)]
    pub(crate) fn generation(self) -> u32 {
        self.generation
    }

    /// Returns true if the caller runs in a forked child of this process. It costs one load.
    #[inline(always)]
    pub(crate) fn has_forked(self) -> bool {
        generation() != self.generation
    }

    /// Like [`Self::has_forked`], but it also sees a child that a raw `clone` made, for which no
    /// fork handler runs. It costs a system call, so call it only before something that waits or
    /// writes.
    pub(crate) fn has_forked_or_cloned(self) -> bool {
        self.has_forked() || process_id() != self.id
    }
}

/// Returns a number that differs from that of every process from which this one was forked.
#[inline(always)]
pub(crate) fn generation() -> u32 {
    GENERATION.load(Relaxed)
}

/// Returns the process id, or 0 on WebAssembly, where `std` would panic.
pub(crate) fn process_id() -> u32 {
    if cfg!(any(unix, windows)) { std::process::id() } else { 0 }
}

/// Registers `handler` to run in the parent at the end of each fork, here and in every descendant.
pub(crate) fn run_after_fork(handler: extern "C" fn()) {
    #[cfg(all(unix, not(target_os = "emscripten")))]
    // SAFETY: the handler is a safe function, and the C library forgets it when it unloads its
    // code.
    unsafe {
        libc::pthread_atfork(None, Some(handler), None);
    }
    let _ = handler;
}

#[cfg(all(unix, not(target_os = "emscripten")))]
fn watch_for_forks() {
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::{Acquire, Release};

    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Relaxed);
        super::own_file::close_inherited();
    }

    // Not a `Once`, which a fork could leave locked. Two threads may both register, which only
    // makes a fork count twice.
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.load(Acquire) {
        // SAFETY: the handler only changes atomics and makes system calls, which is allowed between
        // fork and exec.
        if unsafe { libc::pthread_atfork(None, None, Some(in_child)) } == 0 {
            IS_WATCHING.store(true, Release);
        }
    }
}

#[cfg(not(all(unix, not(target_os = "emscripten"))))]
fn watch_for_forks() {}
