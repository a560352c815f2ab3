//! The sink's timings of itself. A call into the sink fills a [`Trace`], which its caller records.

use crate::counters::Meter;

/// Something the sink spends time on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Activity {
    WritePages,
    WaitForQueue,
    WaitForStorage,
    FinalFlush,
}

impl Activity {
    pub(crate) const ALL: [Self; 4] =
        [Self::WritePages, Self::WaitForQueue, Self::WaitForStorage, Self::FinalFlush];

    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::WritePages => "sink_write_pages",
            Self::WaitForQueue => "sink_wait_for_queue",
            Self::WaitForStorage => "sink_wait_for_storage",
            Self::FinalFlush => "sink_final_flush",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct TimedActivity {
    pub(crate) activity: Activity,
    pub(crate) start: u64,
    pub(crate) end: u64,
}

/// The activities of one call, in the order in which they ended. The default times nothing.
#[derive(Default)]
pub(crate) struct Trace<'a> {
    meter: Option<&'a Meter>,
    /// `None` until the first, which makes a trace that is not used cheaper to build.
    activities: Option<Vec<TimedActivity>>,
    leaves_out_waits: bool,
}

impl<'a> Trace<'a> {
    #[inline(always)]
    pub(crate) fn new(meter: Option<&'a Meter>) -> Self {
        Self { meter, activities: None, leaves_out_waits: false }
    }

    /// Runs `work` and times it as `activity`. This allocates, so the caller must hold no lock but
    /// the writer lock.
    pub(crate) fn time<R>(&mut self, activity: Activity, work: impl FnOnce(&mut Self) -> R) -> R {
        let is_wait = matches!(activity, Activity::WaitForQueue | Activity::WaitForStorage);
        let Some(meter) = self.meter.filter(|_| !(is_wait && self.leaves_out_waits)) else {
            return work(self);
        };
        let start = read(meter);
        let result = work(self);
        let end = read(meter);
        let activities = self.activities.get_or_insert_default();
        match activities.last_mut() {
            // A thread that wakes and has to sleep again is still in the same wait.
            Some(last) if last.activity == activity && is_wait => last.end = end,
            _ => activities.push(TimedActivity { activity, start, end }),
        }
        result
    }

    pub(crate) fn leave_out_waits(&mut self) {
        self.leaves_out_waits = true;
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.activities.is_none()
    }

    pub(crate) fn take_activities(&mut self) -> Vec<TimedActivity> {
        self.activities.take().unwrap_or_default()
    }
}

/// Reads `meter`, whose code would otherwise be inlined twice into each use of [`Trace::time`].
#[inline(never)]
fn read(meter: &Meter) -> u64 {
    meter.read_end()
}
