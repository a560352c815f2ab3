//! The totals of profiles and builds, and the files in which they are saved.

mod build;
mod kept;
mod profile;
mod saved;
mod summarize;

pub use build::BuildSummary;
pub use kept::{BuildFacts, KeptCause};
pub(crate) use kept::{Floor, small_items_key};
pub use profile::ProfileSummary;
