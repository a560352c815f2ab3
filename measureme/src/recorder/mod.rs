//! The core of a profiler: it turns calls into events and hands them to a sink in a valid order.
//!
//! | module | job |
//! |---|---|
//! | [`record`] | the [`Recorder`], with the fast and the slow path of each event |
//! | [`event_buffers`], [`shard`], [`end_order`] | the buffers of events, and the order of their pages |
//! | [`corrections`], [`aliases`] | values that cannot be stored as they are |
//! | [`schedule`], [`flushing`] | the periodic flush |
//! | [`open_intervals`], [`closing`], `exit` | the end of a recording |
//! | [`inherited_strings`] | string ids that stay valid across a fork |
//! | [`ring`], [`pause`] | the calls that go to a ring, and pausing |

mod aliases;
mod cache;
mod closing;
mod corrections;
mod end_order;
mod event_buffers;
mod event_name;
#[cfg(not(all(test, measureme_loom)))]
pub(crate) mod exit;
mod flushing;
pub(crate) mod inherited_strings;
mod open_intervals;
mod pause;
mod record;
mod ring;
mod schedule;
mod shard;
mod sink_trace;

pub(crate) use cache::Cache;
pub(crate) use event_name::EventName;
pub(crate) use open_intervals::{DetachedSlot, Slot};
pub(crate) use record::{NOT_STARTED, Recorder};
pub(crate) use shard::{PerShard, ShardIndex};
pub use sink_trace::SINK_EVENT_KIND;
