//! A library that the host can unload. Windows tells it of the exit only once the other threads are gone.
#![allow(unsafe_code)]

use measureme::Profiler;
use std::cell::OnceCell;

thread_local! {
    static OWNED: OnceCell<Profiler> = const { OnceCell::new() };
}

fn record() -> Profiler {
    let profiler = Profiler::new("run").unwrap();
    (0..5000).for_each(|_| drop(profiler.scope("early")));
    profiler
}

#[unsafe(no_mangle)]
extern "C" fn record_and_drop() {
    drop(record());
}

#[unsafe(no_mangle)]
extern "C" fn record_and_leak() {
    std::mem::forget(record());
}

#[cfg(unix)]
#[unsafe(no_mangle)]
extern "C" fn record_and_finish_at_exit() {
    static PROFILER: std::sync::OnceLock<Profiler> = std::sync::OnceLock::new();
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    extern "C" fn finish() {
        PROFILER.wait().finish().unwrap();
    }
    PROFILER.get_or_init(record);
    atexit(finish);
}

/// The first scope comes while the loader is already unloading the library.
#[cfg(target_os = "linux")]
#[unsafe(no_mangle)]
extern "C" fn record_in_the_destructor() {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    static IS_WANTED: AtomicBool = AtomicBool::new(false);
    extern "C" fn destructor() {
        if IS_WANTED.load(Relaxed) {
            record_and_leak();
        }
    }
    #[unsafe(link_section = ".fini_array")]
    #[used]
    static DESTRUCTOR: extern "C" fn() = destructor;
    IS_WANTED.store(true, Relaxed);
}

#[unsafe(no_mangle)]
extern "C" fn record_in_a_thread_local() {
    OWNED.with(|owned| owned.set(record()).unwrap());
}
