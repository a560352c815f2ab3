//! The one-line calls: scopes, marks, gauges and spans, which store their own labels and record on
//! the current thread, and the process-wide profiler that [`scope!`](crate::scope) uses.

mod global;
mod labels;
mod scope;
mod scope_macro;
mod span;
mod threads;

pub use global::global;
pub use scope_macro::ScopeSite;
pub use span::{SpanGuard, SpanTime};
