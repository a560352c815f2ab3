//! Why each unit of a rebuild ran.

use super::changes::{self, Change};
use super::note::{LastRun, Note};
use super::plan::{Plan, RUNNER_SHIM, RUSTDOC_SHIM};
use crate::recording::{Trigger, UnitKind, file_in_reason};
use anstream::adapter::strip_bytes;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

/// The `Dirty` line that `cargo -v` prints before a package's first unit only.
#[derive(Debug, PartialEq)]
pub(super) struct Dirty {
    package: String,
    version: String,
    reason: String,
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

fn trigger_of(reason: &str, note: &Note, plan: &Plan) -> Trigger {
    let is_script = note.unit.kind == UnitKind::BuildScript;
    let has_written = |path: &Path| {
        let modified = path.metadata().and_then(|it| it.modified()).ok();
        let since_start =
            modified.and_then(|time| time.duration_since(plan.stopwatch.start_time).ok());
        since_start.is_some_and(|time| time <= Duration::from_nanos(note.unit.end))
    };
    match file_in_reason(reason).map(|path| plan.root.join(path)) {
        Some(path) if is_script && !path.exists() => Trigger::MissingFile,
        Some(path) if is_script && has_written(&path) => Trigger::RewrittenFile,
        Some(_) => Trigger::File,
        None if reason.starts_with("the env") => Trigger::Variable,
        None if reason.contains("depend") && !note.unit.waited_for.is_empty() => {
            Trigger::Dependency
        }
        None => Trigger::Other,
    }
}

/// Fills in each unit's reason. `waited_for` must already be set.
pub(super) fn explain(notes: &mut [Note], mut dirty_lines: Vec<Dirty>, plan: &Plan) {
    let mut used_up = Vec::<Dirty>::new();
    for position in 0..notes.len() {
        let (note, unit) = (&notes[position], &notes[position].unit);
        if !note.builds() {
            continue;
        }
        let is_for_unit =
            |dirty: &Dirty| dirty.package == unit.package && dirty.version == unit.version;
        let cargos = dirty_lines.iter().position(is_for_unit).map(|at| dirty_lines.remove(at));
        // After a failure, cargo only says that the unit's output is missing.
        let is_retry = note.last_run == LastRun::Unfinished;
        let cargos =
            cargos.filter(|it| !is_retry || trigger_of(&it.reason, note, plan) != Trigger::Other);
        let of_cargo =
            |dirty: &Dirty| Change::new(&dirty.reason, trigger_of(&dirty.reason, note, plan));
        let change = if let Some(change) = changes::of_variant(note) {
            change
        } else if let Some(change) =
            cargos.as_ref().map(of_cargo).filter(|it| it.trigger != Trigger::Dependency)
        {
            change
        } else if let Some(file) =
            note.changed_file.as_ref().filter(|_| unit.kind != UnitKind::BuildScript)
        {
            Change::new(format!("the file `{file}` has changed"), Trigger::File)
        } else if is_retry {
            Change::new(
                format!("`{}` failed or was stopped the last time", unit.name),
                Trigger::Retry,
            )
        } else if let Some(wait) = unit.waited_for.first() {
            Change::new(
                format!("it depends on `{}`, which ran again", notes[wait.unit].unit.name),
                Trigger::Dependency,
            )
        } else if let Some(dirty) = used_up.iter().rfind(|dirty| is_for_unit(dirty)) {
            of_cargo(dirty)
        } else if note.last_run == LastRun::Never {
            Change::new(
                format!("`{}` had not been built in this way before", unit.name),
                Trigger::Other,
            )
        } else {
            Change::new("cargo did not say what had changed", Trigger::Other)
        };
        used_up.extend(cargos);
        let flipped_features = change.flipped_features.clone();
        let Change { reason, trigger, .. } = changes::refine(change, note);
        let note = &mut notes[position];
        note.unit.changed_file = file_in_reason(&reason).map(String::from);
        (note.unit.reason, note.unit.trigger) = (Some(reason), Some(trigger));
        note.flipped_features = flipped_features;
    }
    changes::share_timestamps(notes);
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
