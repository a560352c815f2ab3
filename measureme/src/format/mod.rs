//! The bytes on disk, defined once for the recorder and for `analyzeme`.
//!
//! This path is private to the two crates, which are released together. What users need is
//! re-exported from the crate root.

pub mod file_header;
pub mod ids;
pub mod index;
pub mod kinds;
pub mod metadata;
pub mod page;
pub mod raw_event;
pub mod ring;
pub mod side_file;
pub mod wide_event;
pub mod writer;

pub use crate::os::uptime::Uptime;

/// The error type of the signatures that upstream defines.
pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Returns the `N` bytes at `offset`. Callers pass fixed-size records, so the bounds check folds
/// away.
#[inline(always)]
pub fn field<const N: usize>(record: &[u8], offset: usize) -> [u8; N] {
    let bytes = record.get(offset..).and_then(<[u8]>::first_chunk);
    bytes.copied().unwrap_or([0; N])
}
