use super::CounterKind;
use std::{fmt, io};

/// Why a counter is not available. The message gives the cause and the remedy.
#[derive(Debug)]
pub struct CounterError {
    kind: CounterKind,
    cause: Cause,
}

// Each target constructs only some of these.
#[allow(dead_code)]
#[derive(Debug)]
pub(super) enum Cause {
    Refused(io::Error),
    NoUsage(io::Error),
    FewDescriptors,
    NotCounting,
    UnsupportedCpu,
    UnsupportedTarget,
    NeedsBuilder,
}

impl CounterError {
    pub(super) fn new(kind: CounterKind, cause: Cause) -> Self {
        Self { kind, cause }
    }

    /// Returns the counter that was asked for.
    pub fn kind(&self) -> CounterKind {
        self.kind
    }

    /// Returns the operating system's error, if that is the cause.
    pub fn io_error(&self) -> Option<&io::Error> {
        match &self.cause {
            Cause::Refused(error) | Cause::NoUsage(error) => Some(error),
            _ => None,
        }
    }
}

impl fmt::Display for CounterError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot use the counter `{}`: ", self.kind)?;
        match &self.cause {
            Cause::Refused(error) => write!(f, "perf_event_open: {error}; {}", remedy(error)),
            Cause::NoUsage(error) => write!(f, "the kernel does not report it: {error}; use `wall-time`"),
            Cause::FewDescriptors => f.write_str(
                "it needs a descriptor, and the process has few to spare; raise the limit with `ulimit -n`",
            ),
            Cause::NotCounting => f.write_str(
                "the kernel does not run it; stop other programs that use the CPU's counters, or on a CPU with two kinds of core, keep to the big ones with `taskset`",
            ),
            Cause::UnsupportedCpu => {
                f.write_str("this CPU has no known event to subtract; use `instructions:u`")
            }
            Cause::UnsupportedTarget => f.write_str("it needs Linux on x86-64 or aarch64; use `wall-time`"),
            Cause::NeedsBuilder => write!(
                f,
                "`Counter` has no variant for it; set MEASUREME_COUNTER={} or use `Profiler::builder()`",
                self.kind
            ),
        }
    }
}

fn remedy(error: &io::Error) -> &'static str {
    const TOO_MANY_OPEN_FILES: i32 = 24;
    match error.kind() {
        io::ErrorKind::PermissionDenied => {
            "run `sysctl kernel.perf_event_paranoid=2`, or in a container allow the perf_event_open system call"
        }
        _ if error.raw_os_error() == Some(TOO_MANY_OPEN_FILES) => {
            "raise the limit with `ulimit -n`"
        }
        _ => {
            "this machine does not offer the event, as is usual for hardware events in a virtual machine; `cpu-clock` and `wall-time` need no hardware counters"
        }
    }
}

impl std::error::Error for CounterError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.io_error()?)
    }
}
