//! Measures the total cost of each compiler process, including its children.
//!
//! Linux counts each process as it runs. Windows has one trace for the whole machine, so each
//! process records its identity, and its counts are extracted after the build.

mod divide;
mod logger;
mod measure;
#[cfg(not(windows))]
#[cfg_attr(
    not(all(
        target_os = "linux",
        not(target_env = "ohos"),
        any(target_arch = "x86_64", target_arch = "aarch64")
    )),
    path = "no_perf.rs"
)]
mod perf;
mod unit;

pub(crate) use divide::divide_trace;
pub use logger::{Logger, NEEDS_TRACE, guard_logger_if_invoked};
pub(crate) use measure::measure;
pub use unit::{FILE_NAME, UnitCounts, read_units};
