//! What a rustc command line compiles.

use crate::metadata::Metadata;
use std::fmt;

/// One invocation of rustc. It displays as a name that tells a package's targets apart: `app`,
/// `app (bin)`, `app (test)`, `app (doc)`, `app (build script)`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompilerUnit {
    /// The value of `--crate-name`.
    pub crate_name: String,
    /// The value of `-C metadata`, with which cargo tells two builds of one crate apart.
    pub disambiguator: Option<String>,
    /// Whether this is only cargo asking rustc about itself.
    pub is_probe: bool,
    name: String,
}

impl Metadata {
    /// What the command compiled, if it has a `--crate-name`.
    pub fn compiler_unit(&self) -> Option<CompilerUnit> {
        let value_of = |flag: &str| {
            let mut words = self.cmd.split(' ');
            let word = words.find(|word| {
                word.strip_prefix(flag).is_some_and(|rest| rest.is_empty() || rest.starts_with('='))
            })?;
            word[flag.len()..].strip_prefix('=').or_else(|| words.next())
        };
        let crate_name = value_of("--crate-name")?;
        let name = if crate_name.starts_with("build_script_") {
            format!("{} (build script)", self.build_script_package().unwrap_or(crate_name))
        } else if self
            .cmd
            .split(" -")
            .next()
            .is_some_and(|program| program.trim_end_matches(".exe").ends_with("rustdoc"))
        {
            format!("{crate_name} (doc)")
        } else if self.cmd.split(' ').any(|word| word == "--test") {
            format!("{crate_name} (test)")
        } else if value_of("--crate-type") == Some("bin") && crate_name != "___" {
            format!("{crate_name} (bin)")
        } else {
            crate_name.to_owned()
        };
        Some(CompilerUnit {
            crate_name: crate_name.to_owned(),
            disambiguator: value_of("metadata")
                .or_else(|| value_of("-Cmetadata"))
                .map(str::to_owned),
            is_probe: crate_name == "___",
            name,
        })
    }

    /// The name of the compiled crate, if it uses a library of that name.
    pub(super) fn namesake(&self) -> Option<String> {
        let name = self.compiler_unit()?.crate_name;
        self.cmd.contains(&format!("--extern {name}=")).then_some(name)
    }

    /// Cargo compiles a build script into `build/PACKAGE-HASH`, or in its new layout into
    /// `build/PACKAGE/HASH/out`. That path may hold spaces.
    fn build_script_package(&self) -> Option<&str> {
        let (_, rest) = self.cmd.split_once("--out-dir ")?;
        let mut folders = rest.split(" -").next()?.trim_end().rsplit(['/', '\\']);
        match folders.next()?.rsplit_once('-') {
            Some((package, _)) => Some(package),
            None => folders.nth(1),
        }
    }
}

impl fmt::Display for CompilerUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit(cmd: &str) -> Option<CompilerUnit> {
        Metadata { start_time: std::time::UNIX_EPOCH, process_id: 1, cmd: cmd.to_owned() }
            .compiler_unit()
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
