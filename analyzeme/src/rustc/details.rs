//! What a recording keeps beside a profile, to name its items and divide LLVM's time.
//! `docs/formats.md` specifies the file.

use super::location::SourceLocation;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The facts about one compilation that rustc's profile lacks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    /// [`Self::VERSION`] when it was written.
    pub version: u64,
    /// The definitions, by [item path](crate::item_path).
    pub definitions: BTreeMap<String, Definition>,
    /// The functions that LLVM compiled.
    pub functions: Vec<Function>,
    /// The macro that produced the most code. It is measured only where expansion was slow.
    pub largest_macro: Option<LargestMacro>,
}

impl Details {
    /// The version that this release writes.
    pub const VERSION: u64 = 1;
}

/// Describes the last segment of an item path as it is in the source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// The kind of definition.
    #[serde(flatten)]
    pub form: Form,
    /// Where the workspace defines it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<SourceLocation>,
}

/// The kinds of [`Definition`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Form {
    /// A module.
    Module,
    /// A trait, or anything else whose members are items of their own.
    Scope,
    /// An impl.
    Impl {
        /// Such as `Hasher` or `<Error as Display>`.
        name: String,
    },
    /// What a derive has generated.
    Derive {
        /// Such as `Deserialize`.
        macro_name: String,
        /// The type that it is on.
        type_name: String,
    },
    /// What another macro has generated, if it has no known name.
    MacroCall {
        /// Such as `table!` or `#[wasm_bindgen]`.
        macro_name: String,
    },
    /// An item of the binary's library of the same name, which has the definition.
    OfLibrary,
    /// A function, type or constant. It owns everything inside it that has no definition.
    #[serde(other)]
    Item,
}

/// All the instantiations of one function that LLVM compiled.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Function {
    /// The function's item path.
    pub path: String,
    /// The number of instantiations.
    pub copies: u64,
    /// rustc's estimate of their size, in statements.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size: Option<u64>,
    /// Nanoseconds in LLVM's optimiser.
    pub optimizing: u64,
    /// Nanoseconds in emitting machine code.
    pub emitting: u64,
    /// The costliest few instantiations, if there are several.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub largest_copies: Vec<GenericCopy>,
}

/// One instantiation of a generic function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GenericCopy {
    /// The function's name, with its type arguments.
    pub name: String,
    /// LLVM's time for it, in nanoseconds.
    pub llvm_time: u64,
}

/// The `macro_rules` macro that produced most of the code that macros produced in a crate.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LargestMacro {
    /// Such as `tally!`.
    pub name: String,
    /// Where the workspace defines it.
    pub location: Option<SourceLocation>,
}
