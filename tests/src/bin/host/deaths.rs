//! Records 5,000 events labelled `early`, carries on in some way, and ends without a drop.

use measureme::{EventId, Profiler};
use std::sync::{Barrier, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

static PROFILER: OnceLock<Profiler> = OnceLock::new();

const BUSY_THREADS: usize = 50;

pub fn hang() -> ! {
    loop {
        thread::park();
    }
}

fn record_early(profiler: &Profiler, events: usize) {
    (0..events).for_each(|_| drop(profiler.scope("early")));
}

/// Half of them come from a thread that then sleeps for good.
fn record_early_on_two_threads(profiler: &'static Profiler) {
    let (sender, receiver) = std::sync::mpsc::channel();
    thread::spawn(move || {
        record_early(profiler, 2500);
        sender.send(()).unwrap();
        hang();
    });
    receiver.recv().unwrap();
    record_early(profiler, 2500);
}

/// Too slowly to fill a page, so only the passing of time can write anything.
fn for_250_ms(pause: impl Fn(), record: impl Fn()) {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(250) {
        pause();
        record();
    }
    record();
}

fn spin() {
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(50) {}
}

/// Returns when the first of the threads, which never sleep, has recorded for 250 ms.
fn keep_every_core_busy(profiler: &'static Profiler) {
    static EARLY_IS_DONE: Barrier = Barrier::new(BUSY_THREADS);
    let (sender, receiver) = std::sync::mpsc::channel();
    for _ in 0..BUSY_THREADS {
        let sender = sender.clone();
        thread::spawn(move || {
            record_early(profiler, 5000 / BUSY_THREADS);
            EARLY_IS_DONE.wait();
            loop {
                for_250_ms(spin, || drop(profiler.scope("late")));
                let _ = sender.send(());
            }
        });
    }
    receiver.recv().unwrap();
}

#[cfg(not(windows))]
fn crash() {
    fn overflow_the_stack(outer: &[u8; 1024]) {
        if std::hint::black_box(true) {
            overflow_the_stack(std::hint::black_box(&outer.clone()));
        }
    }
    overflow_the_stack(&[0; 1024]);
}

/// Under Wine, a program that overflows its stack hangs.
#[cfg(windows)]
#[allow(unsafe_code)]
fn crash() {
    // SAFETY: none is wanted. The system ends the process for this store.
    unsafe { std::ptr::dangling_mut::<u8>().write_volatile(1) };
}

pub fn die(activity: &str, death: &str, profiler: Profiler) {
    let profiler = PROFILER.get_or_init(|| profiler);
    let _open = std::mem::ManuallyDrop::new(profiler.scope("open"));
    let nap = || thread::sleep(Duration::from_millis(5));
    if activity == "busy" {
        keep_every_core_busy(profiler);
    } else {
        record_early_on_two_threads(profiler);
    }
    match activity {
        "recording" => for_250_ms(nap, || drop(profiler.scope("late"))),
        "integers" => {
            let (kind, thread_id) = (profiler.alloc_string("late"), measureme::current_thread_id());
            for_250_ms(nap, || profiler.record_integer_event(kind, EventId::INVALID, thread_id, 1));
        }
        "idle" => thread::sleep(Duration::from_secs(1)),
        "flood" => (0..200_000).for_each(|_| drop(profiler.scope("late"))),
        _ => {}
    }
    match death {
        "abort" => std::process::abort(),
        "crash" => crash(),
        "exit" => std::process::exit(0),
        "return" => {}
        _ => {
            println!("ready");
            hang();
        }
    }
}
