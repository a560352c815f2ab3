//! `scope!`, and what it expands to.

use super::global::global;
use crate::profiler::label_cache::{Kind, LazyString};
use crate::profiler::{Profiler, TimingGuard};
use std::marker::PhantomData;

/// Times the rest of the block in the [process-wide profiler](crate::global). While that is off or
/// paused, it only tests flags, and the argument is not evaluated.
///
/// The label is a constant, and is stored once for each call site. It may be followed by an
/// argument that gives a `&str`. A future that has an `await` later in the block is not `Send`:
/// that time belongs in a [span](Profiler::span).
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
        let _scope = match $crate::ScopeSite::profiler() {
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

/// A call site of [`scope!`](crate::scope).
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

    /// Returns the process-wide profiler, unless it is off or paused. It is this process's own, so
    /// the test for a fork that [`Profiler::is_paused`] makes is not needed.
    #[inline(always)]
    pub fn profiler() -> Option<&'static Profiler> {
        global().filter(|profiler| !profiler.recorder.is_paused())
    }

    /// Starts the scope. `profiler` must be the process-wide one, since the label's id is cached.
    ///
    /// This is not inlined and returns the macro's `Option`, so that the guard is written once, in
    /// place.
    #[inline(never)]
    pub fn enter(&self, profiler: &'static Profiler, arg: &str) -> Option<OpenScope> {
        let id = profiler.with_arg(self.label.get(&profiler.recorder, self.text), arg);
        let name = profiler.name(Kind::Scope, id);
        let thread_id = profiler.own_thread();
        Some(OpenScope {
            _timer: TimingGuard::start(&profiler.recorder, name, thread_id),
            _not_send: PhantomData,
        })
    }
}

#[derive(Debug)]
pub struct OpenScope {
    _timer: TimingGuard<'static>,
    _not_send: PhantomData<*const ()>,
}
