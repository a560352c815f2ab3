//! Pauses and resumes a recording.
//!
//! A pause only keeps events from starting. Those that have started end as usual.

use super::record::Recorder;
use crate::format::index::IndexEntry;
use std::sync::atomic::Ordering::Relaxed;

impl Recorder {
    #[inline(always)]
    pub(crate) fn is_paused(&self) -> bool {
        self.is_paused.load(Relaxed)
    }

    pub(crate) fn set_paused(&self, is_paused: bool) {
        if self.is_paused.swap(is_paused, Relaxed) == is_paused {
            return;
        }
        if let Some(ring) = self.own_ring() {
            ring.note_pause(self.meter.wall_time().filter(|_| !is_paused));
        } else if !self.has_paused.swap(true, Relaxed) {
            self.with_strings(|strings, trace| {
                strings.add_marks([IndexEntry::pause_mark()], trace)
            });
        }
    }
}
