//! What rustc's labels mean.

use super::pass::Pass;
use super::phase::Phase;
use super::work::Work;
use crate::strings::NAMING_QUERIES;
use measureme::SINK_EVENT_KIND;
use measureme::rustc::QUERY_BLOCKED_EVENT_KIND;

/// Expands the crate's macros. Its self time is that of the `macro_rules` macros.
pub const EXPAND_CRATE: &str = "expand_crate";
/// Builds LLVM's input for one codegen unit.
pub const CODEGEN_UNIT: &str = "codegen_module";
/// Takes one codegen unit from the incremental cache.
pub const REUSED_CODEGEN_UNIT: &str = "codegen_copy_artifacts_from_incr_cache";
/// Runs for each impl of a trait, inside one of [`CHECK_TRAIT`].
pub const CHECK_IMPL: &str = "orphan_check_impl";
pub const CHECK_TRAIT: [&str; 2] = ["coherent_trait", "specialization_graph_of"];
/// Loads a crate, which is its argument.
pub const LOAD_CRATE: &str = "metadata_register_crate";
/// Runs for each function that the crate may call.
pub const SIGNATURE: &str = "fn_sig";
pub const PROVE_BOUND: &str = "evaluate_obligation";
/// These take time for each name that an import brings into a module.
pub const FOR_IMPORTS: [&str; 4] = [
    "compute_effective_visibilities",
    "finalize_imports",
    "lint_reexports",
    "resolve_check_unused",
];
/// These run for every item, in the order of the expanded source.
pub const IN_SOURCE_ORDER: [&str; 4] = [
    "check_well_formed",
    "check_item_well_formed",
    "check_impl_item_well_formed",
    "check_trait_item_well_formed",
];
/// One of these runs for nearly every item that rustc looks at, in any crate.
pub const FOR_ANY_ITEM: [&str; 3] = ["def_kind", "generics_of", "type_of"];
/// Nearly every compilation runs one of these.
pub(super) const COMMON_QUERIES: [&str; 9] = [
    "eval_to_allocation_raw",
    "evaluate_obligation",
    "hir_crate",
    "layout_of",
    "mir_borrowck",
    "mir_built",
    "optimized_mir",
    "type_of",
    "typeck",
];

/// Returns true if rustc spends this label's self time waiting for other threads. Their work has
/// its own rows, so adding the wait would count the same time twice.
pub fn only_waits(label: &str) -> bool {
    Meaning::of(label).role == Role::Waits
}

/// Returns true for work that only a profiled compiler does.
pub fn is_overhead(label: &str) -> bool {
    Meaning::of(label).work == Some(Work::Profiler)
}

/// Returns false for the two counts that rustc reports among its artifacts' sizes.
pub fn is_size_in_bytes(label: &str) -> bool {
    !matches!(label, "codegen_unit_size_estimate" | "cgu_instructions")
}

/// The categories that an interval sets for itself and its children. `None` inherits the parent's.
#[derive(Clone, Copy, Default)]
pub(crate) struct Meaning {
    pub(crate) phase: Option<Phase>,
    pub(crate) pass: Option<Pass>,
    pub(crate) work: Option<Work>,
    pub(crate) role: Role,
}

/// What is special about an interval itself. Children do not inherit it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Role {
    #[default]
    Plain,
    Waits,
    /// Its arguments are a procedural macro and the location of the call.
    CallsMacro,
    ChecksImpl,
    ProvesBound,
    /// It finds the paths by which users know foreign items.
    FindsPaths,
}

