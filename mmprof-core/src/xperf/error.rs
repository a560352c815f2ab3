//! Why a dump gives no totals.

use std::io;

#[derive(Debug, thiserror::Error)]
#[error("{fault} (at line {line})")]
pub struct DumpError {
    pub(super) line: u64,
    #[source]
    pub(super) fault: Fault,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error(
        "it has no line `BeginHeader`, so it is empty, truncated, not a dump or has lost its line ends; make one with `xperf -i TRACE.etl -o DUMP.txt`"
    )]
    NotADump,
    #[error(
        "a line is over 1 MiB long, so it is not a dump; make one with `xperf -i TRACE.etl -o DUMP.txt`"
    )]
    LongLine,
    #[error(
        "the file is truncated inside its last line, which has no line end; make the dump again"
    )]
    NoLineEnd,
    #[error("the file is truncated {0}; make the dump again")]
    Truncated(&'static str),
    #[error(
        "the header is missing the event `{0}`; the columns must be separated by commas, and the trace started with `-eflag CSWITCH+PROC_THREAD -PMC InstructionRetired:CSWITCH`"
    )]
    MissingEvent(&'static str),
    #[error("the header of `{event}` is missing the column `{column}`")]
    MissingColumn { event: &'static str, column: &'static str },
    #[error(
        "the header of `Pmc` is missing the columns of the counters; start the trace with `-PMC InstructionRetired:CSWITCH`"
    )]
    NoCounters,
    #[error("the header names the counter `{0}` twice")]
    RepeatedCounter(String),
    #[error("the line after the header must start with `OS Version:` and give a number for `{0}`")]
    NoLossCount(&'static str),
    #[error(
        "the trace has lost {events} events and {buffers} buffers (`Events Lost`, `Buffers lost`), so its totals would be wrong; trace again with fewer programs running, or a faster disk"
    )]
    Lost { events: u64, buffers: u64 },
    #[error(
        "no `Pmc` line follows the header; the file is truncated, or the machine has no counters, as is usual in a virtual machine"
    )]
    NoCounts,
    #[error("a line is truncated, or is missing a column that the header names")]
    ShortLine,
    #[error("a `Pmc` line has a value whose column is missing from the header")]
    UnnamedCounter,
    #[error("`{0}` is not a whole number")]
    NotANumber(String),
    #[error("`{0}` is not a process with its pid in parentheses")]
    NotAProcess(String),
    #[error(
        "a `Pmc` line is not followed by the `CSwitch` of its time; lines are missing or out of order"
    )]
    StrayCounts,
    #[error("the time or a counter of CPU {0} decreases; lines are damaged or out of order")]
    Decreases(u64),
    #[error("a switch of CPU {0} before this one has no `Pmc` line; lines are missing")]
    Gap(u64),
    #[error("a total does not fit in 64 bits")]
    Overflow,
}
