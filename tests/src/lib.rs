//! Checks that the tests and the fuzz targets share.
#![allow(missing_docs)]

pub mod exercise;
pub mod fixture;
#[cfg(doctest)]
mod manual;
pub mod progress;
pub mod ring_ops;
pub mod side_ops;
pub mod sink_ops;
