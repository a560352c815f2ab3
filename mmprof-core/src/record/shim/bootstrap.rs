//! Makes a stable compiler accept the profiler's flags, and undoes what else that changes.
//!
//! Under `RUSTC_BOOTSTRAP`, rustc acts as a nightly: it accepts `#![feature]`, may mangle symbols
//! in another way, and shows unstable target features to `cfg`. Flags undo the first two. For the
//! rest, a crate that can notice is compiled again as it normally is.

use super::invocation::Invocation;
use super::version::{cached, is_before};
use crate::record::plan::Plan;
use crate::record::toolchain::stdout_of;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

pub(super) const VARIABLE: &str = "RUSTC_BOOTSTRAP";

/// From this version on, the variable can name one crate. A compiler that a procedural macro starts
/// then stays stable.
const FIRST_MINOR_WITH_NAMES: u32 = 50;

pub(super) struct Bootstrap<'a> {
    plan: &'a Plan,
    invocation: &'a Invocation,
    compiler: &'a OsStr,
    value: &'a str,
}

/// Returns true if the compiler would accept `#![feature]` in this crate in a normal build.
fn is_nightly(version: &str, bootstrap: Option<&str>, crate_name: &str) -> bool {
    match bootstrap {
        Some("1") => true,
        Some("-1") => false,
        Some(crates) if crates.split(',').any(|name| name == crate_name) => true,
        _ => version.contains("-nightly") || version.contains("-dev"),
    }
}

impl<'a> Bootstrap<'a> {
    /// Returns `None` if the compiler is a nightly already. `version` is the output of `-V`.
    pub(super) fn of(
        plan: &'a Plan,
        invocation: &'a Invocation,
        compiler: &'a OsStr,
        version: &str,
    ) -> Option<Self> {
        let name = &invocation.crate_name;
        let value = if is_before(version, FIRST_MINOR_WITH_NAMES) { "1" } else { name };
        let is_needed = !is_nightly(version, env::var(VARIABLE).ok().as_deref(), name);
        is_needed.then_some(Self { plan, invocation, compiler, value })
    }

    /// Adds the variable and its flags. `has_mangling` says that we choose the mangling elsewhere.
    pub(super) fn apply(&self, command: &mut Command, has_mangling: bool) {
        command.env(VARIABLE, self.value).arg("-Zallow-features=");
        let is_chosen =
            has_mangling || self.invocation.args.option("symbol-mangling-version").is_some();
        if !is_chosen
            && self.invocation.makes_code()
            && self.changes_mangling()
            && self.are_flags_stable()
        {
            command.args(["-Zunstable-options", "-Csymbol-mangling-version=legacy"]);
        }
    }

    fn changes_mangling(&self) -> bool {
        let ask = || {
            let directory = tempfile::tempdir_in(&self.plan.scratch).ok()?;
            let source = directory.path().join("a.rs");
            fs::write(&source, "pub static A: u8 = 0;").ok()?;
            let has_legacy_symbol = |value| {
                let mut command = Command::new(self.compiler);
                command
                    .args(["--crate-type=lib", "--emit=llvm-ir", "--out-dir"])
                    .arg(directory.path());
                stdout_of(command.arg(&source).env(VARIABLE, value))?;
                Some(fs::read_to_string(source.with_extension("ll")).ok()?.contains("@_ZN"))
            };
            Some((has_legacy_symbol("")? && !has_legacy_symbol("1")?).to_string())
        };
        cached(self.plan, "rustc-mangling", ask) == "true"
    }

    /// Returns true if stable accepts the unit's flags. `-Zunstable-options` would accept more.
    fn are_flags_stable(&self) -> bool {
        let mut command = Command::new(self.compiler);
        stdout_of(command.args(self.invocation.args.flags()).arg("--print=sysroot")).is_some()
    }

    /// Returns true if the crate reads the variable, or asks for a target feature that only a
    /// nightly shows. The compiler must have written its dep-info file.
    pub(super) fn is_noticed(&self) -> bool {
        let Some(inputs) = self.invocation.inputs() else { return false };
        let is_source = |file: &&Path| file.extension().is_some_and(|it| it == "rs");
        let files = inputs.files.iter().map(AsRef::as_ref).filter(is_source);
        let mut sources = Vec::from_iter(files.filter_map(|file| fs::read_to_string(file).ok()));
        sources.retain(|source| source.contains("target_feature"));
        let is_asked_for = |feature: &String| sources.iter().any(|source| source.contains(feature));
        inputs.variables.iter().any(|name| name == VARIABLE)
            || (!sources.is_empty() && self.unstable_features().iter().any(is_asked_for))
    }

    /// Returns the target features that only a nightly shows, each in quotes.
    fn unstable_features(&self) -> Vec<String> {
        let mut args = self.invocation.args.target_flags();
        args.push("--print=cfg".to_owned());
        let [stable, nightly] = ["", "1"].map(|value| {
            stdout_of(Command::new(self.compiler).args(&args).env(VARIABLE, value))
                .unwrap_or_default()
        });
        let added = nightly.lines().filter(|line| !stable.contains(line));
        added.filter_map(|line| line.strip_prefix("target_feature=")).map(String::from).collect()
    }
}

#[test]
fn features_are_allowed_where_rustc_allows_them() {
    let allows = |version, bootstrap| is_nightly(version, bootstrap, "app");
    assert!(allows("1.95.0", Some("1")) && allows("1.95.0", Some("lib,app")));
    assert!(!allows("1.95.0", None) && !allows("1.95.0", Some("application")));
    assert!(allows("1.97.0-nightly", Some("lib")) && !allows("1.97.0-nightly", Some("-1")));
}
