//! Everything that follows from nesting. One walk computes it, and each analysis is a visitor.

mod check;
mod collapse;
mod decode;
mod durations;
mod group;
mod items;
mod open_intervals;
mod owners;
mod results;
mod row;
mod self_times;
mod stack_tree;
mod summary;
mod tally;
mod timeline;
mod tree;
mod unnested;
mod untangle;
pub(crate) mod walk;

pub use collapse::collapse_stacks;
pub(crate) use decode::{Interval, Needs, is_zeroed};
pub use durations::Durations;
pub use open_intervals::OpenInterval;
pub(crate) use owners::Owned;
pub(crate) use results::nanos;
pub use results::{AnalysisResults, ArtifactSize, Group, LabelSummary, QueryData, Summary};
pub use row::Row;
pub use self_times::NestedInterval;
pub use stack_tree::MAX_STACK_DEPTH;
pub(crate) use stack_tree::{Node, StackId, StackTree};
pub(crate) use summary::Overview;
pub use timeline::{ThreadTime, Timeline};
pub use tree::{Call, CallTree};
pub use unnested::AsyncSpan;
pub(crate) use unnested::{Kinds, Point, Unnested};
pub(crate) use untangle::{Place, Tangles};
