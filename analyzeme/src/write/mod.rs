//! Writes profiles from existing events.

mod builder;
mod patch;
mod repair;
mod truncate;

pub use builder::ProfilingDataBuilder;
pub use patch::Patches;
pub use repair::RepairReport;
