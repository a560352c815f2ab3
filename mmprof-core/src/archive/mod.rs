//! Stores profiles by key, in a directory or on S3.

mod builds;
mod date;
mod error;
mod get;
mod history;
mod key;
mod keys;
mod location;
mod manifest;
mod prune;
mod put;
#[cfg(test)]
mod races;
mod selection;
mod store;

pub use builds::{Contents, DatedBuild, Wanted};
pub use date::Date;
pub use error::ArchiveError;
pub use history::{FoundStep, History, Point, Series};
pub use key::Key;
pub use keys::{Archive, Listed, StoredKey};
pub use location::Location;
pub use store::TimeLimits;
