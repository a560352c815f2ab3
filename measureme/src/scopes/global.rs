//! The process-wide profiler, which an environment variable turns on.

use crate::format::file_header::FILE_EXTENSION;
use crate::os::fork::{Process, generation, process_id, run_after_fork};
use crate::os::stderr::warn;
use crate::profiler::{Profiler, ProfilerBuilder};
use crate::recorder::Recorder;
use crate::sink::{CreateError, Retry, Trace};
use std::cell::Cell;
use std::path::{self, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;
use std::{env, thread};

const VARIABLE: &str = "MEASUREME_PROFILE_DIR";
/// The maximum depth of forks without an `exec`.
const GENERATIONS: usize = 64;

static IS_OFF: AtomicBool = AtomicBool::new(false);
/// A forked child has a slot of its own, since its parent's may have been half filled at the fork.
static SLOTS: [Slot; GENERATIONS] = [const { Slot::new() }; GENERATIONS];

struct Slot {
    /// The process in which a thread has begun to fill `running`.
    starter: AtomicU32,
    running: OnceLock<Box<Running>>,
}

struct Running {
    profiler: Profiler,
    settings: Settings,
}

/// The profiler's options. A child keeps its parent's, since a daemon changes its directory and
/// clears its variables.
#[derive(Clone)]
struct Settings {
    builder: ProfilerBuilder,
    directory: PathBuf,
}

/// Returns the process-wide profiler, if the variable `MEASUREME_PROFILE_DIR` names a directory for
/// it.
///
/// The first call creates `PROGRAM-PID.mm_profdata` there, or a numbered file if that name is
/// taken. If that fails, it warns and stays off. The profiler honours the [other
/// variables](crate::ProfilerBuilder::with_env) and [names
/// threads](crate::ProfilerBuilder::name_threads). The exit finishes it, and ends the intervals
/// that are still open. A forked child records to a file of its own, also through a reference from
/// before the fork. A global allocator must not use it.
///
/// ```
/// if let Some(profiler) = measureme::global() {
///     profiler.gauge("connections", 12);
/// }
/// ```
#[inline(always)]
pub fn global() -> Option<&'static Profiler> {
    if IS_OFF.load(Relaxed) {
        return None;
    }
    SLOTS.get(generation() as usize).and_then(Slot::profiler).or_else(start_once)
}

impl Slot {
    const NOBODY: u32 = u32::MAX;

    const fn new() -> Self {
        Self { starter: AtomicU32::new(Self::NOBODY), running: OnceLock::new() }
    }

    #[inline(always)]
    fn profiler(&self) -> Option<&Profiler> {
        self.running.get().map(|running| &running.profiler)
    }
}

#[cold]
fn start_once() -> Option<&'static Profiler> {
    thread_local! {
        /// Lets an allocator that records anyway get past the start.
        static IS_STARTING: Cell<bool> = const { Cell::new(false) };
    }
    if IS_STARTING.replace(true) {
        return None;
    }
    let profiler = start_or_wait();
    IS_STARTING.set(false);
    if profiler.is_none() {
        IS_OFF.store(true, Relaxed);
    }
    profiler
}

fn start_or_wait() -> Option<&'static Profiler> {
    let inherited = SLOTS.iter().rev().find_map(|slot| slot.running.get());
    let directory = match inherited {
        Some(parent) => parent.settings.directory.clone(),
        None => env::var_os(VARIABLE).filter(|directory| !directory.is_empty())?.into(),
    };
    // From here on, a fork changes the generation.
    Process::current();
    let Some(slot) = SLOTS.get(generation() as usize) else {
        warn(format!("{VARIABLE} records nothing after {GENERATIONS} nested forks"));
        return None;
    };
    match slot.starter.compare_exchange(Slot::NOBODY, process_id(), Relaxed, Relaxed) {
        Ok(_) => {
            if inherited.is_none() {
                run_after_fork(flush_in_parent);
            }
            let settings = inherited.map(|parent| Ok(parent.settings.clone()));
            match settings.unwrap_or_else(|| Settings::from_env(directory)).and_then(start) {
                Ok(running) => {
                    if let Some(parent) = inherited {
                        continue_from(&parent.profiler.recorder, &running.profiler.recorder);
                    }
                    drop(slot.running.set(running));
                }
                Err(error) => warn(format!("{VARIABLE} records nothing: {error}")),
            }
        }
        // No fork handler runs after a raw `clone`, so the starter can be another process.
        Err(starter) => {
            while starter == process_id() && slot.profiler().is_none() && !IS_OFF.load(Relaxed) {
                thread::sleep(Duration::from_micros(50));
            }
        }
    }
    slot.profiler()
}

/// Gives a forked child what the host has set up in its parent.
fn continue_from(parent: &Recorder, child: &Recorder) {
    child.set_paused(parent.is_paused());
    if let Some((parent, child)) = parent.ring.as_ref().zip(child.ring.as_ref()) {
        child.inherit(parent);
    }
}

/// Flushes the parent's profile after a fork. The parent of a daemon often ends with `_exit`, which
/// runs no exit handler.
extern "C" fn flush_in_parent() {
    if let Some(profiler) = SLOTS.get(generation() as usize).and_then(Slot::profiler) {
        let _ = profiler.recorder.write_out(Retry::IfDue, &mut Trace::default());
    }
}

impl Settings {
    fn from_env(directory: PathBuf) -> Result<Self, CreateError> {
        let builder = Profiler::builder().process_wide(global).name_threads(true).with_env()?;
        Ok(Self { builder, directory: path::absolute(&directory).unwrap_or(directory) })
    }
}

fn start(settings: Settings) -> Result<Box<Running>, CreateError> {
    let program = env::current_exe().unwrap_or_default();
    let mut name = program.file_stem().unwrap_or("program".as_ref()).to_owned();
    name.push(format!("-{:07}.{FILE_EXTENSION}", process_id()));
    let profiler = settings.builder.clone().create(settings.directory.join(name))?;
    Ok(Box::new(Running { profiler, settings }))
}
