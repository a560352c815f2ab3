//! Why a profiler cannot be used.

use crate::error::BoxError;
use crate::metric::Metric;
use crate::os::FileError;
use std::io;
use std::path::PathBuf;
use std::process::ExitStatus;

pub(super) type Result<T, E = ProfilerError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProfilerError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    File(#[from] FileError),
    #[error("cannot run `{program}`; install it, as with `apt install {package}`")]
    NotInstalled {
        program: &'static str,
        package: &'static str,
        #[source]
        cause: io::Error,
    },
    #[error("cannot run `{}`; install {kit}, and put {name} on the PATH or its path in {variable}", .program.display())]
    NoWindowsTool {
        program: PathBuf,
        name: &'static str,
        variable: &'static str,
        kit: &'static str,
        #[source]
        cause: io::Error,
    },
    #[error("`{command}` failed ({status}): {output}")]
    ToolFailed { command: String, status: ExitStatus, output: String },
    #[error(
        "`perf record` does not work here. If sampling is forbidden, run `sysctl kernel.perf_event_paranoid=2`, or let the container call perf_event_open. perf said:\n{stderr}"
    )]
    PerfRefused { stderr: String },
    #[error("`perf script` cannot read `{}` ({status})", .path.display())]
    PerfScript { path: PathBuf, status: ExitStatus },
    #[error(
        "cannot start the trace; it needs an elevated shell (\"Run as administrator\"), and a machine with CPU counters"
    )]
    TraceNotStarted(#[source] BoxError),
    #[error("the trace may still be running; run `xperf -stop {name}`")]
    TraceNotStopped {
        name: &'static str,
        #[source]
        cause: BoxError,
    },
    #[error("cannot read xperf's dump of the build")]
    Dump(#[source] BoxError),
    #[error("this profiler does not measure `{}`; {}", .0.name(), remedy(*.0))]
    DoesNotMeasure(Metric),
    #[error("there is no {file_name} under `{}`; the compiler must be a binary, not a script that launches one", .directory.display())]
    NoOutput { file_name: &'static str, directory: PathBuf },
    #[error("no compiler was started, so there are no counts")]
    NoCounts,
}

fn remedy(metric: Metric) -> &'static str {
    match metric {
        Metric::Instructions => metric.remedy(),
        _ => "leave out `--profiler`, or give `--metric instructions`, `cpu` or `memory`",
    }
}
