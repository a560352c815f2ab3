//! Published crates, to be built as a workspace of one's own.

use crate::command::measure;
use crate::{scratch_directory, scratch_root};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Subject {
    pub name: &'static str,
    pub version: &'static str,
}

pub const REGEX_AUTOMATA: Subject = Subject::unless_quick("regex-automata", "0.4.9");
pub const HYPERFINE: Subject = Subject::unless_quick("hyperfine", "1.19.0");

pub fn cargo(directory: &Path) -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(directory).env("CARGO_INCREMENTAL", "0");
    cargo
}

impl Subject {
    const fn unless_quick(name: &'static str, version: &'static str) -> Self {
        if crate::IS_QUICK {
            Self { name: "heck", version: "0.5.0" }
        } else {
            Self { name, version }
        }
    }

    /// Its source, which is fetched once and kept under `target`.
    pub fn workspace(&self) -> PathBuf {
        let Self { name, version } = self;
        let kept = scratch_root().join(name);
        if kept.exists() {
            return kept;
        }
        let user = scratch_directory();
        let manifest = format!(
            "package.name = 'user'\nlib.path = 'lib.rs'\ndependencies.{name} = '={version}'\n[workspace]"
        );
        fs::write(user.path().join("Cargo.toml"), manifest).unwrap();
        fs::write(user.path().join("lib.rs"), "").unwrap();
        measure(cargo(user.path()).args(["vendor", "--respect-source-config"]));
        let source = user.path().join("vendor").join(name);
        let manifest = fs::read_to_string(source.join("Cargo.toml")).unwrap();
        fs::write(source.join("Cargo.toml"), manifest + "\n[workspace]\n").unwrap();
        fs::rename(source, &kept).unwrap();
        kept
    }
}
