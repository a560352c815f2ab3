//! The profilers that a compiler can run under, and readers for their output.

mod cachegrind;
pub mod counters;
mod error;
mod perf;
mod profiler;
mod samples;
mod symbols;

pub use cachegrind::check_valgrind;
pub use error::ProfilerError;
pub use perf::Sampling;
pub use profiler::{Detail, External, FIRST_MINOR_WITH_PROFILE, Profiler};
pub use samples::{Functions, Samples};
