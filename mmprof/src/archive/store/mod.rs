//! Where an archive's objects are kept.

mod folder;
#[cfg(feature = "s3")]
mod s3;

pub(super) use folder::FolderStore;
#[cfg(feature = "s3")]
pub(super) use s3::{Patience, S3Store};

use super::key::{Key, ObjectName};
use anyhow::Result;
use std::io::{Read, Write};
use std::time::SystemTime;

#[derive(PartialEq)]
pub(super) struct Object {
    pub(super) name: ObjectName,
    pub(super) size: u64,
    pub(super) modified: SystemTime,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Listing {
    Everything,
    /// The store may leave out all else, if that is faster.
    Manifests,
}

/// Writes an object's contents.
pub(super) type Produce<'a> = &'a dyn Fn(&mut dyn Write) -> Result<()>;

/// An object appears whole or not at all.
pub(super) trait Store: Sync {
    /// How many threads it pays to read with.
    fn readers(&self) -> usize;

    /// The first error that was of the store as a whole, such as a lost connection.
    fn failure(&self) -> Option<&str> {
        None
    }

    /// All objects under `prefix`, in any order.
    fn list(&self, prefix: Option<&Key>, listing: Listing) -> Result<Vec<Object>>;

    /// `None` if there is no such object.
    fn download(&self, name: &ObjectName) -> Result<Option<Box<dyn Read + '_>>>;

    /// Writes a small object in one step. Returns `false` if it exists and may not be replaced.
    fn commit(&self, name: &ObjectName, bytes: Vec<u8>, replace: bool) -> Result<bool>;

    /// Streams an object of any size.
    fn upload(&self, name: &ObjectName, produce: Produce<'_>) -> Result<()>;

    /// It is no error if the object is gone already.
    fn delete(&self, name: &ObjectName) -> Result<()>;
}
