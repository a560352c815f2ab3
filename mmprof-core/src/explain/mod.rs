//! Why a build took as long as it did.

mod breakdown;
mod cause;
mod cause_kind;
mod causes;
mod compilations;
mod critical_path;
mod delay;
mod dependencies;
mod hotspots;
mod rebuilds;
mod remedy;
mod report;
mod rules;
mod spending;
mod wall_costs;

pub use cause::Cause;
pub use cause_kind::CauseKind;
pub use critical_path::PathStep;
pub use dependencies::{Dependency, SharedPackages};
pub use remedy::{KeyChange, Remedy};
pub use report::Report;
pub use spending::{Part, Spending};
