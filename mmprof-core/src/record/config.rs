//! Cargo's configuration, as cargo itself has merged it from its files and from `--config`.

use super::arguments::CargoArgs;
use super::error::{RecordError, Result};
use super::toml_keys::Keys;
use super::toolchain::stdout_of;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The settings that `cargo config get` printed.
pub(super) struct Config(Vec<Setting>);

#[derive(Clone)]
pub(super) struct Setting {
    /// The parts of the dotted key.
    pub(super) key: Vec<String>,
    /// The value as text, or the elements of a list.
    pub(super) values: Vec<String>,
    pub(super) is_list: bool,
    /// The file that sets it, unless a variable or an argument does.
    pub(super) file: Option<PathBuf>,
    /// The directory that a path in the value is relative to.
    pub(super) base: PathBuf,
}

impl Config {
    /// Asks cargo for all settings, or for one `key`. Only the latter takes account of `CARGO_*`
    /// variables. Returns `None` for a cargo before 1.53, which cannot be asked.
    pub(super) fn ask(
        args: &CargoArgs,
        directory: &Path,
        key: Option<&str>,
    ) -> Result<Option<Self>> {
        let mut cargo = args.cargo(directory);
        cargo.env("RUSTC_BOOTSTRAP", "1").args(["-Zunstable-options", "config", "get"]);
        cargo.arg("--show-origin").args(key).args(args.repeated(&["--config", "-Z"]));
        stdout_of(&mut cargo).map(|listing| Self::parse(&listing, directory)).transpose()
    }

    /// Parses TOML in which a comment after each value says where it was set.
    fn parse(listing: &str, directory: &Path) -> Result<Self> {
        // The last comment shows variables, whose values may have several lines.
        let listing =
            listing.split("# The following environment variables").next().unwrap_or(listing);
        // The error's own text would quote the listing, which may hold tokens.
        let invalid = |error: toml::de::Error| RecordError::Configuration(error.message().into());
        let keys = Keys::parse(listing).map_err(invalid)?;
        let settings = keys.iter().filter(|(_, it)| it.is_list || !it.values.is_empty()).map(
            |(key, entry)| {
                let file = keys.comment_of(entry).map(Path::new).filter(|it| it.is_absolute());
                Setting {
                    key: key.to_vec(),
                    values: entry.values.clone(),
                    is_list: entry.is_list,
                    file: file.map(PathBuf::from),
                    base: file.and_then(|it| it.ancestors().nth(2)).unwrap_or(directory).to_owned(),
                }
            },
        );
        Ok(Self(settings.collect()))
    }

    pub(super) fn get(&self, key: &[&str]) -> Option<&Setting> {
        self.0.iter().find(|setting| setting.key == key)
    }

    pub(super) fn settings(&self) -> &[Setting] {
        &self.0
    }

    /// Overrides a key such as `build.jobs` with its `CARGO_*` variable, if that is set.
    pub(super) fn add_variable(
        &mut self,
        key: &str,
        args: &CargoArgs,
        directory: &Path,
    ) -> Result<()> {
        if std::env::var_os(variable_of(key)).is_some() {
            self.0.splice(
                ..0,
                Self::ask(args, directory, Some(key))?.into_iter().flat_map(|it| it.0),
            );
        }
        Ok(())
    }
}

/// Returns the name of the variable that sets `key`.
pub(super) fn variable_of(key: &str) -> String {
    format!("CARGO_{}", key.to_uppercase().replace(['-', '.'], "_"))
}

/// Resolves the path of a program as cargo does. A bare name is looked up on the `PATH`.
pub(super) fn program(path: impl AsRef<Path>, base: &Path) -> PathBuf {
    let path = path.as_ref();
    if path.components().count() > 1 { base.join(path) } else { path.to_owned() }
}

impl Setting {
    pub(super) fn text(&self) -> &str {
        self.values.first().map_or("", String::as_str)
    }

    /// Reads the value as a program and its arguments.
    pub(super) fn command(&self) -> Vec<OsString> {
        match self.is_list {
            true => command(self.values.iter().map(String::as_str), &self.base),
            false => command(self.text().split_whitespace(), &self.base),
        }
    }
}

pub(super) fn command<'a>(mut words: impl Iterator<Item = &'a str>, base: &Path) -> Vec<OsString> {
    let program = words.next().map(|path| program(path, base).into());
    program.into_iter().chain(words.map(OsString::from)).collect()
}
