//! Records through the process-wide profiler.

use std::sync::{Barrier, mpsc};
use std::thread;

const THREADS: usize = 8;

fn step() {
    measureme::scope!("step");
}

fn argument() -> String {
    println!("evaluated");
    "main.js".to_owned()
}

fn descend(depth: usize, at_the_bottom: impl FnOnce()) {
    measureme::scope!("deep");
    step();
    if depth > 1 { descend(depth - 1, at_the_bottom) } else { at_the_bottom() }
}

/// Exits while threads keep starting and ending scopes, each of which is numbered.
fn exit_among_busy_threads() {
    static STARTED: Barrier = Barrier::new(THREADS + 1);
    for _ in 0..THREADS {
        thread::spawn(|| {
            let _outer = measureme::global().unwrap().scope("outer");
            STARTED.wait();
            for number in 0.. {
                measureme::scope!("numbered", number.to_string());
                step();
            }
        });
    }
    STARTED.wait();
    thread::sleep(std::time::Duration::from_millis(20));
    std::process::exit(0);
}

pub fn record(ending: &str) {
    match ending {
        "busy" => return exit_among_busy_threads(),
        "deep" => {
            let exit = || descend(5000, || std::process::exit(0));
            return drop(thread::Builder::new().stack_size(64 << 20).spawn(exit).unwrap().join());
        }
        #[cfg(unix)]
        "daemon" => return crate::daemons::fork_twice(),
        #[cfg(unix)]
        "leave" => return crate::daemons::leave_at_once_after_a_fork(),
        #[cfg(unix)]
        "close-all" => return crate::daemons::close_every_descriptor(),
        #[cfg(unix)]
        "fork-from-thread" => return crate::daemons::fork_from_a_thread(),
        #[cfg(unix)]
        "spans" => return crate::daemons::exit_inside_spans(),
        #[cfg(unix)]
        "destructor" => return crate::daemons::record_in_the_last_destructor(),
        _ => {}
    }
    if ending == "name-taken" {
        let directory =
            std::path::PathBuf::from(std::env::var_os("MEASUREME_PROFILE_DIR").unwrap());
        let name = format!("host-{:07}.mm_profdata", std::process::id());
        std::fs::write(directory.join(name), "earlier").unwrap();
    }
    // All race to start the profiler.
    let barrier = Barrier::new(THREADS);
    thread::scope(|scope| {
        for number in 0..THREADS {
            let work = || {
                barrier.wait();
                step();
            };
            thread::Builder::new()
                .name(format!("worker {number}"))
                .spawn_scoped(scope, work)
                .unwrap();
        }
    });
    {
        measureme::scope!("load", argument());
        step();
    }
    match ending {
        "exit-inside" => {
            measureme::scope!("inside");
            std::process::exit(0);
        }
        "thread-inside" => {
            let (sender, receiver) = mpsc::channel();
            thread::spawn(move || {
                measureme::scope!("inside");
                sender.send(()).unwrap();
                loop {
                    thread::park();
                }
            });
            receiver.recv().unwrap();
        }
        _ => {}
    }
}
