//! Windows tells a DLL of the exit only once the other threads are gone.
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

#[unsafe(no_mangle)]
extern "C" fn record_in_a_thread_local() {
    OWNED.with(|owned| owned.set(record()).unwrap());
}
