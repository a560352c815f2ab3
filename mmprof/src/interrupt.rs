//! Ctrl-C reaches a child too. Waiting for it leaves time to clean up, and to report what there is.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static HAS_COME: AtomicBool = AtomicBool::new(false);

/// From now on, Ctrl-C does not end this process.
pub fn outlive() {
    let _ = ctrlc::set_handler(|| HAS_COME.store(true, Relaxed));
}

pub fn has_come() -> bool {
    HAS_COME.load(Relaxed)
}
