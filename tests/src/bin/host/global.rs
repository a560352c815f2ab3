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

pub fn record(ending: &str) {
    if ending == "name-taken" {
        let folder = std::path::PathBuf::from(std::env::var_os("MEASUREME_PROFILE_DIR").unwrap());
        let name = format!("host-{:07}.mm_profdata", std::process::id());
        std::fs::write(folder.join(name), "earlier").unwrap();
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
