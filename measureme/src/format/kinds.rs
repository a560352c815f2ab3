//! The kinds of the events that programs other than rustc record. `docs/formats.md` specifies them.

/// An instant.
pub const MARK: &str = "Mark";
/// An instant that gives the time, and then an integer: the value.
pub const GAUGE: &str = "MeasuremeGauge";
/// An instant at a span's end, and then an integer: the time of its start.
pub const SPAN: &str = "MeasuremeSpan";
/// An integer: the time of a span's start. It tells of a span that never ends.
pub const SPAN_START: &str = "MeasuremeSpanStart";