impl Meaning {
    /// Looks up a label or an event kind.
    pub(crate) fn of(name: &str) -> Self {
        let plain = Self::default();
        let pass = |pass| Self { pass: Some(pass), ..plain };
        let work = |work| Self { work: Some(work), ..plain };
        let starts = |phase, pass, work| Self {
            phase: Some(phase),
            pass: Some(pass),
            work: Some(work),
            ..plain
        };
        let codegen = |pass| starts(Phase::Codegen, pass, Work::Codegen);
        let has_prefix = |prefix| name.starts_with(prefix);
        match name {
            "parse_crate" => pass(Pass::Parsing),
            "macro_expand_crate" | EXPAND_CRATE => {
                Self { pass: Some(Pass::Macros), ..work(Work::Macros) }
            }
            "expand_invoc" => work(Work::Macros),
            "expand_proc_macro" => Self { role: Role::CallsMacro, ..work(Work::Macros) },
            "resolve_crate" | "late_resolve_crate" | "resolver_for_lowering_raw" => {
                pass(Pass::Resolving)
            }
            "hir_crate" | "hir_lowering" | "hir_crate_items" => pass(Pass::Lowering),
            "lint_checking" | "early_lint_checks" | "pre_AST_expansion_lint_checks" => {
                pass(Pass::Lints)
            }
            LOAD_CRATE | "metadata_load_macro" => pass(Pass::ReadingMetadata),
            "generate_crate_metadata" => pass(Pass::WritingMetadata),
            "visible_parent_map" => Self { role: Role::FindsPaths, ..plain },

            "typeck" | "typeck_root" => work(Work::Types),
            PROVE_BOUND => Self { role: Role::ProvesBound, ..work(Work::Traits) },
            "type_op_prove_predicate"
            | "codegen_select_candidate"
            | "normalize_canonicalized_projection"
            | "normalize_canonicalized_projection_ty" => work(Work::Traits),
            "crate_inherent_impls_overlap_check" => work(Work::Impls),
            CHECK_IMPL => Self { role: Role::ChecksImpl, ..plain },
            "mir_borrowck" => work(Work::Borrows),
            "eval_to_allocation_raw" | "eval_static_initializer" => work(Work::Constants),

            "collect_and_partition_mono_items" => {
                starts(Phase::Codegen, Pass::Collecting, Work::Generics)
            }
            "items_of_instance" => work(Work::Generics),
            // It does its work in child intervals, and between them waits for a free thread.
            "codegen_crate" => Self { role: Role::Waits, ..codegen(Pass::Codegen) },
            CODEGEN_UNIT => codegen(Pass::Translating),
            "LLVM_module_codegen_emit_obj" | "LLVM_module_codegen_emit_asm" => {
                codegen(Pass::Emitting)
            }
            // A wait counts as codegen work, so that one thread's work adds up to wall time.
            "LLVM_passes" | "LLVM_thinlto" | "finish_ongoing_codegen" | "join_worker_thread" => {
                Self { phase: Some(Phase::Waiting), role: Role::Waits, ..work(Work::Codegen) }
            }
            "link" | "link_crate" | "link_binary" | "link_rlib" | "run_linker" => {
                starts(Phase::Linking, Pass::Linking, Work::Linking)
            }
            QUERY_BLOCKED_EVENT_KIND => Self { phase: Some(Phase::Waiting), ..plain },
            NAMING_QUERIES | "llvm_dump_timing_file" | SINK_EVENT_KIND => {
                starts(Phase::Profiler, Pass::Profiler, Work::Profiler)
            }

            _ if CHECK_TRAIT.contains(&name) => work(Work::Impls),
            _ if has_prefix("metadata_decode_entry") => pass(Pass::ReadingMetadata),
            _ if has_prefix("incr_comp_") => {
                Self { pass: Some(Pass::IncrementalCache), ..work(Work::IncrementalCache) }
            }
            _ if has_prefix("LLVM") && name.contains("_optimize") => codegen(Pass::Optimizing),
            _ if has_prefix("LLVM") => codegen(Pass::OtherLlvm),
            _ if [CODEGEN_UNIT, "codegen_copy_artifacts", "copy_all_cgu"]
                .into_iter()
                .any(has_prefix) =>
            {
                codegen(Pass::Codegen)
            }
            _ => plain,
        }
    }
}
