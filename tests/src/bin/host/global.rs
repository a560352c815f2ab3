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
