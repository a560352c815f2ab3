//! `scope!`, and what it expands to.

use super::recorder::EventName;
use super::vocabulary::{Kind, LazyString};
use super::{Profiler, TimingGuard};
use std::cell::Cell;
use std::marker::PhantomData;

thread_local! {
    /// Without a destructor, so that the exit handler can read it.
    static OPEN_SCOPES: Cell<usize> = const { Cell::new(0) };
}

/// Whether the calling thread is inside a [`scope!`](crate::scope).
pub(super) fn has_open_scope() -> bool {
    OPEN_SCOPES.get() > 0
}

/// Times the rest of the block in the [process-wide profiler](crate::global). While that is off, it costs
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
