//! Programs that fork, exit or lose a thread while the process-wide profiler records.
#![allow(unsafe_code)]

use fork::Fork;
use measureme::{EventId, StringId};
use std::ffi::c_void;
use tracing_subscriber::prelude::*;

fn step(arg: &str) {
    measureme::scope!("step", arg);
    tracing::info_span!("traced", arg).in_scope(|| ());
}

fn start_tracing() {
    let layer = measureme::global().map(tracing_measureme::MeasuremeLayer::new);
    tracing_subscriber::registry().with(layer).init();
}

/// Uses in a child and a grandchild everything that it has used or kept in the parent.
pub fn fork_twice() {
    start_tracing();
    let held = measureme::global().unwrap();
    let kept: StringId = held.alloc_string("kept");
    let service = tracing::info_span!("service", port = 80);
    let work = |who: &str| {
        step(who);
        held.mark("held");
        held.record_instant_event(kept, EventId::from_label(kept), 1);
        service.in_scope(|| ());
    };
    work("parent");
    measureme::scope!("across");
    let _entered = tracing::info_span!("entered across").entered();
    for who in ["child", "grandchild"] {
        if let Fork::Parent(child) = fork::fork().unwrap() {
            return fork::waitpid(child).unwrap();
        }
        std::env::set_current_dir("/").unwrap();
        work(who);
    }
}

/// The parent ends as it does in the C library's `daemon`.
pub fn leave_at_once_after_a_fork() {
    step("parent");
    if let Fork::Parent(_) = fork::fork().unwrap() {
        // SAFETY: it only ends the process.
        unsafe { libc::_exit(0) };
    }
}

pub fn exit_inside_spans() {
    start_tracing();
    let _outer = tracing::info_span!("outer", file = "main.js").entered();
    let _inner = tracing::info_span!("inner").entered();
    std::process::exit(0);
}

/// The thread's first scope comes from a C destructor, after all of `std`'s have run.
pub fn record_in_the_last_destructor() {
    static mut KEY: libc::pthread_key_t = 0;
    extern "C" fn destructor(round: *mut c_void) {
        if round.addr() < 3 {
            // SAFETY: the key is set, and a new value only makes the destructor run again.
            unsafe { libc::pthread_setspecific(KEY, round.wrapping_byte_add(1)) };
        } else {
            measureme::scope!("last");
        }
    }
    std::panic::set_hook(Box::new(|_| std::process::abort()));
    // SAFETY: only this thread uses the key, whose value is never read as a pointer.
    let set_destructor = || unsafe {
        libc::pthread_key_create(&raw mut KEY, Some(destructor));
        libc::pthread_setspecific(KEY, std::ptr::without_provenance(1));
    };
    std::thread::Builder::new()
        .name("ending".into())
        .spawn(set_destructor)
        .unwrap()
        .join()
        .unwrap();
}
