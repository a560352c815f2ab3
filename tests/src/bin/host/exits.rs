//! Calls `exit(7)` in a state that could hang or crash an exit handler.

use crate::deaths::hang;
use measureme::Profiler;
use std::cell::RefCell;
use std::io::{self, Write};
use std::process::exit;
use std::sync::{Arc, Mutex};
use std::thread;

/// Runs a closure before each write that follows the headers.
struct Writer<F> {
    calls: usize,
    before_write: F,
}

impl<F: Fn()> Write for Writer<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.calls += 1;
        if self.calls > 4 {
            (self.before_write)();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn second_profiler(before_write: impl Fn() + Send + 'static) -> Profiler {
    let mut builder = Profiler::builder().with_env().unwrap();
    if std::env::var("MEASUREME_SINK").is_ok_and(|sink| sink == "mapped") {
        builder = builder.strategy(measureme::Strategy::Blocking);
    }
    let profiler = builder.write_to(Writer { calls: 0, before_write }).unwrap();
    drop(profiler.scope("other"));
    profiler
}

pub fn exit_while(state: &str, profiler: Profiler) {
    static HOST_LOCK: Mutex<()> = Mutex::new(());
    thread_local! {
        static NEEDS_DROP: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    }
    let use_thread_local = || NEEDS_DROP.with_borrow_mut(|bytes| bytes.push(1));

    thread_local! {
        static OWNER: RefCell<Option<Arc<Profiler>>> = const { RefCell::new(None) };
    }

    let profiler = Arc::new(profiler);
    (0..5000).for_each(|_| drop(profiler.scope("early")));
    match state {
        "writer-needs-a-held-lock" => {
            let _held = (HOST_LOCK.lock(), io::stderr().lock());
            let _other = second_profiler(|| drop(HOST_LOCK.lock()));
            exit(7);
        }
        "writer-needs-a-thread-local" => {
            use_thread_local();
            let _other = second_profiler(use_thread_local);
            exit(7);
        }
        "inside-a-writer" => {
            let _ = second_profiler(|| exit(7)).flush();
            hang();
        }
        "owned-by-a-thread-local" => {
            OWNER.set(Some(profiler));
            exit(7);
        }
        _ => {
            // Windows stops these threads with whatever they hold, which may be the right to write.
            if cfg!(windows) {
                profiler.flush().unwrap();
            }
            let flood = move || loop {
                drop(profiler.scope_with_arg("late", "string"));
            };
            (0..8).for_each(|_| drop(thread::spawn(flood.clone())));
            thread::sleep(std::time::Duration::from_millis(30));
            exit(7);
        }
    }
}
