//! The files of a recording, and how they are found.

mod build;
mod costs;
mod facts;
mod fallback;
mod input;
mod json;
mod log;
mod names;
mod search;
mod stats;
mod timeline;
mod unit_name;

pub use analyzeme::unstable::complete_stem as resolve_stem;
pub use build::Build;
pub use costs::{Cost, ProcessCosts, Reading};
pub(crate) use facts::{
    Declaration, Facts, FeatureRequest, Flip, Globs, Place, Profile, Saving, Setting, Shape,
    ShapeKind, Sign, SourceFacts, SpareFeatures, Transient, UnitFacts,
};
pub use fallback::Fallback;
pub use input::Input;
pub use log::{BuildLog, Milestone, Package, Reuse, Scope, Status, Trigger, Unit, UnitKind, Wait};
pub(crate) use log::{file_in_reason, has_other_version};
pub(crate) use names::{
    OUTDATED_MARKER, RUNS_DIRECTORY, UNFINISHED_DIRECTORY, UNIT_MARKER, details_path,
    earlier_run_of, identity, is_details_name, is_of_earlier_run, is_profile_name,
    profile_of_side_file,
};
pub(crate) use search::{search, without_duplicates};
pub use stats::CompilerStats;
pub use unit_name::CompilerUnit;
pub(crate) use unit_name::{Role, UnitName};
