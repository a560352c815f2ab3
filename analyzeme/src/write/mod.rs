//! Writing profiles from events that are already known.

mod builder;
mod repair;
mod truncate;
mod writer;

pub use builder::ProfilingDataBuilder;
pub use repair::RepairReport;
