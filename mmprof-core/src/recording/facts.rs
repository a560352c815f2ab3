//! The facts that a recording stores about manifests and sources, so that the rules need not read
//! those files.
//!
//! Packages and units are named by their indices in the log.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::PathBuf;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Facts {
    pub(crate) profile: Option<Profile>,
    /// How many units cargo was allowed to run at once.
    pub(crate) jobs: Option<u32>,
    /// One for each unit.
    pub(crate) units: Vec<UnitFacts>,
    pub(crate) declarations: Vec<Declaration>,
    pub(crate) spare_features: Vec<SpareFeatures>,
    /// The time in which a core of the machine had no work at all, summed over its cores.
    pub(crate) machine_idle_time: Option<u64>,
    #[serde(skip)]
    pub(crate) transient: Transient,
}

/// Facts that are not stored, and so are known only to the process that made the recording.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Transient {
    /// The CPU time of cargo and all that it ran.
    pub(crate) cpu_time: u64,
    /// One for each package.
    pub(crate) directories: Vec<PathBuf>,
    /// Whether the build has the members' dev-dependencies.
    pub(crate) has_tests: bool,
}

/// A key in a manifest or a configuration file. It displays as `FILE:LINE`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Place {
    pub(crate) file: String,
    /// The line of the key, or of the nearest table that it would go in. 0 if there is neither.
    pub(crate) line: usize,
    pub(crate) key: Vec<String>,
}

impl Place {
    /// Returns the place of `name` inside this table.
    pub(crate) fn join(&self, name: &str) -> Self {
        Self { key: [&self.key[..], &[name.to_owned()]].concat(), ..self.clone() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        if self.line > 0 { write!(f, ":{}", self.line) } else { Ok(()) }
    }
}

/// The cargo profile of the build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Profile {
    /// The profile's table in the workspace's manifest, which may not exist yet.
    pub(crate) table: Place,
    /// The settings that the user has made, of those that rules ask about.
    pub(crate) settings: Vec<Setting>,
    /// Whether some packages have a `debug` setting of their own.
    pub(crate) overrides_debug: bool,
    /// Whether rustflags set options that a profile sets too.
    pub(crate) is_overridden: bool,
    /// Whether it is `release`, or inherits from that.
    #[serde(default)]
    pub(crate) is_release: bool,
}

impl Profile {
    pub(crate) fn get(&self, name: &str) -> Option<&Setting> {
        self.settings.iter().find(|setting| setting.name == name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Setting {
    /// The key inside the profile, such as `build-override.opt-level`.
    pub(crate) name: String,
    pub(crate) value: String,
    pub(crate) place: Place,
}

/// A member's dependency on a package of the build.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Declaration {
    pub(crate) member: usize,
    pub(crate) package: usize,
    pub(crate) place: Place,
    /// Where its version is given, which may be in `[workspace.dependencies]`.
    pub(crate) origin: Place,
    /// Whether no source of the member names it, and no compiler of the workspace has loaded it.
    pub(crate) is_unused: bool,
}

/// Features of a direct dependency that cost time, and none of whose items the members use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SpareFeatures {
    pub(crate) package: usize,
    pub(crate) features: Vec<String>,
    /// The declarations that turn them on.
    pub(crate) requests: Vec<FeatureRequest>,
    /// The packages that would leave the build or shrink.
    pub(crate) savings: Vec<Saving>,
}

/// What a declaration would ask for without the spare features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FeatureRequest {
    pub(crate) place: Place,
    pub(crate) features: Vec<String>,
    pub(crate) drops_default: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Saving {
    pub(crate) package: usize,
    /// The part of the package's code that would go, from 0 to 1.
    pub(crate) share: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct UnitFacts {
    /// The options that a profile sets, such as `opt-level=3`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) flags: Vec<String>,
    pub(crate) makes_code: bool,
    pub(crate) is_library: bool,
    /// Whether only build scripts and procedural macros need it.
    pub(crate) is_for_host: bool,
    /// The size of its machine code and debug information.
    pub(crate) object_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) source: Option<SourceFacts>,
    /// For doctests, the package's edition, if it is before 2024.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) old_edition: Option<Place>,
    /// For the run of a build script in a rebuild, the line in its source to edit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) script_location: Option<String>,
    /// In a rebuild, the members' requests for the features that it has gained or lost.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) flips: Vec<Flip>,
}

impl UnitFacts {
    pub(crate) fn option(&self, name: &str) -> Option<&str> {
        self.flags.iter().find_map(|flag| flag.strip_prefix(name)?.strip_prefix('='))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Flip {
    pub(crate) feature: String,
    /// The name of the member that asks for it.
    pub(crate) member: String,
    /// The dependency that asks for it in turn, unless the member does so itself.
    pub(crate) through: Option<String>,
    pub(crate) place: Place,
}

/// The patterns that the rules look for in the source of a member's crate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct SourceFacts {
    /// The number of tokens in all functions, constants and statics.
    pub(crate) tokens: u64,
    pub(crate) shapes: Vec<Shape>,
    pub(crate) globs: Option<Globs>,
    /// The time of proving `Send` and `Sync`, if many methods have outlives clauses.
    pub(crate) send_time: u64,
    /// The `macro_rules` macros that call themselves, each with its `!`.
    pub(crate) recursive_macros: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Globs {
    pub(crate) imports: usize,
    /// How many of them are re-exports.
    pub(crate) exports: usize,
    /// The module that is imported most often, and where that is first done.
    pub(crate) module: String,
    pub(crate) location: String,
    /// The time that rustc spent on the crate's imports and their visibility.
    pub(crate) time: u64,
}

/// A function, constant or static with something in it that a rule looks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Shape {
    pub(crate) name: String,
    pub(crate) location: String,
    pub(crate) kind: ShapeKind,
    pub(crate) is_generated: bool,
    pub(crate) tokens: u64,
    pub(crate) signs: Vec<Sign>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ShapeKind {
    #[default]
    Function,
    Const,
    Static,
}

/// A pattern that was found in a [`Shape`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(crate) enum Sign {
    /// Many literals in lists.
    Literals { count: u64, are_bytes: bool },
    /// Many `?` among the fields or arguments of one expression.
    Exits { count: u64 },
    /// Many awaits, and about as many variables.
    Awaits { count: u64 },
    /// A future whose lifetimes have outlives clauses, as `#[async_trait]` writes them.
    Outlives,
    /// Many calls of a function that returns a new type each time.
    Wrapping { callee: String, count: u64, location: Option<String> },
    /// Calls of a function that has `#[inline(always)]`.
    Inlines { callee: String, location: String },
    /// A use of a large constant.
    UsesConst { name: String, location: String },
    #[serde(other)]
    Other,
}
