//! Intervals that were still open when the program ended, or when its profile was read.

use crate::events::{EventRef, ProfilingData};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// An interval that never ended. The mapped sink records these, and so does the global profiler at
/// exit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OpenInterval {
    /// The id of the thread that started the interval.
    pub thread_id: u32,
    /// The event kind, such as `Query`.
    pub kind: String,
    /// The label, such as `typeck`.
    pub label: String,
    /// The arguments.
    pub args: Vec<String>,
    /// The start time.
    pub start: u64,
    /// The time from the start to the last known timestamp. Analyses use this as the interval's
    /// length.
    pub duration: u64,
}

impl ProfilingData {
    /// Returns the intervals that [never ended](EventRef::never_ended), by thread id and outermost
    /// first. For a running program, they show what each thread is doing.
    pub fn open_intervals(&self) -> Vec<OpenInterval> {
        let indices = self.index().open_events.iter();
        let mut events: Vec<_> = indices.filter_map(|&index| self.event(index)).collect();
        events.sort_by_key(|it| (it.thread_id(), it.value().first(), Reverse(it.index)));
        events.into_iter().filter_map(describe).collect()
    }
}

fn describe(event: EventRef<'_>) -> Option<OpenInterval> {
    Some(OpenInterval {
        thread_id: event.thread_id(),
        kind: event.kind().into_owned(),
        label: event.label().into_owned(),
        args: event.args().into_iter().map(String::from).collect(),
        start: event.value().first(),
        duration: event.duration()?,
    })
}
