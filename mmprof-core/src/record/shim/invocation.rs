//! What a command line of rustc or rustdoc says about its unit.

use super::watch::{new_note, variable};
use crate::os::modified;
use crate::record::note::{Key, Note, Product, Use};
use crate::record::plan::Plan;
use crate::recording::{Role, UnitKind, UnitName};
use crate::redact::{Fnv, build_flags};
use analyzeme::unstable::Arguments;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tool {
    Rustc,
    Rustdoc,
}

pub(super) struct Invocation {
    pub(super) tool: Tool,
    role: Role,
    pub(super) crate_name: String,
    pub(super) args: Arguments,
}

/// The contents of a dep-info file.
pub(super) struct Inputs {
    pub(super) files: Vec<PathBuf>,
    pub(super) variables: Vec<String>,
}

/// Returns the variable that a line of a dep-info file names, if any.
fn variable_in(line: &str) -> Option<&str> {
    line.strip_prefix("# env-dep:")?.trim_end().split('=').next()
}

/// Returns true for a cargo before about 1.47, which neither sets `CARGO_CRATE_NAME` nor tracks the
/// variables that rustc reads.
pub(super) fn is_old_cargo() -> bool {
    env::var_os("CARGO_CRATE_NAME").is_none()
}

/// Reads a command line, which cargo moves into a file if it is too long.
pub(super) fn arguments(words: &[OsString]) -> Arguments {
    let expand = |word: &OsString| {
        let word = word.to_string_lossy();
        match word.strip_prefix('@').and_then(|path| fs::read_to_string(path).ok()) {
            Some(file) => file.lines().map(String::from).collect(),
            None => vec![word.into_owned()],
        }
    };
    Arguments(words.iter().flat_map(expand).collect())
}

impl Invocation {
    /// Parses a command line. Returns `None` if cargo is only probing the compiler.
    pub(super) fn of(tool: Tool, words: &[OsString]) -> Option<Self> {
        let args = arguments(words);
        let name = args.crate_name()?.to_owned();
        let is_unit = match is_old_cargo() {
            true => name.contains(|c| c != '_'),
            false => name == variable("CARGO_CRATE_NAME"),
        };
        let role = match Role::of(&args, tool == Tool::Rustdoc) {
            // A program may have such a name too.
            Role::BuildScript if env::var_os("CARGO_BIN_NAME").is_some() => Role::Program,
            role => role,
        };
        is_unit.then_some(Self { tool, role, crate_name: name, args })
    }

    pub(super) fn is_doctests(&self) -> bool {
        self.role == Role::Doctests
    }

    pub(super) fn source(&self) -> Option<&str> {
        self.args
            .flags()
            .iter()
            .map(String::as_str)
            .find(|arg| arg.ends_with(".rs") && !arg.starts_with('-'))
    }

    pub(super) fn makes_code(&self) -> bool {
        self.product() != Product::NoCode
    }

    /// Returns the output's file name without its extension, if the unit is a library.
    pub(super) fn library_name(&self) -> Option<String> {
        let path = self.output("lib").filter(|_| self.role == Role::Library)?;
        Some(path.file_name()?.to_string_lossy().into_owned())
    }

    pub(super) fn output(&self, prefix: &str) -> Option<PathBuf> {
        let suffix = self.args.option("extra-filename").unwrap_or_default();
        let directory = self.args.values_of("--out-dir").next()?;
        Some(Path::new(directory).join(format!("{prefix}{}{suffix}", self.crate_name)))
    }

    /// Returns the path of the output, if the unit compiles a build script.
    pub(super) fn build_script(&self) -> Option<PathBuf> {
        let script = self.output("").filter(|_| self.role == Role::BuildScript)?;
        Some(script.with_extension(env::consts::EXE_EXTENSION))
    }

    fn dep_info(&self) -> Option<PathBuf> {
        Some(self.output("")?.with_extension("d")).filter(|path| path.exists())
    }

    /// Makes cargo build this unit again whenever `variable` is set.
    pub(super) fn depend_on_unset(&self, variable: &str) -> io::Result<()> {
        let Some(path) = self.dep_info() else { return Ok(()) };
        writeln!(fs::OpenOptions::new().append(true).open(path)?, "\n# env-dep:{variable}")
    }

    /// Makes cargo build this unit again every time.
    pub(super) fn depend_on_missing_file(&self) -> io::Result<()> {
        let Some(path) = self.dep_info() else { return Ok(()) };
        let text = fs::read_to_string(&path)?;
        fs::write(path, text.replacen(": ", ": mmprof-missing ", 1))
    }

