//! What a command line of rustc or rustdoc says about its unit.

use super::compiler::Tool;
use super::watch::{new_note, variable};
use crate::cargo::note::{Key, Note, Product, Use};
use crate::cargo::plan::Plan;
use analyzeme::build::UnitKind;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

pub(super) struct Invocation {
    tool: Tool,
    pub(super) crate_name: String,
    args: Vec<String>,
}

/// Before 1.47 or so, cargo neither names the crate in a variable nor watches variables for rustc.
pub(super) fn is_old_cargo() -> bool {
    env::var_os("CARGO_CRATE_NAME").is_none()
}

impl Invocation {
    /// `None` for one of cargo's questions about the compiler.
    pub(super) fn of(tool: Tool, words: &[OsString]) -> Option<Self> {
        // Cargo moves a command line that is too long into a file.
        let expand = |word: &OsString| {
            let word = word.to_string_lossy();
            match word.strip_prefix('@').and_then(|path| fs::read_to_string(path).ok()) {
                Some(file) => file.lines().map(String::from).collect(),
                None => vec![word.into_owned()],
            }
        };
        let args = words.iter().flat_map(expand).collect();
        let mut invocation = Self { tool, crate_name: String::new(), args };
        let name = invocation.after("--crate-name").next()?.to_owned();
        let is_unit = match is_old_cargo() {
            true => name.contains(|c| c != '_'),
            false => name == variable("CARGO_CRATE_NAME"),
        };
        invocation.crate_name = name;
        is_unit.then_some(invocation)
    }

