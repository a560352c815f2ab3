//! File I/O, signal handling and memory mapping.

pub mod access;
mod draft;
mod file_error;
pub mod interrupt;
#[cfg(windows)]
mod job;
pub(crate) mod load;
pub mod mapping;
mod process;
mod waiting;

pub use draft::{ClosedDraft, Draft};
pub(crate) use draft::{Scratch, modified, read_json, write_file, write_json};
pub(crate) use file_error::OnFile;
pub use file_error::{Action, FileError};
#[cfg(windows)]
pub(crate) use job::Job;
pub use process::take_over_process;
pub(crate) use waiting::{Exit, wait_for};
