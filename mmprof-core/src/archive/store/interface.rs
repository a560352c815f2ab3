//! The interface that every store implements.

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
    /// Only manifests are needed. The store may omit other objects if that is faster.
    Manifests,
}

/// Writes an object's contents.
pub(in crate::archive) type Produce<'a> = &'a dyn Fn(&mut dyn Write) -> Result<()>;

/// An object store. Writes are atomic.
pub(in crate::archive) trait Store: Sync {
    /// Returns the number of threads worth reading with.
    fn readers(&self) -> usize;

    /// Returns the first store-wide error, such as a lost connection.
    fn failure(&self) -> Option<ArchiveError> {
        None
    }

    /// Lists all objects under `prefix`, in any order.
    fn list(&self, prefix: Option<&Key>, listing: Listing) -> Result<Vec<Object>>;

    /// Opens an object for reading. Returns `None` if it does not exist.
    fn download(&self, name: &ObjectName) -> Result<Option<Box<dyn Read + '_>>>;

    /// Writes a small object in one step. Returns `false` if it exists and may not be replaced.
    fn commit(&self, name: &ObjectName, bytes: Vec<u8>, replace: bool) -> Result<bool>;

    /// Streams an object of any size.
    fn upload(&self, name: &ObjectName, produce: Produce<'_>) -> Result<()>;

    /// Deletes an object. It is not an error if the object does not exist.
    fn delete(&self, name: &ObjectName) -> Result<()>;
}

/// The time limits of a store that is reached over a network.
#[derive(Clone, Copy, Debug)]
pub struct TimeLimits {
    /// The limit for each response, and for each chunk of a download.
    pub timeout: Duration,
    /// How long to keep retrying a request after its first failure.
    pub retry: Duration,
}
