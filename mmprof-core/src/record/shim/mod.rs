//! The shims that wrap rustc, rustdoc, build scripts and the programs that cargo runs.

mod attempt;
mod bootstrap;
mod compilation;
mod compiler;
mod dispatch;
mod external;
mod extra_output;
mod invocation;
#[cfg(target_os = "linux")]
mod lease;
mod profiling;
mod programs;
mod version;
mod watch;

pub use dispatch::run_if_invoked;
pub(super) use profiling::is_compiler_cache;
pub(super) use watch::asks_to_end;
