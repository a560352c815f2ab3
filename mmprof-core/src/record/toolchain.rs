//! A compiler that the user names.

use super::error::{RecordError, Result};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

pub struct Toolchain {
    pub rustc: PathBuf,
    pub version: String,
}

/// Returns what a command prints, if it succeeds.
pub(super) fn stdout_of(command: &mut Command) -> Option<String> {
    let output = command
        .env("RUSTUP_AUTO_INSTALL", "0")
        .output()
        .ok()
        .filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Returns the real path of `tool`, behind rustup's proxy or any other launcher.
pub(super) fn behind_proxy(rustc: &OsStr, tool: &str) -> Option<PathBuf> {
    let sysroot = stdout_of(Command::new(rustc).args(["--print", "sysroot"]))?;
    Some(Path::new(&sysroot).join("bin").join(tool).with_extension(std::env::consts::EXE_EXTENSION))
        .filter(|path| path.exists())
}

/// Returns true if `program` only launches the compiler. Any other program is used as given.
pub(super) fn is_rustup_proxy(program: &Path) -> bool {
    program.parent().is_none_or(|directory| directory.as_os_str().is_empty())
        || program.with_file_name("rustup").with_extension(std::env::consts::EXE_EXTENSION).exists()
}

/// Returns the toolchain that `rustup override` has set for the current directory, as `+NAME`.
pub(super) fn directory_override() -> Option<OsString> {
    let shown = stdout_of(Command::new("rustup").args(["show", "active-toolchain"]))?;
    let name = shown
        .lines()
        .next()?
        .split(" (")
        .next()
        .filter(|_| shown.contains("directory override"))?;
    let argument = format!("+{name}");
    stdout_of(Command::new("cargo").args([&argument, "--version"])).map(|_| argument.into())
}

impl Toolchain {
    /// Finds the compiler `name`, which is `+toolchain` or the path of a rustc.
    pub fn find(name: &str) -> Result<Self> {
        let rustc = match name.strip_prefix('+') {
            Some(toolchain) => {
                if stdout_of(Command::new("rustup").arg("--version")).is_none() {
                    return Err(RecordError::NoRustup { toolchain: toolchain.into() });
                }
                let found = stdout_of(Command::new("rustup").args([
                    "which",
                    "--toolchain",
                    toolchain,
                    "rustc",
                ]));
                PathBuf::from(
                    found
                        .ok_or_else(|| RecordError::NoToolchain { toolchain: toolchain.into() })?,
                )
            }
            None => std::path::absolute(name)?,
        };
        let version = stdout_of(Command::new(&rustc).arg("-V"))
            .filter(|version| version.starts_with("rustc "));
        let version = version.ok_or_else(|| RecordError::NotRustc { name: name.into() })?;
        Ok(Self { rustc, version })
    }
}
