//! Writes profiles from existing events.

mod builder;
mod repair;
mod truncate;
mod writer;

pub use builder::ProfilingDataBuilder;
pub use repair::RepairReport;
pub(crate) use writer::ProfileWriter;
