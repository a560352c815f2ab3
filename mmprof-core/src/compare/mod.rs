//! Compares builds, and judges a change against a limit.

mod comparison;
mod configuration;
mod dependencies;
mod error;
mod experiment;
mod git;
mod growth;
mod items;
mod judgement;
mod measure;
mod row_key;
mod runs;
mod settings;
mod slowdowns;
mod unprofiled;
mod variant;

pub use comparison::Comparison;
pub use dependencies::ChangedDependency;
pub use error::CompareError;
pub use experiment::{Experiment, FunctionComparison, Reservation};
pub use growth::{Grown, Growth};
pub use judgement::{Gate, Judgement, Refusal, Side};
pub use row_key::RowKey;
pub use runs::Runs;
pub use settings::ChangedSetting;
pub(crate) use settings::Setup;
pub use variant::{BASE, CHANGE, Variant};
