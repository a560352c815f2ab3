//! The user's arguments for cargo.

use super::error::Result;
use super::toolchain::stdout_of;
use crate::redact;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone)]
pub(super) struct CargoArgs {
    /// The toolchain override, such as `+nightly`.
    pub(super) toolchain: Option<OsString>,
    pub(super) target_directory: Option<PathBuf>,
    /// Cargo's command, and its arguments without `--target-dir`.
    pub(super) rest: Vec<OsString>,
}

/// Removes `--flag VALUE` or `--flag=VALUE` from cargo's own arguments, and returns the value. A
/// short flag may also have its value directly after it.
fn take_option(args: &mut Vec<OsString>, flag: &str) -> Option<OsString> {
    let joined_value = |arg: &OsString| {
        let rest = arg.to_str()?.strip_prefix(flag).filter(|rest| !rest.is_empty())?;
        rest.strip_prefix('=').or((!flag.starts_with("--")).then_some(rest)).map(OsString::from)
    };
    let position = own(args).position(|arg| arg == flag || joined_value(arg).is_some())?;
    joined_value(&args.remove(position))
        .or_else(|| (position < args.len()).then(|| args.remove(position)))
}

/// Returns cargo's own arguments. Those after `--` are for another program.
fn own(args: &[OsString]) -> impl Iterator<Item = &OsString> {
    args.iter().take_while(|arg| *arg != "--")
}

/// Returns the index of the subcommand, such as `check`, skipping global flags before it.
fn command_position(args: &[OsString]) -> Option<usize> {
    let mut args = args.iter().map(|arg| arg.to_string_lossy()).enumerate();
    while let Some((position, arg)) = args.next() {
        match arg.as_ref() {
            "--config" | "--color" | "-Z" => drop(args.next()),
            "-q" | "-v" | "-vv" | "--quiet" | "--verbose" | "--locked" | "--offline"
            | "--frozen" => {}
            flag if ["--config=", "--color=", "-Z"].iter().any(|start| flag.starts_with(start)) => {
            }
            word => return (!word.starts_with('-')).then_some(position),
        }
    }
    None
}

impl CargoArgs {
    pub(super) fn parse(given: &[OsString]) -> Result<Self> {
        let mut rest = given.to_vec();
        let has_toolchain =
            rest.first().is_some_and(|arg| arg.as_encoded_bytes().starts_with(b"+"));
        let toolchain = has_toolchain.then(|| rest.remove(0));
        let manifest = take_option(&mut rest, "-m");
        let command = command_position(&rest).unwrap_or_else(|| {
            rest.insert(0, "build".into());
            0
        });
        // Only newer cargos know the short flag.
        if let Some(manifest) = manifest {
            let after_words =
                rest[command..].iter().position(|it| it.as_encoded_bytes().starts_with(b"-"));
            let at = after_words.map_or(rest.len(), |offset| command + offset);
            rest.splice(at..at, ["--manifest-path".into(), manifest]);
        }
        let target_directory =
            take_option(&mut rest, "--target-dir").map(std::path::absolute).transpose()?;
        Ok(Self { toolchain, target_directory, rest })
    }

    pub(super) fn values_of(&self, flag: &str) -> Vec<OsString> {
        let mut rest = self.rest.clone();
        std::iter::from_fn(|| take_option(&mut rest, flag)).collect()
    }

    /// Replaces each value of `flag`.
    pub(super) fn map_values(&mut self, flag: &str, replace: impl Fn(OsString) -> OsString) {
        let values = Vec::from_iter(std::iter::from_fn(|| take_option(&mut self.rest, flag)));
        let added = values.into_iter().flat_map(|value| [flag.into(), replace(value)]);
        self.rest = self.edited(&[], &Vec::from_iter(added));
    }

    /// Returns each of `flags` with its values, for another command of cargo's.
    pub(super) fn repeated(&self, flags: &[&str]) -> Vec<OsString> {
        let with_values = |&flag: &&str| {
            Vec::from_iter(self.values_of(flag).into_iter().flat_map(|value| [flag.into(), value]))
        };
        flags.iter().flat_map(with_values).collect()
    }

    /// Returns a command for the user's cargo in `directory`, with no arguments but the toolchain.
    pub(super) fn cargo(&self, directory: &Path) -> Command {
        let mut cargo = Command::new("cargo");
        cargo.current_dir(directory).args(&self.toolchain);
        cargo
    }

    /// Asks cargo for the host's triple.
    pub(super) fn host(&self, directory: &Path) -> Option<String> {
        let about = stdout_of(self.cargo(directory).arg("-vV"))?;
        about.lines().find_map(|line| line.strip_prefix("host: ")).map(String::from)
    }

    pub(super) fn has_any(&self, flags: &[&str]) -> bool {
        own(&self.rest).any(|arg| flags.iter().any(|flag| arg == flag))
    }

    /// Returns the arguments without the `dropped` flags, and with `added` after cargo's own.
    pub(super) fn edited(&self, dropped: &[&str], added: &[OsString]) -> Vec<OsString> {
        let (own, others) = self.rest.split_at(own(&self.rest).count());
        let kept = own.iter().filter(|arg| dropped.iter().all(|flag| arg != flag));
        kept.chain(added).chain(others).cloned().collect()
    }

    /// Returns the name of the cargo profile, if the subcommand is known.
    pub(super) fn profile(&self) -> Option<String> {
        let by_default = match self.rest.get(command_position(&self.rest)?)?.to_str()? {
            "test" | "t" | "nextest" => "test",
            "bench" => "bench",
            "run" | "r" => "dev",
            _ => self.only_builds().then_some("dev")?,
        };
        let by_flag = if self.has_any(&["--release", "-r"]) { "release" } else { by_default };
        Some(
            self.values_of("--profile")
                .pop()
                .map_or(by_flag.to_owned(), |it| it.to_string_lossy().into()),
        )
    }

    /// Returns true if the subcommand is known to run no tests or programs.
    pub(super) fn only_builds(&self) -> bool {
        let command =
            command_position(&self.rest).and_then(|position| self.rest[position].to_str());
        matches!(
            command,
            Some("build" | "b" | "check" | "c" | "clippy" | "doc" | "d" | "rustc" | "rustdoc")
        )
    }

    /// Returns a digest of the words that [`command_line`](Self::command_line) leaves out, such as
    /// test filters and a program's arguments.
    pub(super) fn withheld_digest(&self) -> Option<String> {
        let words = Vec::from_iter(self.rest.iter().map(|it| it.to_string_lossy()));
        redact::withheld_digest(["cargo"].into_iter().chain(words.iter().map(AsRef::as_ref)))
    }

    /// Returns what may be kept of the command line.
    pub(super) fn command_line(&self) -> String {
        let words =
            Vec::from_iter(self.toolchain.iter().chain(&self.rest).map(|it| it.to_string_lossy()));
        redact::cargo_command(["cargo"].into_iter().chain(words.iter().map(AsRef::as_ref)))
    }
}

#[test]
fn the_short_flag_for_a_manifest_is_read_in_every_spelling() {
    for line in ["-m a", "build -m=a", "build -ma", "build --manifest-path a"] {
        let words: Vec<_> = line.split(' ').chain(["--", "-m", "b"]).map(OsString::from).collect();
        let args = CargoArgs::parse(&words).unwrap().rest;
        assert_eq!(args, ["build", "--manifest-path", "a", "--", "-m", "b"]);
    }
}
