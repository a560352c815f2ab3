//! Names for the work that has no item.

use super::{Owner, OwnerKind, Phase};

/// The key of the row for work that is no item's, and has no other name.
pub const NO_ITEM: &str = "<no item>";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Rest {
    #[default]
    Unknown,
    Parsing,
    Macros,
    Resolving,
    Lowering,
    Lints,
    ReadingMetadata,
    WritingMetadata,
    IncrementalCache,
    Collecting,
    Codegen,
    Translating,
    Optimizing,
    Emitting,
    OtherLlvm,
    Linking,
    Waiting,
    Profiler,
}

impl Rest {
    /// What an interval with this label is, with its children. Others are part of their parent.
    pub(crate) fn started_by(label: &str) -> Option<Self> {
        Some(match label {
            "parse_crate" => Self::Parsing,
            "macro_expand_crate" | "expand_crate" => Self::Macros,
            "resolve_crate" | "late_resolve_crate" | "resolver_for_lowering_raw" => Self::Resolving,
            "hir_crate" | "hir_lowering" | "hir_crate_items" => Self::Lowering,
            "lint_checking" | "early_lint_checks" | "pre_AST_expansion_lint_checks" => Self::Lints,
            "metadata_register_crate" | "metadata_load_macro" => Self::ReadingMetadata,
            _ if label.starts_with("metadata_decode_entry") => Self::ReadingMetadata,
            "generate_crate_metadata" => Self::WritingMetadata,
            _ if label.starts_with("incr_comp_") => Self::IncrementalCache,
            "collect_and_partition_mono_items" => Self::Collecting,
            "codegen_module" => Self::Translating,
            "LLVM_module_codegen_emit_obj" | "LLVM_module_codegen_emit_asm" => Self::Emitting,
            _ if label.starts_with("LLVM") && label.contains("_optimize") => Self::Optimizing,
            _ => match Phase::started_by(label)? {
                Phase::Codegen if label.starts_with("LLVM") => Self::OtherLlvm,
                Phase::Codegen => Self::Codegen,
                Phase::Linking => Self::Linking,
                Phase::Profiler => Self::Profiler,
                Phase::FrontEnd | Phase::Waiting => return None,
            },
        })
    }

    /// Whether this label's self time is a wait. `codegen_crate` hands each piece of work to
    /// another interval, and does next to nothing between them but wait for a free thread.
    pub(crate) fn is_wait(label: &str) -> bool {
        super::only_waits(label) || label == "codegen_crate"
    }

    pub(crate) fn is_llvm(self) -> bool {
        matches!(self, Self::Optimizing | Self::Emitting | Self::OtherLlvm)
    }

    pub(crate) fn owner(self) -> Owner {
        let name = match self {
            Self::Unknown => NO_ITEM,
            Self::Parsing => "<parsing>",
            Self::Macros => "<expanding macros, and parsing modules>",
            Self::Resolving => "<resolving names>",
            Self::Lowering => "<lowering the syntax tree>",
            Self::Lints => "<lints>",
            Self::ReadingMetadata => "<reading dependencies' metadata>",
            Self::WritingMetadata => "<writing metadata>",
            Self::IncrementalCache => "<the incremental cache>",
            Self::Collecting => "<finding the copies of generic code>",
            Self::Codegen => "<preparing to generate code>",
            Self::Translating => "<building LLVM's input>",
            Self::Optimizing => "<LLVM, optimising modules>",
            Self::Emitting => "<LLVM, writing object files>",
            Self::OtherLlvm => "<LLVM, loading and joining modules>",
            Self::Linking => "<linking>",
            Self::Waiting => "<waiting for other threads>",
            Self::Profiler => "<the profiler itself>",
        };
        let kind = match self {
            Self::Waiting => OwnerKind::Waiting,
            Self::Profiler => OwnerKind::Profiler,
            _ => OwnerKind::Other,
        };
        Owner::new(name.to_owned(), kind)
    }
}
