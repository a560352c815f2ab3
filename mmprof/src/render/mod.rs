//! Renders totals, comparisons and reports. Several commands share each of these.

pub mod artifacts;
pub mod build;
pub mod change;
pub mod comparison;
pub mod context;
pub mod counters;
pub mod history;
mod html;
pub mod items;
pub mod open_intervals;
mod page;
pub mod percentiles;
pub mod spans;
pub mod summary;
pub mod tuning;
pub mod verdict;
