//! A program that records and then meets some fate: `host SCENARIO STEM`.

use measureme::Profiler;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

const EARLY_EVENTS: usize = 100;

fn hang() -> ! {
    println!("ready");
    loop {
        thread::park();
    }
}

/// Records a little on a thread that then sleeps for good, and a little on this one.
fn record_early(profiler: &Arc<Profiler>) {
    let (sender, receiver) = std::sync::mpsc::channel();
    let shared = Arc::clone(profiler);
    thread::spawn(move || {
        (0..EARLY_EVENTS).for_each(|_| drop(shared.scope("idle thread")));
        sender.send(()).unwrap();
        loop {
            thread::park();
        }
    });
    receiver.recv().unwrap();
    (0..EARLY_EVENTS).for_each(|_| drop(profiler.scope("early")));
}

/// Too slowly to fill a page, so only the passing of time can write anything.
fn record_for_250_ms(profiler: &Profiler) {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(250) {
        thread::sleep(Duration::from_millis(5));
        drop(profiler.scope("late"));
    }
}

/// Forks many times while other threads hold the recorder's locks.
#[cfg(unix)]
fn fork_while_recording(profiler: Profiler) {
    use std::mem::ManuallyDrop;
    let profiler = Arc::new(profiler);
    let stop = Arc::new(AtomicBool::new(false));
    let spawn = |_| {
        // The threads hold weak references, so that a child's drop can be the last.
        let (weak, stop) = (Arc::downgrade(&profiler), Arc::clone(&stop));
        thread::spawn(move || {
            while !stop.load(Relaxed) {
                let profiler = weak.upgrade().unwrap();
                let kind = profiler.alloc_string("parent");
                profiler.record_instant_event(kind, measureme::EventId::from_label(kind), 1);
            }
        })
    };
    let threads = ManuallyDrop::new([0, 1].map(spawn));
    for _ in 0..20 {
        match fork::fork().unwrap() {
            fork::Fork::Parent(child) => fork::waitpid(child).unwrap(),
            fork::Fork::Child => {
                let kind = profiler.alloc_string("child");
                for _ in 0..5000 {
                    drop(profiler.start_recording_interval_event(
                        kind,
                        measureme::EventId::from_label(kind),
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

fn main() {
    let args: Vec<_> = std::env::args_os().collect();
    let profiler = Profiler::new(&args[2]).unwrap_or_else(|error| {
        eprintln!("{error}");
        std::process::exit(1);
    });
    match args[1].to_str().unwrap() {
        "finish" => {
            drop(profiler.scope("work"));
            println!("{}", profiler.strategy());
        }
        "abort-at-once" => std::process::abort(),
        "flood" => (0..100_000).for_each(|_| drop(profiler.scope("flood"))),
        #[cfg(unix)]
        "fork" => fork_while_recording(profiler),
        fate => {
            let profiler = Arc::new(profiler);
            record_early(&profiler);
            if fate != "hang" {
                record_for_250_ms(&profiler);
            }
            match fate {
                "abort" => std::process::abort(),
                "exit" => std::process::exit(0),
                _ => hang(),
            }
        }
    }
}
