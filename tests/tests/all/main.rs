//! One binary, because linking takes longer than most of these tests.

mod analysis;
mod builds;
mod counters;
mod damage;
mod deaths;
#[cfg(unix)]
mod depending;
mod global;
mod hosts;
mod inputs;
mod kills;
mod layers;
mod mapped;
mod ordering;
mod outages;
mod packed;
mod paths;
mod processes;
mod programs;
mod recording;
mod reports;
mod ring;
mod safety;
mod scale;
mod sinks;
mod support;
mod upstream;
mod waits;
