//! An open profile, and its events one at a time.

mod clock;
mod event;
mod filter;
mod payload;
mod profile;
mod raw;
mod view;

pub(crate) use clock::{Clock, TimedFilter};
pub use event::{Event, LightweightEvent};
pub use filter::Filter;
pub(crate) use filter::NameMatcher;
pub use payload::{EventPayload, Timestamp};
pub use profile::{EventCounts, FileInfo, ProfilingData};
pub(crate) use raw::RawEvents;
pub use view::{EventRef, EventValue};
