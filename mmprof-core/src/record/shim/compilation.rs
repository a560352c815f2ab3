//! Compiles one unit, and retries with less profiling if profiling makes it fail.

use super::attempt::{Attempt, Attempts, Supervise};
use super::invocation::Invocation;
use super::profiling::{Profiled, is_compiler_cache};
use super::watch::{UnitTimer, was_stopped};
use crate::profilers::Profiler;
use crate::record::error::Result;
use crate::record::plan::Plan;
use crate::recording::Fallback;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

/// The events that have no query keys.
const FEWEST_EVENTS: &str = "default";

pub(super) struct Compilation<'a> {
    pub(super) plan: &'a Plan,
    pub(super) invocation: &'a Invocation,
    pub(super) wrapper: Option<&'a Path>,
    /// The compiler and its arguments. A workspace wrapper such as clippy's may come first.
    pub(super) words: &'a [OsString],
}

pub(super) fn with_wrapper(wrapper: Option<&Path>, words: &[OsString]) -> Vec<OsString> {
    wrapper.map(OsString::from).into_iter().chain(words.iter().cloned()).collect()
}

/// The attempt whose result cargo gets, and the time that a normal build would have taken.
struct Outcome {
    last: Attempt,
    useful_time: Duration,
}

impl Compilation<'_> {
    /// Compiles the unit, fills in its note, and returns the attempt whose result counts.
    pub(super) fn run(&self, watch: &mut UnitTimer<'_>) -> Result<Attempt> {
        let started = Instant::now();
        let mut attempts = Attempts { stopwatch: self.plan.stopwatch, metadata_ready: None };
        let is_profiled = watch.note.unit.is_own || self.plan.with_deps;
        let last = match self.plan.profiler.as_ref().filter(|_| is_profiled) {
            Some(profiler) => {
                let Outcome { last, useful_time } = self.profile(profiler, &mut attempts, watch)?;
                let overhead = started.elapsed().saturating_sub(useful_time);
                watch.note.unit.profiler_time = overhead.as_nanos() as u64;
                last
            }
            None => self.only_time(&mut attempts, watch)?,
        };
        watch.note.unit.metadata_ready = attempts.metadata_ready;
        last.publish();
        Ok(last)
    }

    fn only_time(&self, attempts: &mut Attempts, watch: &mut UnitTimer<'_>) -> Result<Attempt> {
        let words = with_wrapper(self.wrapper, self.words);
        let attempt = attempts.run(self.plan.command(&words)?, None)?;
        watch.observe(&attempt.ended);
        // Such a cache compiles in a server or not at all, so these costs are meaningless.
        if words.iter().take(2).any(|it| is_compiler_cache(it.as_ref())) {
            watch.note.unit.costs = Default::default();
        }
        Ok(attempt)
    }

    fn profile(
        &self,
        profiler: &Profiler,
        attempts: &mut Attempts,
        watch: &mut UnitTimer<'_>,
    ) -> Result<Outcome> {
        let profiled =
            Profiled::prepare(self.plan, profiler, self.invocation, self.wrapper, self.words)?;
        let name = watch.note.unit.name.clone();
        let mut measured = attempts.run(profiled.command(&name, None)?, Some(&profiled))?;
        let mut fallback = None;
        let has_more_events =
            matches!(profiler, Profiler::SelfProfile { events, .. } if events != FEWEST_EVENTS);
        if has_more_events && (measured.has_overflowed || measured.has_crashed()) {
            fallback = Some(match measured.has_overflowed {
                true => Fallback::KeysTooLarge,
                false => Fallback::CrashedWithKeys,
            });
            watch.note.error_line = measured.error_line().filter(|_| !measured.has_overflowed);
            profiled.clear()?;
            measured =
                attempts.run(profiled.command(&name, Some(FEWEST_EVENTS))?, Some(&profiled))?;
        }

        let plain = if measured.has_succeeded() && profiled.changes_program() {
            fallback = fallback.or(Some(Fallback::CompiledTwice));
            Some(attempts.run(self.plain_command()?, None)?)
        } else if measured.has_succeeded() || was_stopped(measured.ended.status) {
            None
        } else {
            Some(self.without_profiler(&profiled, attempts)?)
        };
        match plain {
            Some(plain) if plain.has_succeeded() && !measured.has_succeeded() => {
                watch.observe(&plain.ended);
                watch.note.unit.fallback = Some(Fallback::FailedWithProfiler);
                watch.note.error_line = measured.error_line();
                profiled.discard(&watch.note.unit)?;
                Ok(Outcome { useful_time: plain.duration, last: plain })
            }
            _ => {
                let status = plain.as_ref().unwrap_or(&measured).ended.status;
                measured.ended.status = status;
                watch.observe(&measured.ended);
                watch.note.unit.fallback = fallback.filter(|_| status.success());
                profiled.finish(&mut watch.note.unit, measured.duration)?;
                Ok(Outcome { useful_time: measured.duration, last: plain.unwrap_or(measured) })
            }
        }
    }

    /// Compiles a unit that has failed, to learn whether a normal build fails too.
    fn without_profiler(
        &self,
        profiled: &Profiled<'_>,
        attempts: &mut Attempts,
    ) -> Result<Attempt> {
        // Other units may be compiling against the metadata, which other flags would make invalid.
        if attempts.metadata_ready.is_some() {
            let attempt = attempts.run(profiled.compatible_command()?, None)?;
            if attempt.has_succeeded() || was_stopped(attempt.ended.status) {
                return Ok(attempt);
            }
        }
        attempts.run(self.plain_command()?, None)
    }

    fn plain_command(&self) -> Result<Command> {
        let mut command = self.plan.command(&with_wrapper(self.wrapper, self.words))?;
        // With other flags, rustc would discard the profiled compiler's incremental cache.
        let cache = self.invocation.args.option("incremental");
        command.args(cache.map(|directory| format!("-Cincremental={directory}/plain")));
        Ok(command)
    }
}
