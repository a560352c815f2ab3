//! Analyses that depend on how intervals nest. One walk computes the nesting, and each analysis is
//! a visitor.

mod attribution;
mod batches;
mod check;
mod collapse;
mod decode;
mod durations;
mod group;
mod nesting;
mod open_intervals;
mod owner_table;
mod results;
mod row;
mod self_times;
mod slowest;
mod spans;
mod stack_tree;
mod summary;
mod tally;
mod timeline;
mod tree;
mod unnested;
pub(crate) mod walk;

pub use attribution::Owned;
pub use collapse::collapse_stacks;
#[cfg(feature = "perfetto")]
pub(crate) use decode::Interval;
pub(crate) use decode::{Needs, is_zeroed};
pub use durations::Durations;
pub(crate) use nesting::{NestingFixes, SortKey};
pub use open_intervals::OpenInterval;
pub(crate) use owner_table::OwnerTable;
pub use results::{AnalysisResults, ArtifactSize, LabelSummary, QueryData, Summary, nanos};
pub use row::Row;
pub use self_times::NestedInterval;
pub use slowest::Lasting;
pub use spans::{GaugeRow, SpanRow, SpansAndGauges};
pub use stack_tree::MAX_STACK_DEPTH;
pub(crate) use stack_tree::{Node, StackId, StackTree};
pub use summary::Overview;
pub use timeline::{ThreadTime, Timeline};
pub use tree::{Call, CallTree};
pub use unnested::AsyncSpan;
pub(crate) use unnested::{Kinds, Point, Unnested};
