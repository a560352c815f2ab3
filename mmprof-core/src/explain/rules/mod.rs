//! The rules that give advice, one in each file.
//!
//! A rule checks its precondition against the recording, and says nothing unless that is known to
//! hold. Some rules find a cause of their own. The others add advice to a cause that was measured.

mod context;
mod table;

mod build_override;
mod changed_flags;
mod changed_variable;
mod compiled_twice;
mod const_evaluation;
mod costly_feature;
mod debug_info;
mod dependency_docs;
mod doctest_edition;
mod fat_lto;
mod feature_flip;
mod generic_body;
mod glob_imports;
mod growing_type;
mod inline_always;
mod large_const;
mod large_literal;
mod many_impls;
mod one_codegen_unit;
mod quadratic_cleanup;
mod recursive_macro;
mod script_always_runs;
mod send_per_method;
mod timestamp_only;
mod two_versions;
mod unused_dependency;
mod unwatched_files;

pub(super) use context::Context;
pub(super) use table::{advise, find};
