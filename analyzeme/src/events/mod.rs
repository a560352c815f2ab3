//! An open profile, and its events one at a time.

mod clock;
mod event;
mod filter;
mod iter;
mod payload;
mod profile;
mod raw;
mod value;
mod view;

pub(crate) use clock::{Clock, TimedFilter};
pub use event::{Event, LightweightEvent};
pub use filter::Filter;
pub(crate) use filter::NameMatcher;
pub use iter::EventCounts;
pub use payload::{EventPayload, Timestamp};
pub use profile::{FileInfo, ProfilingData};
pub(crate) use raw::RawEvents;
pub use value::EventValue;
pub use view::EventRef;
