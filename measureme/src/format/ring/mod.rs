//! The ring sink's file, and how it becomes a profile. `docs/formats.md` specifies it.

pub mod layout;
pub(crate) mod log;
mod memory;
mod profile;
mod snapshot;
pub(crate) mod strings;

pub use memory::Memory;
pub(crate) use memory::{Word, store_bytes};
pub use profile::Written;
pub use snapshot::Snapshot;
