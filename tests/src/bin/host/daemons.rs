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
    (0..3).for_each(|_| _ = held.alloc_unkept_string("filler".repeat(100_000).as_str()));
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

/// Closes every descriptor, and opens files of its own that get the same numbers.
pub fn close_every_descriptor() {
    step("before");
    measureme::global().unwrap().flush().unwrap();
    // SAFETY: nothing in this program uses these descriptors but the recorder.
    (3..64).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
    let files = [(); 8].map(|()| {
        let file =
            std::fs::File::options().read(true).write(true).create(true).truncate(true).open("own");
        file.unwrap()
    });
    (0..20_000).for_each(|_| step("after"));
    measureme::global().unwrap().finish().unwrap();
    assert!(files.iter().all(|file| file.metadata().unwrap().len() == 0));
}

/// Forks while other threads use the layer. Each child ends when its only thread returns.
pub fn fork_from_a_thread() {
    start_tracing();
    let shared = tracing::info_span!("shared");
    static STARTED: std::sync::Barrier = std::sync::Barrier::new(2);
    let busy = shared.clone();
    std::thread::spawn(move || {
        STARTED.wait();
        loop {
            busy.in_scope(|| ());
        }
    });
    STARTED.wait();
    extern "C" fn fork_and_return(shared: *mut c_void) -> *mut c_void {
        match fork::fork().unwrap() {
            Fork::Parent(child) => fork::waitpid(child).unwrap(),
            // SAFETY: the span outlives the thread.
            Fork::Child => unsafe { &*shared.cast::<tracing::Span>() }.in_scope(|| step("child")),
        }
        std::ptr::null_mut()
    }
    for _ in 0..20 {
        // SAFETY: the thread is joined before the span is dropped.
        unsafe {
            let (mut thread, span) = (std::mem::zeroed(), (&raw const shared).cast_mut().cast());
            libc::pthread_create(&mut thread, std::ptr::null(), fork_and_return, span);
            libc::pthread_join(thread, std::ptr::null_mut());
        }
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
