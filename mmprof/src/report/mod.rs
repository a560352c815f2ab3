//! Lays out totals and comparisons. Several commands print each.

pub mod build;
pub mod comparison;
pub mod counters;
pub mod open_intervals;
pub mod summary;