    fn after<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.args.windows(2).filter(move |pair| pair[0] == flag).map(|pair| pair[1].as_str())
    }

    /// The value in an argument such as `metadata=VALUE`, which follows `-C`.
    pub(super) fn option(&self, start: &str) -> Option<&str> {
        self.args.iter().find_map(|arg| arg.strip_prefix(start))
    }

    fn has(&self, flag: &str) -> bool {
        self.args.iter().any(|arg| arg == flag)
    }

    pub(super) fn is_doctests(&self) -> bool {
        self.tool == Tool::Rustdoc && self.has("--test")
    }

    fn is_build_script(&self) -> bool {
        self.crate_name.starts_with("build_script_")
            && self.after("--crate-type").eq(["bin"])
            && env::var_os("CARGO_BIN_NAME").is_none()
    }

    pub(super) fn mentions(&self, option: &str) -> bool {
        self.args.iter().any(|arg| arg.contains(option))
    }

    /// All that follows the programs.
    pub(super) fn flags(&self) -> &[String] {
        &self.args[self.args.iter().take_while(|arg| !arg.starts_with('-')).count()..]
    }

    pub(super) fn source(&self) -> Option<&str> {
        self.flags()
            .iter()
            .map(String::as_str)
            .find(|arg| arg.ends_with(".rs") && !arg.starts_with('-'))
    }

    pub(super) fn makes_code(&self) -> bool {
        self.product() != Product::NoCode
    }

    /// The name of its file without the extension, if other crates can use it.
    pub(super) fn library_name(&self) -> Option<String> {
        let path = self.output("lib").filter(|_| !self.is_program() && !self.is_test())?;
        Some(path.file_name()?.to_string_lossy().into_owned())
    }

    pub(super) fn output(&self, prefix: &str) -> Option<PathBuf> {
        let suffix = self.option("extra-filename=").unwrap_or_default();
        let folder = self.after("--out-dir").next()?;
        Some(Path::new(folder).join(format!("{prefix}{}{suffix}", self.crate_name)))
    }

    /// The program that it makes, if that is a build script.
    pub(super) fn build_script(&self) -> Option<PathBuf> {
        let script = self.output("").filter(|_| self.is_build_script())?;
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

    /// Where cargo and rustc see different values, cargo would find a change in every build.
    pub(super) fn ignore_variables(&self, differs: impl Fn(&str) -> bool) -> io::Result<()> {
        let Some(path) = self.dep_info() else { return Ok(()) };
        let text = fs::read_to_string(&path)?;
        let is_ignored = |line: &str| {
            line.strip_prefix("# env-dep:")
                .and_then(|it| it.trim_end().split('=').next())
                .is_some_and(&differs)
        };
        let kept: String = text.split_inclusive('\n').filter(|line| !is_ignored(line)).collect();
        if kept == text { Ok(()) } else { fs::write(path, kept) }
    }

    /// One of the files that the last compilation read, if it is newer than that or gone.
    fn changed_file(&self) -> Option<PathBuf> {
        let modified = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
        let dep_info = self.dep_info()?;
        let (compiled, text) = (modified(&dep_info)?, fs::read_to_string(&dep_info).ok()?);
        let files = text
            .lines()
            .filter(|line| !line.starts_with('#'))
            .filter_map(|line| line.strip_suffix(':'));
        let mut files = files.map(|file| PathBuf::from(file.replace("\\ ", " ")));
        // What a build script has written is that script's doing.
        let generated = env::var_os("OUT_DIR");
        files.find(|file| {
            modified(file).is_none_or(|time| time > compiled)
                && generated.as_ref().is_none_or(|folder| !file.starts_with(folder))
        })
    }

    /// Whether its target is a test, which without a harness has no `--test`.
    fn is_test(&self) -> bool {
        self.has("--test")
            || (self.after("--crate-type").next().is_none()
                && self.after("--cfg").any(|it| it == "test"))
    }

    fn is_program(&self) -> bool {
        self.after("--crate-type").any(|it| it == "bin")
    }

    fn product(&self) -> Product {
        if !self.option("--emit=").is_some_and(|it| it.split(',').any(|output| output == "link")) {
            Product::NoCode
        } else if self.is_test() {
            Product::Test
        } else if self.after("--crate-type").all(|it| it == "lib" || it == "rlib") {
            Product::Library
        } else {
            Product::OtherLinked
        }
    }

    pub(super) fn note(&self, plan: &Plan) -> Note {
        let name = &self.crate_name;
        let (kind, shown) = match self.tool {
            Tool::Rustdoc if self.is_doctests() => {
                (UnitKind::Doctests, format!("{name} (doctests)"))
            }
            Tool::Rustdoc => (UnitKind::Rustdoc, format!("{name} (doc)")),
            Tool::Rustc if self.is_build_script() => {
                (UnitKind::Compilation, format!("{} (build script)", variable("CARGO_PKG_NAME")))
            }
            Tool::Rustc if self.is_test() => (UnitKind::Compilation, format!("{name} (test)")),
            Tool::Rustc if self.is_program() => (UnitKind::Compilation, format!("{name} (bin)")),
            Tool::Rustc => (UnitKind::Compilation, name.clone()),
        };
        let mut note = new_note(plan, kind);
        (note.unit.name, note.unit.target) = (shown, name.clone());
        let features =
            self.after("--cfg").filter_map(|it| it.strip_prefix("feature=\"")?.strip_suffix('"'));
        note.unit.features = features.map(String::from).collect();
        note.unit.source =
            self.source().filter(|_| note.unit.is_own).map(|path| plan.shown(path.as_ref()));

        for library in self.after("--extern").filter_map(|it| Some(it.split_once('=')?.1)) {
            let key = Key::of_library(library.as_ref());
            // Newer cargos pass a library's metadata beside its code.
            if note.uses.last().is_none_or(|last| last.key != key) {
                note.uses.push(Use { key, is_metadata: library.ends_with(".rmeta") });
            }
        }
        if let Some(folder) = env::var_os("OUT_DIR").filter(|_| !self.is_build_script()) {
            note.uses.push(Use { key: Key::of_folder(folder.as_ref()), is_metadata: false });
        }
        if self.tool == Tool::Rustc {
            note.key = match self.build_script() {
                Some(script) => script.parent().map(Key::of_folder),
                None if self.is_program() || self.is_test() => {
                    self.output("").map(|it| Key::of(&it))
                }
                None => self.output("lib").map(|it| Key::of(&it)),
            };
            note.product = self.product();
            note.is_incremental = self.option("incremental=").is_some();
            let changed = plan.is_rebuild.then(|| self.changed_file()).flatten();
            note.changed_file = changed.map(|file| plan.shown(&file));
        }
        note
    }
}
