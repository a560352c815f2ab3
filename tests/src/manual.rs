//! Has rustdoc test the code in the docs.

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../measureme/README.md")]
mod measureme_readme {}

#[doc = include_str!("../../analyzeme/README.md")]
mod analyzeme_readme {}

#[doc = include_str!("../../docs/recording.md")]
mod recording {}

#[doc = include_str!("../../docs/programs.md")]
mod programs {}

#[doc = include_str!("../../docs/reading.md")]
mod reading {}
