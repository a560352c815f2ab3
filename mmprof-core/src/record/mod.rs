//! Runs cargo with this program wrapping every process that cargo starts.
//!
//! Only the profiled compiler gets the nightly flags and `RUSTC_BOOTSTRAP`. Cargo and the build
//! scripts see the user's own toolchain, flags and configuration.

mod arguments;
mod assemble;
mod cache;
mod config;
pub(crate) mod copy;
mod destination;
mod error;
mod facts;
mod footprint;
mod listener;
mod lock;
mod note;
mod package_files;
mod packages;
mod packing;
mod plan;
mod reasons;
mod recording;
mod redaction;
mod runner;
mod settings;
mod shim;
mod stopwatch;
mod toml_keys;
mod toolchain;
mod trial;
mod waits;
mod workspace;

pub(crate) use destination::{has_recording, make_room};
pub use destination::{mark_outdated, remove_recording, units};
pub use error::RecordError;
pub(crate) use facts::{FeatureChoice, SpareFeature, feature_choices, has_only_macros};
pub use footprint::backdate;
pub(crate) use footprint::{IGNORE_FILE, create_ignored};
pub(crate) use lock::Lock;
pub use recording::{Extent, Recorded, Recording};
pub use shim::run_if_invoked;
pub use toolchain::Toolchain;
pub(crate) use trial::{Linking, PathDependencies};
pub use workspace::Workspace;
