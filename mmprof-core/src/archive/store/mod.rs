//! The stores in which an archive's objects are kept.

mod directory;
mod interface;
#[cfg(feature = "s3")]
mod s3;

pub(super) use directory::DirectoryStore;
#[cfg(test)]
pub(super) use interface::Produce;
pub use interface::TimeLimits;
pub(super) use interface::{Listing, Object, Store};
#[cfg(feature = "s3")]
pub(super) use s3::S3Store;
