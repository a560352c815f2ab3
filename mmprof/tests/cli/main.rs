//! The binaries, run as a user runs them.

mod archive;
#[cfg(feature = "classic")]
mod classic;
mod compare;
#[cfg(unix)]
mod counters;
mod diff;
mod export;
#[cfg(unix)]
mod fidelity;
#[cfg(unix)]
mod gate;
mod history;
mod inputs;
mod items;
#[cfg(unix)]
mod machine;
#[cfg(unix)]
mod manual;
mod metrics;
mod page;
mod programs;
#[cfg(feature = "s3")]
mod proxy;
mod reading;
#[cfg(unix)]
mod recipe;
mod record;
#[cfg(unix)]
mod record_faults;
mod recovery;
mod report;
mod ring;
#[cfg(unix)]
mod rules;
#[cfg(feature = "s3")]
mod s3;
#[cfg(unix)]
mod secrets;
mod simulated_trace;
#[cfg(unix)]
#[allow(dead_code, reason = "the cures are for the benchmark")]
mod slow_builds;
mod support;
#[cfg(feature = "parquet")]
mod tables;
#[cfg(unix)]
mod tune;
#[cfg(windows)]
mod windows_trace;
mod xperf;
