//! The console's Ctrl-C and Ctrl-Break.

use std::sync::Once;

/// The status with which Windows itself ends a process on Ctrl-C.
const STATUS_CONTROL_C_EXIT: i32 = 0xC000_013A_u32 as i32;

pub(super) fn watch_ctrl_c() {
    static ONCE: Once = Once::new();
    // The console has told every descendant too.
    let respond = || super::state::respond(|| (), || std::process::exit(STATUS_CONTROL_C_EXIT));
    ONCE.call_once(|| drop(ctrlc::set_handler(respond)));
}

pub(super) fn watch_all() {
    watch_ctrl_c();
}
