//! What every store can do.

use crate::archive::error::{ArchiveError, Result};
use crate::archive::key::{Key, ObjectName};
use std::io::{Read, Write};
use std::time::{Duration, SystemTime};

#[derive(PartialEq)]
pub(in crate::archive) struct Object {
    pub(in crate::archive) name: ObjectName,
    pub(in crate::archive) size: u64,
    pub(in crate::archive) modified: SystemTime,
}

#[derive(Clone, Copy, PartialEq)]
pub(in crate::archive) enum Listing {
    Everything,
    /// The store may leave out all else, if that is faster.
    Manifests,
}

/// Writes an object's contents.
pub(in crate::archive) type Produce<'a> = &'a dyn Fn(&mut dyn Write) -> Result<()>;

/// An object appears whole or not at all.
pub(in crate::archive) trait Store: Sync {
    /// How many threads it pays to read with.
    fn readers(&self) -> usize;

    /// The first error that was of the store as a whole, such as a lost connection.
    fn failure(&self) -> Option<ArchiveError> {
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

/// The time limits of a store that is reached over a network.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// For the answer to one request, and for each piece of a download.
    pub timeout: Duration,
    /// For sending a request again, from its first failure.
    pub retry: Duration,
}
