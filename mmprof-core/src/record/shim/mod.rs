//! This program as cargo's compiler, documenter, build scripts and runner.

mod compiler;
mod dispatch;
mod inquiry;
mod invocation;
#[cfg(target_os = "linux")]
mod lease;
mod profiling;
mod programs;
mod version;
mod watch;

pub use dispatch::run_if_invoked;
pub(super) use profiling::is_compiler_cache;
pub(super) use watch::nanos_since;
