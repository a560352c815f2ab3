//! The public API that programs record through: [`Profiler`], its builder and its guards.

mod builder;
mod event_id_builder;
mod guard;
pub(crate) mod label_cache;
#[cfg(all(test, measureme_loom))]
mod model;
mod recording;

pub use builder::ProfilerBuilder;
pub use event_id_builder::EventIdBuilder;
pub use guard::{DetachedTiming, TimingGuard};
pub use recording::Profiler;
