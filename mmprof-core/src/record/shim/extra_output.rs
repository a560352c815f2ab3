//! Requests LLVM's trace and other statistics from a profiled rustc, and saves them as evidence.

use super::invocation::Invocation;
use super::version::{cached, is_before};
use crate::items::{Evidence, Variable, read_totals};
use crate::profilers::Detail;
use crate::record::error::Result;
use crate::record::plan::Plan;
use crate::record::toolchain::stdout_of;
use crate::recording::{Status, Unit};
use analyzeme::unstable::Arguments;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// Earlier compilers all write LLVM's trace to the same path, and cannot be asked for v0 symbols.
const FIRST_MINOR_WITH_TRACE: u32 = 60;

pub(super) struct ExtraOutput<'a> {
    plan: &'a Plan,
    invocation: &'a Invocation,
    compiler: &'a OsStr,
    /// A path in the scratch directory that is unique to this unit.
    stem: PathBuf,
    trace: Option<PathBuf>,
    #[cfg(target_os = "linux")]
    _lease: Option<super::lease::Lease>,
    has_mono_stats: bool,
    has_macro_stats: bool,
}

impl<'a> ExtraOutput<'a> {
    /// Decides what to ask for. `directory` is the unit's, and `version` is the output of `-V`.
    pub(super) fn new(
        plan: &'a Plan,
        invocation: &'a Invocation,
        compiler: &'a OsStr,
        version: &str,
        directory: &Path,
        detail: Detail,
    ) -> Self {
        let ask = || stdout_of(Command::new(compiler).arg("-Zhelp").env("RUSTC_BOOTSTRAP", "1"));
        let help = if detail == Detail::Causes {
            cached(plan, "rustc-options", ask)
        } else {
            String::new()
        };
        let knows = |option: &str| help.contains(&format!(" {option}="));
        let traces = invocation.makes_code()
            && knows("llvm-time-trace")
            && !is_before(version, FIRST_MINOR_WITH_TRACE);
        let output = invocation.output("").filter(|_| traces);
        let trace = output.map(|it| it.with_extension("llvm_timings.json"));
        Self {
            plan,
            invocation,
            compiler,
            stem: plan.scratch.join(directory.file_name().unwrap_or_default()),
            #[cfg(target_os = "linux")]
            _lease: trace.as_deref().and_then(super::lease::Lease::take),
            trace,
            has_mono_stats: traces && knows("dump-mono-stats-format"),
            has_macro_stats: knows("macro-stats") && knows("no-analysis"),
        }
    }

    /// Returns the flag for v0 symbols. Only those have the impl numbers that the profile uses.
    pub(super) fn mangling_flag(&self) -> Option<&'static str> {
        let is_chosen = self.invocation.args.option("symbol-mangling-version").is_some();
        (self.trace.is_some() && !is_chosen).then_some("-Csymbol-mangling-version=v0")
    }

    /// Returns the flags that leave the compiler's output as it is.
    pub(super) fn flags(&self) -> Vec<OsString> {
        let mut flags = Vec::<OsString>::new();
        if self.trace.is_some() {
            flags.push("-Zllvm-time-trace".into());
        }
        if self.has_mono_stats && self.invocation.args.option("dump-mono-stats").is_none() {
            let mut destination = OsString::from("-Zdump-mono-stats=");
            destination.push(&self.stem);
            flags.extend([destination, "-Zdump-mono-stats-format=json".into()]);
        }
        flags
    }

    /// Writes the evidence for `unit`, which has ended.
    pub(super) fn finish(self, unit: &Unit, profile: Option<&Path>) -> Result<()> {
        let trace = self.trace.as_ref().and_then(|path| fs::File::open(path).ok());
        // A compiler that fails, or has another backend, writes none.
        let trace = trace.filter(|file| file.metadata().is_ok_and(|it| it.len() > 0));
        let symbols = trace.map(read_totals).transpose();
        if let Some(path) =
            self.trace.filter(|_| self.invocation.args.option("llvm-time-trace").is_none())
        {
            let _ = fs::remove_file(path);
        }
        let Some(profile) = profile.filter(|_| unit.status == Status::Succeeded) else {
            return Ok(());
        };
        let is_cargos = |name: &OsString| {
            let name = name.to_string_lossy();
            let is_ours = self.plan.overrides.get(&*name).is_some_and(|it| it.is_in_effect(&name))
                || name == "CARGO_MAKEFLAGS";
            // Cargo extends the library search paths.
            let is_cargos_own =
                name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
            !is_ours
                && (is_cargos_own
                    || name.ends_with("PATH")
                    || name == "OUT_DIR"
                    || !self.plan.inherited.contains(&*name))
        };
        let variables = env::vars_os().filter(|(name, _)| is_cargos(name));
        let mut evidence = Evidence {
            crate_name: self.invocation.crate_name.clone(),
            profile: profile.to_owned(),
            compiler: self.compiler.to_owned(),
            args: Arguments(self.invocation.args.flags().to_vec()),
            directory: env::current_dir()?,
            variables: variables.map(|(name, value)| Variable { name, value }).collect(),
            source: self.invocation.source().map(PathBuf::from),
            root: Some(self.plan.root.clone()).filter(|_| unit.is_own),
            library: self.invocation.library_name(),
            mono_stats: Some(self.stem.clone()).filter(|_| self.has_mono_stats),
            has_macro_stats: self.has_macro_stats,
            ..Evidence::default()
        };
        match symbols {
            Ok(symbols) => evidence.symbols = symbols.unwrap_or_default(),
            Err(error) => evidence.trace_fault = Some(error.to_string()),
        }
        Ok(evidence.write(&self.stem)?)
    }
}
