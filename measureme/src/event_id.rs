//! Event ids: a label, then any number of arguments, each preceded by [`SEPARATOR_BYTE`].

#[doc(inline)]
pub use crate::format::ids::{EventId, SEPARATOR_BYTE};
pub use crate::profiler::EventIdBuilder;
