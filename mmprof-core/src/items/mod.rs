//! The items of source code that time belongs to: their rows, names, locations and instantiations.

mod align;
mod bodies;
mod cfg;
mod describe;
mod evidence;
mod functions;
mod gates;
mod headers;
mod llvm_trace;
mod macro_stats;
mod origins;
mod outline;
mod rows;
mod sizes;
mod source;
mod survey;
mod symbol;
mod syntax;
mod tokens;

pub(crate) use describe::{describe_all, on_large_stack};
pub(crate) use evidence::{Evidence, Variable};
pub(crate) use gates::{Gates, Loss};
pub(crate) use llvm_trace::read_totals;
pub use rows::ItemRow;
pub(crate) use rows::{Share, in_proportion, shares};
pub(crate) use survey::{Survey, relate};
