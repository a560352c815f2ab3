//! Writes profiles from existing events.

mod builder;
mod patch;
mod repair;
mod truncate;
mod writer;

pub use builder::ProfilingDataBuilder;
pub use patch::Patches;
pub use repair::RepairReport;
pub(crate) use writer::ProfileWriter;
