//! Format detection, and the layouts that differ between versions.

mod compression;
mod version;

pub use compression::Compression;
#[cfg(feature = "zstd")]
pub(crate) use compression::PACKED_MAGIC;
pub(crate) use compression::{magic_of, read_magic};
pub(crate) use version::{BadHeader, Version};