    /// Removes the variables that `differs` selects from the dep-info file. Cargo and rustc see
    /// different values for them, so cargo would find a change in every build.
    pub(super) fn ignore_variables(&self, differs: impl Fn(&str) -> bool) -> io::Result<()> {
        let Some(path) = self.dep_info() else { return Ok(()) };
        let text = fs::read_to_string(&path)?;
        let is_ignored = |line: &str| variable_in(line).is_some_and(&differs);
        let kept: String = text.split_inclusive('\n').filter(|line| !is_ignored(line)).collect();
        if kept == text { Ok(()) } else { fs::write(path, kept) }
    }

    /// Returns what the last compilation read.
    pub(super) fn inputs(&self) -> Option<Inputs> {
        let text = fs::read_to_string(self.dep_info()?).ok()?;
        let files =
            text.lines().filter(|it| !it.starts_with('#')).filter_map(|it| it.strip_suffix(':'));
        Some(Inputs {
            files: files.map(|file| file.replace("\\ ", " ").into()).collect(),
            variables: text.lines().filter_map(variable_in).map(String::from).collect(),
        })
    }

    /// Returns the size of a compilation's output, without its metadata.
    pub(super) fn object_bytes(&self) -> u64 {
        let size = |prefix, extension| {
            self.output(prefix)
                .and_then(|it| it.with_extension(extension).metadata().ok())
                .map_or(0, |it| it.len())
        };
        size("lib", "rlib").saturating_sub(size("lib", "rmeta"))
            + size("", env::consts::EXE_EXTENSION)
    }

    /// Hashes the settings that decide a compilation's work. They are the same on any machine.
    pub(super) fn fingerprint(&self) -> u64 {
        let mut hash = Fnv::default();
        hash.add(&[u8::from(self.makes_code())]);
        build_flags(&self.args).iter().for_each(|flag| hash.add(flag.as_bytes()));
        hash.value()
    }

    /// Returns a file that the last compilation read and that has since changed or been removed.
    fn changed_file(&self) -> Option<PathBuf> {
        let compiled = modified(&self.dep_info()?)?;
        // Changes to generated files are attributed to the build script.
        let generated = env::var_os("OUT_DIR");
        self.inputs()?.files.into_iter().find(|file| {
            modified(file).is_none_or(|time| time > compiled)
                && generated.as_ref().is_none_or(|directory| !file.starts_with(directory))
        })
    }

    fn product(&self) -> Product {
        if !self.args.values_of("--emit").any(|it| it.split(',').any(|output| output == "link")) {
            Product::NoCode
        } else if self.role == Role::Test {
            Product::Test
        } else if self.args.values_of("--crate-type").all(|it| it == "lib" || it == "rlib") {
            Product::Library
        } else if self.args.values_of("--crate-type").any(|it| it == "proc-macro") {
            Product::Macro
        } else {
            Product::OtherLinked
        }
    }

    pub(super) fn note(&self, plan: &Plan) -> Note {
        let (kind, subject) = match self.role {
            Role::Doctests => (UnitKind::Doctests, self.crate_name.clone()),
            Role::Doc => (UnitKind::Rustdoc, self.crate_name.clone()),
            Role::BuildScript => (UnitKind::Compilation, variable("CARGO_PKG_NAME")),
            _ => (UnitKind::Compilation, self.crate_name.clone()),
        };
        let mut note = new_note(plan, kind, UnitName::new(subject, self.role));
        note.unit.target.clone_from(&self.crate_name);
        let features = self
            .args
            .values_of("--cfg")
            .filter_map(|it| it.strip_prefix("feature=\"")?.strip_suffix('"'));
        note.unit.features = features.map(String::from).collect();
        note.unit.source =
            self.source().filter(|_| note.unit.is_own).map(|path| plan.shown(path.as_ref()));

        for library in self.args.values_of("--extern").filter_map(|it| Some(it.split_once('=')?.1))
        {
            let key = Key::of_library(library.as_ref());
            // Newer cargos pass a library's metadata beside its code.
            if note.uses.last().is_none_or(|last| last.key != key) {
                note.uses.push(Use { key, is_metadata: library.ends_with(".rmeta") });
            }
        }
        if let Some(directory) = env::var_os("OUT_DIR").filter(|_| self.role != Role::BuildScript) {
            note.uses.push(Use { key: Key::of_directory(directory.as_ref()), is_metadata: false });
        }
        if self.tool == Tool::Rustc {
            note.key = match self.build_script() {
                Some(script) => script.parent().map(Key::of_directory),
                None if self.role != Role::Library => self.output("").map(|it| Key::of(&it)),
                None => self.output("lib").map(|it| Key::of(&it)),
            };
            note.product = self.product();
            note.flags = build_flags(&self.args);
            note.is_incremental = self.args.option("incremental").is_some();
            let changed = plan.is_rebuild.then(|| self.changed_file()).flatten();
            note.changed_file = changed.map(|file| plan.shown(&file));
        }
        note
    }
}
