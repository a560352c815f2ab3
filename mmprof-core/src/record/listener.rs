//! Reads cargo's reasons for a rebuild from its verbose output.

use super::plan::{RUNNER_SHIM, RUSTDOC_SHIM};
use anstream::adapter::strip_bytes;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

/// The `Dirty` line that `cargo -v` prints before a package's first unit only.
#[derive(Debug, PartialEq)]
pub(super) struct Dirty {
    pub(super) package: String,
    pub(super) version: String,
    pub(super) reason: String,
}

impl Dirty {
    /// Parses `Dirty NAME vVERSION (SOURCE): REASON (TIMES)`. The parts in parentheses are
    /// optional.
    fn parse(line: &str) -> Option<Self> {
        let (package, rest) = line.strip_prefix("Dirty ")?.split_once(" v")?;
        let (version, rest) = rest.split_at(rest.find([' ', ':'])?);
        let reason = rest.strip_prefix(": ").or_else(|| Some(rest.split_once("): ")?.1))?;
        let timed = reason.rsplit_once(" (").filter(|(_, times)| times.contains("last build"));
        let reason = timed.map_or(reason, |(reason, _)| reason);
        Some(Self { package: package.into(), version: version.into(), reason: reason.into() })
    }
}

/// Reads what a verbose cargo prints, and passes on what the user would have seen.
pub(super) struct Listener(Receiver<Dirty>);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

impl Listener {
    pub(super) fn start(stderr: impl Read + Send + 'static, wanted: Verbosity) -> io::Result<Self> {
        let (sender, receiver) = channel();
        let listen = move || {
            for line in BufReader::new(stderr).split(b'\n').map_while(Result::ok) {
                let plain = String::from_utf8_lossy(&strip_bytes(&line).into_vec()).into_owned();
                let starts_with =
                    |starts: &[&str]| starts.iter().any(|start| plain.starts_with(start));
                let is_hidden = (wanted != Verbosity::Verbose
                    && starts_with(&["       Dirty ", "       Fresh ", "     Running `"]))
                    || (wanted == Verbosity::Quiet
                        && starts_with(&["   Compiling ", "    Checking ", "    Finished "]));
                if let Some(dirty) = Dirty::parse(plain.trim()) {
                    let _ = sender.send(dirty);
                }
                if !is_hidden {
                    let _ = io::stderr().write_all(&[&line[..], b"\n"].concat());
                } else if let Some(program) =
                    started_program(&plain).filter(|_| wanted == Verbosity::Normal)
                {
                    let _ = writeln!(io::stderr(), "     Running `{program}");
                }
            }
        };
        std::thread::Builder::new().spawn(listen)?;
        Ok(Self(receiver))
    }

    /// Returns the `Dirty` lines, once cargo has exited. It uses a timeout, because a server that a
    /// test left behind may keep the pipe open.
    pub(super) fn finish(self) -> Vec<Dirty> {
        std::iter::from_fn(|| self.0.recv_timeout(Duration::from_millis(500)).ok()).collect()
    }
}

/// Returns the rest of `line` if it reports a test or program that cargo passes to our runner.
fn started_program(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once(RUNNER_SHIM).filter(|_| !line.contains(RUSTDOC_SHIM))?;
    rest.splitn(3, ' ').nth(2)
}

#[test]
fn a_reason_is_read_with_or_without_a_source() {
    let reason = "the file `a (1).rs` has changed";
    let expected = Dirty { package: "a-b".into(), version: "0.1.0".into(), reason: reason.into() };
    for source in ["", " (/my work/a: b)"] {
        for times in ["", " (1.5s, 2s after last build at 0.3s)"] {
            let line = format!("Dirty a-b v0.1.0{source}: {reason}{times}");
            assert_eq!(Dirty::parse(&line).as_ref(), Some(&expected), "{line}");
        }
    }
}
