//! Reduces what a recording holds to what may be shared. `docs/sharing.md` has the list.
//!
//! Each function here keeps what it knows to be harmless, and drops the rest. Applying one twice
//! changes nothing more, so a recording is redacted when it is made and again when it is read.

mod cargo;
mod digest;
mod key;
mod profile;
mod prose;
mod rustc;

pub(crate) use cargo::{cargo_command, what_is_built, withheld_digest};
pub(crate) use digest::{Fnv, digest};
pub(crate) use key::key_in;
pub(crate) use profile::{patches, redacted};
pub(crate) use prose::paths_in;
pub(crate) use rustc::{build_flags, command, rustflags};
