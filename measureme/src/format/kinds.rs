//! The kinds of the events that programs other than rustc record. `docs/formats.md` specifies them.

/// An instant.
pub const MARK: &str = "Mark";
/// An instant that gives the time, and then an integer: the value.
pub const GAUGE: &str = "MeasuremeGauge";
/// An instant at a span's end, and then an integer: the time of its start.
pub const SPAN: &str = "MeasuremeSpan";
/// An integer: the time of a span's start. It reveals a span that never ends.
pub const SPAN_START: &str = "MeasuremeSpanStart";
/// An integer that replaces the instant of [`SPAN`] for a span that ended earlier: the time of its
/// end.
pub const SPAN_END: &str = "MeasuremeSpanEnd";
/// An integer that withdraws a [`SPAN_START`] of the same value.
pub const SPAN_CANCEL: &str = "MeasuremeSpanCancel";
/// An integer, the time of a span's start, which makes the [`SPAN_END`] before it a provisional
/// end. That end applies if the span gets no other.
pub const SPAN_HOLD: &str = "MeasuremeSpanHold";
/// An integer that withdraws a [`SPAN_HOLD`] of the same value.
pub const SPAN_RELEASE: &str = "MeasuremeSpanRelease";

/// An interval that stands for the part of its parent whose events a ring has overwritten.
pub const GAP: &str = "MeasuremeGap";
/// The label of a [`GAP`].
pub const OVERWRITTEN: &str = "<overwritten>";

/// Separates the target and the name in a label of `tracing-measureme`.
pub const TARGET_SEPARATOR: &str = ": ";
