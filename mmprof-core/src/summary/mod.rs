//! The totals of profiles and builds, and the files in which they are saved.

mod build;
mod coverage;
mod incomplete;
mod kept;
mod profile;
mod saved;
mod summarize;

pub use build::BuildSummary;
pub(crate) use coverage::{Amounts, Coverage, TimedPackage};
pub use incomplete::Incomplete;
pub use kept::{BuildFacts, KeptCause};
pub(crate) use kept::{Floor, is_small_items_key, small_items_key};
pub use profile::ProfileSummary;
