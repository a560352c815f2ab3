#![doc = include_str!("../README.md")]

mod by;
mod error;
mod explain;
mod items;
mod metric;
mod notice;
mod redact;
mod summary;

// What `mmprof` needs beyond the names below. These modules may change in any release.
#[doc(hidden)]
pub mod archive;
#[doc(hidden)]
pub mod compare;
#[doc(hidden)]
pub mod os;
#[doc(hidden)]
pub mod profilers;
#[doc(hidden)]
pub mod record;
#[doc(hidden)]
pub mod recording;
#[doc(hidden)]
pub mod text;
#[doc(hidden)]
pub mod tune;
#[doc(hidden)]
pub mod xperf;

pub use analyzeme::unstable::labels::is_size_in_bytes;
pub use analyzeme::unstable::{GenericCopy, NO_ITEM, OwnerKind};
pub use analyzeme::{GaugeRow, SpanRow};
pub use by::By;
pub use compare::{ChangedDependency, ChangedSetting, Comparison, Grown, Growth, RowKey, Runs};
pub use error::BuildError;
pub use explain::{
    Cause, CauseKind, Dependency, KeyChange, Part, PathStep, Remedy, Report, SharedPackages,
    Spending,
};
pub use items::ItemRow;
pub use metric::Metric;
#[doc(hidden)]
pub use notice::{Notice, Notify};
pub use recording::{
    Build, BuildLog, CompilerStats, CompilerUnit, Cost, Fallback, Input, Milestone, Package,
    ProcessCosts, Reuse, Scope, Status, Trigger, Unit, UnitKind, Wait,
};
#[doc(hidden)]
pub use summary::BuildFacts;
pub use summary::{BuildSummary, Incomplete, KeptCause, ProfileSummary};
