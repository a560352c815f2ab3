//! The compiler passes, which own the time that belongs to no item.

use super::owner::{Owner, OwnerKind};

/// The key of the row for work that belongs to no item and no named pass.
pub const NO_ITEM: &str = "<no item>";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Pass {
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

impl Pass {
    pub fn is_llvm(self) -> bool {
        matches!(self, Self::Optimizing | Self::Emitting | Self::OtherLlvm)
    }

    /// Saved summaries hold these names, so they must not change.
    pub fn owner(self) -> Owner {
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
