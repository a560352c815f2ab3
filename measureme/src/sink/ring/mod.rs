//! The ring sink: the newest events, in one file of a fixed size that is mapped into memory.
//!
//! | module | job |
//! |---|---|
//! | [`lanes`] | the log of events, whose oldest chunks are reused |
//! | [`heap`], [`text`] | the strings, and how long each lives |
//! | [`spans`], [`names`] | what has to outlast the log: open spans, and the names of threads and virtual ids |
//! | [`file`], [`size`] | creating the file, and replacing it with a profile |
//! | [`sink`] | the [`Ring`], which the recorder calls |
//!
//! A ring has no pages, so the recorder calls it directly and its queue stays empty. Recording
//! never waits for a lock. Readers never write, and validate each part after copying it.

mod file;
mod heap;
mod lanes;
#[cfg(all(test, measureme_loom))]
mod model;
mod names;
mod sink;
mod size;
mod spans;
mod text;

pub(super) use sink::open;
pub(crate) use sink::{Entry, Lifetime, Ring};
pub(crate) use size::{DEFAULT_SIZE, parse_size};
pub(crate) use text::Text;
