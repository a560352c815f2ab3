//! The intervals that had not ended when the program was killed or exited, or the profile was opened.

use crate::events::{EventRef, EventValue, ProfilingData};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// An interval that never ended. The mapped sink keeps these, and the process-wide profiler does at the exit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OpenInterval {
    /// The thread id that it was started with.
    pub thread_id: u32,
    /// What sort of event it is, such as `Query`.
    pub kind: String,
    /// What it is about.
    pub label: String,
    /// Its arguments.
    pub args: Vec<String>,
    /// When it began.
    pub start: u64,
    /// How long it had run at the last time known, which is the length that analyses give it.
    pub duration: u64,
}

impl ProfilingData {
    /// The intervals that [never ended](EventRef::never_ended), by thread id and outermost first.
    /// For a program that still runs, they say what each thread is in the middle of.
    pub fn open_intervals(&self) -> Vec<OpenInterval> {
        let indices = self.index().open_events.iter();
        let mut events: Vec<_> = indices.filter_map(|&index| self.event(index)).collect();
        events
            .sort_by_key(|event| (event.thread_id(), event.value().first(), Reverse(event.index)));
        events.into_iter().filter_map(describe).collect()
    }
}

fn describe(event: EventRef<'_>) -> Option<OpenInterval> {
    let EventValue::Interval { start, end } = event.value() else { return None };
    Some(OpenInterval {
        thread_id: event.thread_id(),
        kind: event.kind().into_owned(),
        label: event.label().into_owned(),
        args: event.args().into_iter().map(String::from).collect(),
        start,
        duration: end.saturating_sub(start),
    })
}
