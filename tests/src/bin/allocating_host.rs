//! A program whose allocator records an event each time it is called:
//! `allocating_host file|memory|greedy|stuck STEM`. It prints the events made, kept and discarded.
#![allow(unsafe_code)]

use measureme::{EventId, MemoryBuffer, Profiler, StringId, current_thread_id};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;

static PROFILER: OnceLock<Profiler> = OnceLock::new();
static IS_ON: AtomicBool = AtomicBool::new(true);
static EVENTS: AtomicU64 = AtomicU64::new(0);

struct Recording;

#[global_allocator]
static ALLOCATOR: Recording = Recording;

fn record(size: usize) {
    thread_local! {
        static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
    }
    let Some(profiler) = PROFILER.get().filter(|_| IS_ON.load(SeqCst)) else { return };
    if IS_INSIDE.replace(true) {
        return;
    }
    let number = EVENTS.fetch_add(1, SeqCst);
    match number % 3 {
        0 => drop(profiler.scope("alloc")),
        1 => drop(profiler.scope_with_arg("alloc", "an argument")),
        _ => {
            let kind = StringId::new_virtual(number % 50);
            profiler.record_integer_event(kind, EventId::INVALID, current_thread_id(), size as u64);
        }
    }
    IS_INSIDE.set(false);
}

// SAFETY: every request goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Recording {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        record(layout.size());
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        record(0);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Makes more events in each write than the sink could ever write.
struct Greedy(MemoryBuffer);

impl Write for Greedy {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (0..20).for_each(|_| drop(black_box(Box::new(0))));
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Takes the headers and never returns from a later write.
struct Stuck;

impl Write for Stuck {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        while PROFILER.get().is_some() {
            thread::park();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

unsafe extern "C" {
    fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
}

extern "C" fn record_once_a_sweep_is_overdue() {
    thread::sleep(std::time::Duration::from_millis(300));
    IS_ON.store(true, SeqCst);
}

fn work(profiler: &Profiler, memory: &MemoryBuffer) {
    // `parking_lot` allocates with its global table locked when a thread first parks.
    let (mutex, condvar) = (parking_lot::Mutex::new(()), parking_lot::Condvar::new());
    condvar.wait_for(&mut mutex.lock(), std::time::Duration::from_micros(1));
    for number in 0..50 {
        EVENTS.fetch_add(1, SeqCst);
        let _timer = profiler.scope(format!("label {number}").leak());
        profiler.alloc_string("long".repeat(number * 3).as_str());
    }
    black_box(memory.to_vec());
    profiler.flush().unwrap();
}

fn main() {
    let args: Vec<_> = std::env::args().collect();
    let path = format!("{}.mm_profdata", args[2]);
    let memory = MemoryBuffer::new();
    let builder = Profiler::builder().with_env().unwrap().name_threads(true).page_size(512);
    let profiler = match args[1].as_str() {
        "file" => builder.create(&path),
        "memory" => builder.write_to(memory.clone()),
        "stuck" => builder.write_to(Stuck),
        _ => builder.write_to(Greedy(memory.clone())),
    };
    let profiler = PROFILER.get_or_init(|| profiler.unwrap());
    if args[1] == "stuck" {
        // `std` frees memory on its way out, so the allocator records only from the handlers on.
        IS_ON.store(false, SeqCst);
        drop(profiler.scope("work"));
        // SAFETY: the handler is a safe function.
        unsafe { atexit(record_once_a_sweep_is_overdue) };
        std::process::exit(7);
    }
    let threads: Vec<_> = (0..12)
        .map(|_| {
            let memory = memory.clone();
            thread::spawn(move || work(profiler, &memory))
        })
        .collect();
    threads.into_iter().for_each(|thread| thread.join().unwrap());

    IS_ON.store(false, SeqCst);
    let stats = profiler.finish().unwrap();
    if args[1] != "file" {
        std::fs::write(path, memory.to_vec()).unwrap();
    }
    println!("{} {} {}", EVENTS.load(SeqCst), stats.events, stats.discarded_events);
}
