//! The process-wide profiler, which a variable turns on.

use super::recorder::EventName;
use super::vocabulary::{Kind, LazyString};
use super::{Profiler, TimingGuard};
use crate::format::file_header::FILE_EXTENSION;
use crate::sink::CreateError;
use crate::system::fork::process_id;
use crate::system::stderr::warn;
use std::cell::Cell;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;
use std::{env, thread};

const VARIABLE: &str = "MEASUREME_PROFILE_DIR";

static IS_OFF: AtomicBool = AtomicBool::new(false);
static PROFILER: OnceLock<Profiler> = OnceLock::new();

thread_local! {
    /// Without a destructor, so that the exit handler can read it.
    static OPEN_SCOPES: Cell<usize> = const { Cell::new(0) };
}

/// The process-wide profiler, if the variable `MEASUREME_PROFILE_DIR` names a folder for it.
///
/// The first call creates `PROGRAM-PID.mm_profdata` there, so a child process gets a file of its
/// own. If that fails, it warns and stays off. The profiler honours the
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
    let program = env::current_exe().unwrap_or_default();
    let mut name = program.file_stem().unwrap_or("program".as_ref()).to_owned();
    name.push(format!("-{:07}.{FILE_EXTENSION}", process_id()));
    let profiler = Profiler::builder().name_threads(true).with_env()?.create(folder.join(name))?;
    profiler.recorder.closes_at_exit.store(true, Relaxed);
    Ok(profiler)
}

/// Whether the calling thread is inside a [`scope!`](crate::scope).
pub(super) fn has_open_scope() -> bool {
    OPEN_SCOPES.get() > 0
}

/// Times the rest of the block in the [process-wide profiler](global). While that is off, it costs
/// one test of a flag, and the argument is not evaluated.
///
/// The label is a constant, and is stored once for each place. It may be followed by an argument
/// that gives a `&str`. A future that has an `await` later in the block is not `Send`: that time
/// belongs in a [span](Profiler::span).
///
/// ```
/// fn load(file: &str) {
///     measureme::scope!("load", file);
///     {
///         measureme::scope!("parse");
///         // The work to time.
///     }
/// }
/// # load("main.js");
/// ```
#[macro_export]
macro_rules! scope {
    ($label:expr $(,)?) => {
        $crate::scope!($label, "");
    };
    ($label:expr, $arg:expr $(,)?) => {
        let _scope = match $crate::global() {
            ::core::option::Option::Some(profiler) => {
                let site = {
                    static SITE: $crate::ScopeSite = $crate::ScopeSite::new($label);
                    &SITE
                };
                site.enter(profiler, &$arg)
            }
            ::core::option::Option::None => ::core::option::Option::None,
        };
    };
}

/// One place that calls [`scope!`](crate::scope).
#[doc(hidden)]
#[derive(Debug)]
pub struct ScopeSite {
    text: &'static str,
    label: LazyString,
}

impl ScopeSite {
    pub const fn new(text: &'static str) -> Self {
        Self { text, label: LazyString::new() }
    }

    /// `profiler` must be the process-wide one, since the label's id is kept.
    ///
    /// Built out of line and as the macro's `Option`, the guard is written once, in its place.
    #[inline(never)]
    pub fn enter(&self, profiler: &'static Profiler, arg: &str) -> Option<OpenScope> {
        let id = profiler.with_arg(self.label.get(profiler, self.text), arg);
        let name = EventName { kind: profiler.kind(Kind::Scope), id };
        let thread_id = profiler.own_thread();
        OPEN_SCOPES.with(|open| open.set(open.get() + 1));
        Some(OpenScope {
            _timer: profiler.recorder.start_interval(name, thread_id),
            _stays: PhantomData,
        })
    }
}

#[derive(Debug)]
pub struct OpenScope {
    _timer: TimingGuard<'static>,
    _stays: PhantomData<*const ()>,
}

impl Drop for OpenScope {
    #[inline]
    fn drop(&mut self) {
        OPEN_SCOPES.with(|open| open.set(open.get().saturating_sub(1)));
    }
}
