//! The user's arguments for cargo.

use super::error::Result;
use std::ffi::OsString;
use std::path::PathBuf;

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

    pub(super) fn has_any(&self, flags: &[&str]) -> bool {
        own(&self.rest).any(|arg| flags.iter().any(|flag| arg == flag))
    }

    /// Returns the arguments without the `dropped` flags, and with `added` after cargo's own.
    pub(super) fn edited(&self, dropped: &[&str], added: &[OsString]) -> Vec<OsString> {
        let (own, others) = self.rest.split_at(own(&self.rest).count());
        let kept = own.iter().filter(|arg| dropped.iter().all(|flag| arg != flag));
        kept.chain(added).chain(others).cloned().collect()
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

    /// Returns the command line as the user would type it.
    pub(super) fn command_line(&self) -> String {
        let words = self.toolchain.iter().chain(&self.rest).map(|word| word.to_string_lossy());
        words.fold("cargo".to_owned(), |line, word| line + " " + &word)
    }
}

#[test]
fn the_short_flag_for_a_manifest_is_read_in_every_spelling() {
    for line in ["-m a", "build -m=a", "build -ma", "build --manifest-path a"] {
        let words: Vec<_> = line.split(' ').chain(["--", "-m", "b"]).map(OsString::from).collect();
        let line = CargoArgs::parse(&words).unwrap().command_line();
        assert_eq!(line, "cargo build --manifest-path a -- -m b");
    }
}
