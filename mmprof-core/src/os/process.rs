//! Whether this library may act for the whole process.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_TAKEN_OVER: AtomicBool = AtomicBool::new(false);

/// Declares that the process runs one command and ends. Only then does the library handle signals,
/// [map](super::mapping) profiles by default, and [limit](super::access) who may read what it
/// writes.
pub fn take_over_process() {
    IS_TAKEN_OVER.store(true, Relaxed);
}

pub(super) fn is_taken_over() -> bool {
    IS_TAKEN_OVER.load(Relaxed)
}
