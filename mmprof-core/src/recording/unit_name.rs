//! The names of units.

use analyzeme::Metadata;
use analyzeme::unstable::Arguments;
use serde::{Deserialize, Serialize};
use std::fmt;

/// What a unit does for its package.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Role {
    #[default]
    Library,
    Program,
    Test,
    BuildScript,
    Doc,
    Doctests,
    BuildScriptRun,
    TestRun,
    Run,
}

impl Role {
    /// Determines the role of rustc, or of rustdoc, from its arguments.
    pub(crate) fn of(arguments: &Arguments, is_rustdoc: bool) -> Self {
        let crate_types = || arguments.values_of("--crate-type");
        // A test without a harness has no `--test`.
        let is_test = arguments.has("--test")
            || (crate_types().next().is_none()
                && arguments.values_of("--cfg").any(|it| it == "test"));
        let has_script_name =
            arguments.crate_name().is_some_and(|it| it.starts_with("build_script_"));
        match is_rustdoc {
            true if arguments.has("--test") => Self::Doctests,
            true => Self::Doc,
            false if is_test => Self::Test,
            false if has_script_name && crate_types().all(|it| it == "bin") => Self::BuildScript,
            false if crate_types().any(|it| it == "bin") => Self::Program,
            false => Self::Library,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct UnitName {
    /// The crate or the program, or for a build script the package.
    pub(crate) subject: String,
    /// Present if the build has several versions of the package.
    pub(crate) version: Option<String>,
    pub(crate) role: Role,
}

impl UnitName {
    pub(crate) fn new(subject: impl Into<String>, role: Role) -> Self {
        Self { subject: subject.into(), version: None, role }
    }
}

impl fmt::Display for UnitName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let role = match self.role {
            Role::Library => "",
            Role::Program => " (bin)",
            Role::Test => " (test)",
            Role::BuildScript => " (build script)",
            Role::Doc => " (doc)",
            Role::Doctests => " (doctests)",
            Role::BuildScriptRun => " (build script run)",
            Role::TestRun => " (test run)",
            Role::Run => " (run)",
        };
        let version = self.version.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
        f.pad(&format!("{}{version}{role}", self.subject))
    }
}

/// One invocation of rustc. It displays as a name that distinguishes a package's targets: `app`,
/// `app (bin)`, `app (test)`, `app (doc)`, `app (build script)`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompilerUnit {
    /// The value of `--crate-name`.
    pub crate_name: String,
    /// The value of `-C metadata`, with which cargo distinguishes two builds of one crate.
    pub disambiguator: Option<String>,
    /// Whether this is only cargo asking rustc about itself.
    pub is_probe: bool,
    pub(crate) name: UnitName,
}

impl CompilerUnit {
    /// Returns what the profiled command compiled, if it has a `--crate-name`.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        let arguments = Arguments::of_command(&metadata.cmd);
        let crate_name = arguments.crate_name()?;
        let is_rustdoc = arguments.0.first()?.trim_end_matches(".exe").ends_with("rustdoc");
        let is_probe = crate_name == "___";
        let role = if is_probe { Role::Library } else { Role::of(&arguments, is_rustdoc) };
        let package = build_script_package(&arguments).filter(|_| role == Role::BuildScript);
        Some(Self {
            crate_name: crate_name.to_owned(),
            disambiguator: arguments.option("metadata").map(String::from),
            is_probe,
            name: UnitName::new(package.unwrap_or(crate_name), role),
        })
    }
}

/// Returns a build script's package. Cargo compiles the script into `build/PACKAGE-HASH`, or in its
/// new layout into `build/PACKAGE/HASH/out`.
fn build_script_package(arguments: &Arguments) -> Option<&str> {
    let mut directories = arguments.values_of("--out-dir").next()?.rsplit(['/', '\\']);
    match directories.next()?.rsplit_once('-') {
        Some((package, _)) => Some(package),
        None => directories.nth(1),
    }
}

impl fmt::Display for CompilerUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit(cmd: &str) -> Option<CompilerUnit> {
        CompilerUnit::of(&Metadata {
            start_time: std::time::UNIX_EPOCH,
            process_id: 1,
            cmd: cmd.to_owned(),
        })
    }

    #[test]
    fn targets_are_told_apart() {
        for (cmd, name) in [
            ("rustc --crate-name app --crate-type lib ", "app"),
            ("rustc --crate-name=app --crate-type bin ", "app (bin)"),
            ("rustc --crate-name app --test ", "app (test)"),
            (
                "rustc --crate-name build_script_build --crate-type bin --out-dir /my work/build/foo-sys-1a2b -L x ",
                "foo-sys (build script)",
            ),
            (
                "rustc --crate-name build_script_build --out-dir /t/build/foo-sys/1a2b/out ",
                "foo-sys (build script)",
            ),
        ] {
            assert_eq!(unit(cmd).unwrap().to_string(), name);
        }
        assert_eq!(
            unit("rustc --crate-name a -C metadata=f00 ").unwrap().disambiguator.unwrap(),
            "f00"
        );
        assert!(unit("rustc - --crate-name ___ --crate-type bin ").unwrap().is_probe);
        assert_eq!(unit("my-program "), None);
    }
}
