//! Everything that follows from nesting. One walk computes it, and each analysis is a visitor.

mod check;
mod group;
mod items;
mod open_intervals;
mod results;
mod stacks;
mod summary;
mod timeline;
mod tree;
mod untangle;
pub(crate) mod walk;

pub use group::Group;
pub use open_intervals::OpenInterval;
pub use results::{AnalysisResults, ArtifactSize, QueryData};
pub use stacks::{MAX_STACK_DEPTH, collapse_stacks};
pub(crate) use stacks::{Stack, StackId, StackTrie};
pub use summary::{LabelSummary, Summary};
pub use timeline::{ThreadTime, Timeline};
pub use tree::{Call, CallTree};
pub(crate) use untangle::untangle;
