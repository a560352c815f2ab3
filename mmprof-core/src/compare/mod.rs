//! Compares builds, and judges a change against a limit.

mod comparison;
mod copy;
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
mod variant;

pub use comparison::Comparison;
pub use error::CompareError;
pub use experiment::{Experiment, FunctionComparison};
pub use growth::{Grown, Growth};
pub use judgement::{Judgement, Side};
pub use row_key::RowKey;
pub use runs::Runs;
pub use settings::ChangedSetting;
pub use variant::{BASE, CHANGE, Variant};
