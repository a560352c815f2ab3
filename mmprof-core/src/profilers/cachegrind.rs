//! Valgrind's Cachegrind, as a counter of instructions.

use super::error::{ProfilerError, Result};
use super::samples::{Functions, add};
use super::symbols::stable_name;
use crate::os::{Action, OnFile};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::process::Command;

/// Fails unless Valgrind runs.
pub fn check_valgrind() -> Result<()> {
    let cause = match Command::new("valgrind").arg("--version").output() {
        Ok(output) if output.status.success() => return Ok(()),
        Ok(output) => io::Error::other(output.status.to_string()),
        Err(cause) => cause,
    };
    Err(ProfilerError::NotInstalled { program: "valgrind", package: "valgrind", cause })
}

pub(super) fn command(output: &Path) -> Command {
    let option = |name: &str, path: &Path| {
        OsString::from(format!("{name}={}", path.to_string_lossy().replace('%', "%%")))
    };
    let mut valgrind = Command::new("valgrind");
    valgrind.args([
        "--tool=cachegrind",
        "--cache-sim=no",
        "--branch-sim=no",
        "--demangle=no",
        "--child-silent-after-fork=yes",
    ]);
    valgrind
        .arg(option("--cachegrind-out-file", output))
        .arg(option("--log-file", &output.with_extension("log")));
    // rustc's allocator otherwise returns memory on a timer, which makes the counts vary.
    valgrind.envs(
        ["MALLOC_CONF", "_RJEM_MALLOC_CONF"]
            .map(|name| (name, "dirty_decay_ms:-1,muzzy_decay_ms:-1")),
    );
    valgrind
}

pub(super) fn read(path: &Path, functions: &mut Functions) -> Result<()> {
    let parsed = File::open(path).and_then(|file| parse(BufReader::new(file)));
    let by_symbol = parsed.on(Action::Read, path)?;
    by_symbol.into_iter().for_each(|(symbol, count)| add(functions, &stable_name(&symbol), count));
    Ok(())
}

pub(super) fn total(path: &Path) -> Result<u64> {
    Ok(parse(BufReader::new(File::open(path)?))?.into_values().fold(0, u64::saturating_add))
}

fn parse(file: impl BufRead) -> io::Result<Functions> {
    let (mut by_symbol, mut symbol, mut stated_total) = (Functions::new(), String::new(), None);
    for line in file.split(b'\n') {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        let second_number = || {
            line.split_whitespace()
                .nth(1)
                .and_then(|count| count.parse::<u64>().ok())
                .ok_or_else(|| io::Error::other(format!("bad line `{line}`")))
        };
        if let Some(name) = line.strip_prefix("fn=") {
            name.clone_into(&mut symbol);
        } else if line.starts_with(|c: char| c.is_ascii_digit()) {
            add(&mut by_symbol, &symbol, second_number()?);
        } else if line.starts_with("summary:") {
            stated_total = Some(second_number()?);
        }
    }
    let total = by_symbol.values().copied().fold(0, u64::saturating_add);
    if stated_total != Some(total) {
        return Err(io::Error::other(
            "its counts do not add up to a summary line; Cachegrind was probably interrupted",
        ));
    }
    Ok(by_symbol)
}

#[cfg(test)]
mod tests {
    #[test]
    fn counts_are_summed_by_function_and_checked() {
        let file = "cmd: rustc\nevents: Ir\nfl=a.rs\nfn=f\n1 10\n2 5\nfl=b.rs\nfn=g\n0 1\nfn=f\n7 4\nsummary: 20\n";
        assert_eq!(
            super::parse(file.as_bytes()).unwrap(),
            [("f".into(), 19), ("g".into(), 1)].into()
        );
        assert!(super::parse(&file.as_bytes()[..50]).is_err());
    }
}
