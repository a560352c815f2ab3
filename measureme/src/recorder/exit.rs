//! Writes out the profilers that are still alive when the process exits.
//!
//! The exit must go ahead whatever state the host is in. It may have been called from inside a
//! writer, with a lock held that a writer needs, or with a pipe that nobody reads. Its thread has
//! also lost its thread-locals. So the writing is done on new threads, which the handler waits for
//! only so long. Where Windows allows no new thread, only regular files are written.

use super::record::Recorder;
use crate::os::exit::{is_last_thread, run_at_end_of_main_thread, run_at_exit, run_at_unload};
use crate::os::fork::{Process, generation};
use crate::os::library::keep_code_loaded;
use crate::os::thread::Thread;
use crate::sink::Reentry;
use crate::sync::Lock;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

const TIME_LIMIT: Duration = Duration::from_secs(2);
const POLL_INTERVAL: Duration = Duration::from_micros(100);

type Registry = Lock<Vec<Weak<Recorder>>>;

/// The live recorders. A forked child gets a registry of its own, since its parent's may have been
/// locked at the fork.
static REGISTRIES: [Registry; 16] = [const { Lock::new(Vec::new()) }; 16];

fn own_registry() -> &'static Registry {
    &REGISTRIES[generation() as usize % REGISTRIES.len()]
}

pub(crate) fn write_out_at_exit(recorder: &Arc<Recorder>) {
    static HAS_HANDLER: AtomicBool = AtomicBool::new(false);
    if !HAS_HANDLER.swap(true, Relaxed) && !run_at_exit(on_exit) {
        HAS_HANDLER.store(false, Relaxed);
    }
    run_at_unload(on_unload);
    if !recorder.queue.is_regular_file {
        // A write may never end, and the handler then leaves its thread running.
        keep_code_loaded();
    }
    if !recorder.queue.expects_caller_to_write() {
        run_at_end_of_main_thread(stop_writer_threads);
    }
    // Recording never takes this lock, so the allocator may be called under it.
    if let Some(mut recorders) = own_registry().lock(Process::current()) {
        recorders.retain(|recorder| recorder.strong_count() > 0);
        recorders.push(Arc::downgrade(recorder));
    }
}

extern "C" fn on_exit() {
    // A panic must not cross into the C library, where it would abort.
    let _ =
        std::panic::catch_unwind(if is_last_thread() { write_out_files } else { write_out_all });
}

/// Stops the writer threads when the main thread ends. The process then lives until its last thread
/// ends, and that must not be one of ours, which take no signals. A child that another thread has
/// forked can end in this way too.
extern "C" fn stop_writer_threads(_: *mut std::ffi::c_void) {
    let recorders = own_registry().lock(Process::current()).map(|recorders| recorders.clone());
    for recorder in recorders.unwrap_or_default().iter().filter_map(Weak::upgrade) {
        recorder.queue.sink.stop(&recorder.queue);
    }
}

fn on_unload() {
    let _ = std::panic::catch_unwind(write_out_files);
}

/// Writes out the recorders of regular files on the calling thread. It uses the allocator only to
/// report an error and to end open intervals, since a stopped thread may hold the allocator's lock.
/// The system's own heap is safe.
fn write_out_files() {
    let Some(mut registered) = own_registry().lock(Process::current()) else { return };
    let recorders = ManuallyDrop::new(std::mem::take(&mut *registered));
    drop(registered);
    for recorder in recorders.iter().filter_map(Weak::upgrade).map(ManuallyDrop::new) {
        if recorder.queue.is_regular_file {
            write_out(&recorder);
        }
    }
}

fn write_out_all() {
    // This thread allocates below, and an allocator that records must not lead it into a wait.
    let no_writes = Reentry::forbid_writes();
    let deadline = Instant::now() + TIME_LIMIT;
    let mut recorders = Vec::new();
    for registry in &REGISTRIES {
        let is_own = std::ptr::eq(registry, own_registry());
        let locked =
            if is_own { poll(deadline, || registry.try_lock()) } else { registry.try_lock() };
        if let Some(mut registered) = locked {
            recorders.append(&mut registered);
        }
    }

    let (mut threads, mut without_thread) = (Vec::new(), Vec::new());
    for recorder in recorders.iter().filter_map(Weak::upgrade) {
        if recorder.queue.owner.has_forked_or_cloned() {
            // The child has a process-wide profiler of its own.
            if !recorder.is_process_wide {
                recorder.queue.warn_of_error(None);
            }
            continue;
        }
        let (shared, is_done) = (Arc::clone(&recorder), Arc::new(AtomicBool::new(false)));
        let done = Arc::clone(&is_done);
        let work = move || {
            write_out(&shared);
            done.store(true, Relaxed);
        };
        match Thread::spawn(c"measureme-exit", work) {
            Ok(thread) => threads.push((thread, is_done)),
            Err(_) => without_thread.push(recorder),
        }
    }
    for (thread, is_done) in threads {
        if poll(deadline, || is_done.load(Relaxed).then_some(())).is_some() {
            thread.join();
        }
    }
    drop(recorders);
    drop(no_writes);

    // These could not get a thread. A regular file runs none of the host's code and has no reader
    // to wait for, so it can be written from here.
    for recorder in without_thread.iter().filter(|recorder| recorder.queue.is_regular_file) {
        write_out(recorder);
    }
}

/// Writes out one recorder. It is closed only if it keeps its open intervals, since a profile
/// without them must not read as complete.
fn write_out(recorder: &Recorder) {
    if recorder.ends_open_intervals() && recorder.close().is_ok() {
        recorder.queue.warn_of_error(None);
    } else {
        recorder.prepare_for_exit();
    }
}

fn poll<T>(deadline: Instant, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    loop {
        let result = attempt();
        if result.is_some() || Instant::now() >= deadline {
            return result;
        }
        thread::sleep(POLL_INTERVAL);
    }
}
