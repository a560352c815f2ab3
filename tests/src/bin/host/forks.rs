//! Children that inherit a profiler.

use fork::Fork;
use measureme::{EventId, Profiler};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Barrier};
use std::thread;

pub fn fork(how: &str, profiler: Profiler) {
    if how == "while-recording" {
        return fork_while_recording(profiler);
    }
    if how == "and-outlive" {
        let _open = profiler.scope("parent");
        if let Fork::Child = fork::fork().unwrap() {
            println!("ready");
            let _ = std::io::stdin().read_line(&mut String::new());
        }
        std::process::exit(0);
    }
    let timer = profiler.scope("parent");
    let kind = profiler.alloc_string("detached");
    let detached = profiler.start_recording_interval_event_detached(kind, EventId::INVALID, 1);
    let side_file = || std::fs::read("run.mm_profdata.buffers").ok();
    let before = side_file();
    if let Fork::Parent(child) = fork::fork().unwrap() {
        fork::waitpid(child).unwrap();
        return assert!(side_file() == before, "the child has touched the mapping");
    }
    drop(detached);
    if how == "and-record-nothing" {
        std::mem::forget(timer);
    } else {
        drop(timer);
        (0..9).for_each(|_| drop(profiler.scope("child")));
    }
    match how {
        "and-finish" => println!("{}", profiler.finish().unwrap_err()),
        "and-exit" => std::process::exit(0),
        "and-start-again" => {
            let own = Profiler::new("child").unwrap();
            drop(own.scope("child"));
            std::process::exit(0);
        }
        _ => {}
    }
}

/// Forks many times while other threads hold the recorder's locks.
fn fork_while_recording(profiler: Profiler) {
    let profiler = Arc::new(profiler);
    let stop = Arc::new(AtomicBool::new(false));
    static STARTED: Barrier = Barrier::new(3);
    let spawn = |_| {
        // The threads hold weak references, so that a child's drop can be the last.
        let (weak, stop) = (Arc::downgrade(&profiler), Arc::clone(&stop));
        thread::spawn(move || {
            STARTED.wait();
            while !stop.load(Relaxed) {
                let profiler = weak.upgrade().unwrap();
                let kind = profiler.alloc_string("parent");
                profiler.record_instant_event(kind, EventId::from_label(kind), 1);
            }
        })
    };
    let threads = ManuallyDrop::new([0, 1].map(spawn));
    // A thread that is starting holds a lock of `std`'s, which the child's `exit` would wait for.
    // The pause is for the writer thread.
    STARTED.wait();
    thread::sleep(std::time::Duration::from_millis(100));
    for _ in 0..20 {
        match fork::fork().unwrap() {
            Fork::Parent(child) => fork::waitpid(child).unwrap(),
            Fork::Child => {
                let kind = profiler.alloc_string("child");
                for _ in 0..5000 {
                    drop(profiler.start_recording_interval_event(
                        kind,
                        EventId::from_label(kind),
                        1,
                    ));
                }
                profiler.flush().unwrap_err();
                assert_eq!(profiler.finish().unwrap_err().stats().discarded_events, 5000);
                drop(profiler);
                println!("child done");
                std::process::exit(0);
            }
        }
    }
    stop.store(true, Relaxed);
    ManuallyDrop::into_inner(threads).into_iter().for_each(|thread| thread.join().unwrap());
}
