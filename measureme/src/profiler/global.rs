//! The process-wide profiler, which a variable turns on.

use super::Profiler;
use crate::format::file_header::FILE_EXTENSION;
use crate::sink::CreateError;
use crate::system::fork::process_id;
use crate::system::stderr::warn;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;
use std::{env, thread};

const VARIABLE: &str = "MEASUREME_PROFILE_DIR";

static IS_OFF: AtomicBool = AtomicBool::new(false);
static PROFILER: OnceLock<Profiler> = OnceLock::new();

/// The process-wide profiler, if the variable `MEASUREME_PROFILE_DIR` names a folder for it.
///
/// The first call creates `PROGRAM-PID.mm_profdata` there, with a higher number if that name is
/// taken. If that fails, it warns and stays off. The profiler honours the
/// [other variables](crate::ProfilerBuilder::with_env), [names threads](crate::ProfilerBuilder::name_threads),
/// and is finished when the process exits. A global allocator must not use it.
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
    PROFILER.get().or_else(start_once)
}

/// `OnceLock::get_or_init` would hang a child that is forked while another thread is in it.
#[cold]
fn start_once() -> Option<&'static Profiler> {
    const NOBODY: u32 = u32::MAX;
    static STARTING_PROCESS: AtomicU32 = AtomicU32::new(NOBODY);
    match STARTING_PROCESS.compare_exchange(NOBODY, process_id(), Relaxed, Relaxed) {
        Ok(_) => match start() {
            Some(profiler) => drop(PROFILER.set(profiler)),
            None => IS_OFF.store(true, Release),
        },
        Err(starter) if starter == process_id() => {
            while PROFILER.get().is_none() && !IS_OFF.load(Acquire) {
                thread::sleep(Duration::from_micros(50));
            }
        }
        // Our parent began the start. If that had not finished at the fork, it never will here.
        Err(_) => IS_OFF.store(PROFILER.get().is_none(), Release),
    }
    PROFILER.get()
}

fn start() -> Option<Profiler> {
    let folder = env::var_os(VARIABLE).filter(|folder| !folder.is_empty())?;
    let complain = |error: &CreateError| warn(format!("{VARIABLE} records nothing: {error}"));
    create(folder.as_ref()).inspect_err(complain).ok()
}

fn create(folder: &Path) -> Result<Profiler, CreateError> {
    let builder = Profiler::builder().name_threads(true).with_env()?;
    let path = claim_path(folder);
    let profiler = builder.create(&path).inspect_err(|_| drop(fs::remove_file(&path)))?;
    profiler.recorder.closes_at_exit.store(true, Relaxed);
    Ok(profiler)
}

/// A process id comes again, in a container every time, and must not cost an earlier profile. Any
/// other fault is left for the profiler to meet and describe.
fn claim_path(folder: &Path) -> PathBuf {
    let _ = fs::create_dir_all(folder);
    let program = env::current_exe().unwrap_or_default();
    let mut number = u64::from(process_id());
    loop {
        let mut name = program.file_stem().unwrap_or("program".as_ref()).to_owned();
        name.push(format!("-{number:07}.{FILE_EXTENSION}"));
        let path = folder.join(name);
        match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            _ => return path,
        }
    }
}
