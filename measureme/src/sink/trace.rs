//! The sink's timings of itself.
//!
//! The sink works under locks that recording an event needs, so it only notes its spans here. The
//! profiler turns them into events once the locks are released.

use std::cell::Cell;

/// Something the sink spends time on.
#[derive(Clone, Copy, Debug)]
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
pub(crate) struct Span {
    pub(crate) activity: Activity,
    pub(crate) start: u64,
    pub(crate) end: u64,
}

thread_local! {
    // `ManuallyDrop` keeps this usable during thread-local teardown. It leaks nothing, because
    // every call into the sink takes its spans before it returns.
    static PENDING: Cell<std::mem::ManuallyDrop<Vec<Span>>> =
        const { Cell::new(std::mem::ManuallyDrop::new(Vec::new())) };
}

pub(super) fn note_span(span: Span) {
    let mut spans = take_spans();
    spans.push(span);
    PENDING.set(std::mem::ManuallyDrop::new(spans));
}

/// This thread's spans, in the order in which they ended.
pub(crate) fn take_spans() -> Vec<Span> {
    std::mem::ManuallyDrop::into_inner(PENDING.take())
}
