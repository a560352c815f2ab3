//! Events, one at a time.

mod event;
mod filter;
mod payload;
mod raw;
mod view;

pub use event::{Event, LightweightEvent};
pub use filter::Filter;
pub(crate) use filter::NameMatcher;
pub use payload::{EventPayload, Timestamp};
pub(crate) use raw::RawEvents;
pub use view::{EventRef, EventValue};
