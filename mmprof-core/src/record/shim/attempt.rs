//! Runs a compiler once. Its messages are held back, since another attempt may replace it.

use super::watch::has_crashed;
use crate::os::{Action, OnFile, interrupt};
use crate::record::error::Result;
use crate::record::stopwatch::Stopwatch;
use std::io::{self, BufRead, BufReader, PipeReader, Write};
use std::process::Command;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use wait4::{ResUse, Wait4};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// What to check of a profiled compiler while it runs.
pub(super) trait Supervise: Sync {
    /// Returns true if it has written too much, and must be stopped.
    fn has_overflowed(&self) -> bool;

    /// Returns true if its output is not what a normal build gives, so no other unit may use it.
    fn changes_program(&self) -> bool;
}

pub(super) struct Attempt {
    pub(super) ended: ResUse,
    pub(super) duration: Duration,
    pub(super) has_overflowed: bool,
    messages: Vec<u8>,
}

impl Attempt {
    pub(super) fn has_succeeded(&self) -> bool {
        self.ended.status.success() && !self.has_overflowed
    }

    pub(super) fn has_crashed(&self) -> bool {
        has_crashed(self.ended.status)
    }

    /// Returns the first line that is not a diagnostic, in which a crash or a profiler says why.
    pub(super) fn error_line(&self) -> Option<String> {
        let messages = String::from_utf8_lossy(&self.messages);
        let line = messages.lines().find(|line| !line.trim().is_empty() && !line.starts_with('{'));
        line.map(|line| line.trim_end_matches(':').to_owned())
    }

    /// Passes the messages on to cargo.
    pub(super) fn publish(&self) {
        let _ = io::stderr().write_all(&self.messages);
    }
}

/// Runs the attempts of one unit.
pub(super) struct Attempts {
    pub(super) stopwatch: Stopwatch,
    /// When cargo was told that the metadata is ready. It must be told only once.
    pub(super) metadata_ready: Option<u64>,
}

impl Attempts {
    pub(super) fn run(
        &mut self,
        mut command: Command,
        supervisor: Option<&dyn Supervise>,
    ) -> Result<Attempt> {
        let (started, (output, compilers_end)) = (Instant::now(), io::pipe()?);
        let mut child =
            command.stderr(compilers_end).spawn().on(Action::Run, command.get_program())?;
        drop(command);
        interrupt::stop_if_missed(&mut child);

        let overflows = || supervisor.is_some_and(Supervise::has_overflowed);
        let (sender, receiver) = mpsc::channel();
        let mut has_overflowed = false;
        let messages = std::thread::scope(|scope| {
            std::thread::Builder::new()
                .spawn_scoped(scope, move || sender.send(self.read(output, supervisor)))?;
            loop {
                match receiver.recv_timeout(POLL_INTERVAL) {
                    Err(RecvTimeoutError::Timeout) if !has_overflowed && overflows() => {
                        has_overflowed = true;
                        interrupt::kill_with_descendants(&mut child);
                    }
                    Err(RecvTimeoutError::Timeout) => {}
                    done => return io::Result::Ok(done.unwrap_or_default()),
                }
            }
        })?;
        let ended = child.wait4()?;
        Ok(Attempt {
            ended,
            duration: started.elapsed(),
            has_overflowed: has_overflowed || overflows(),
            messages,
        })
    }

    /// Collects the compiler's messages. Only the notification that the metadata is ready is passed
    /// on immediately, so that other units can start.
    fn read(&mut self, output: PipeReader, supervisor: Option<&dyn Supervise>) -> Vec<u8> {
        #[derive(serde::Deserialize)]
        struct Artifact<'a> {
            emit: &'a str,
        }
        let (mut output, mut line, mut messages) = (BufReader::new(output), Vec::new(), Vec::new());
        while output.read_until(b'\n', &mut line).is_ok_and(|len| len > 0) {
            if serde_json::from_slice::<Artifact<'_>>(&line).is_ok_and(|it| it.emit == "metadata") {
                if self.metadata_ready.is_none()
                    && !supervisor.is_some_and(Supervise::changes_program)
                {
                    self.metadata_ready = Some(self.stopwatch.elapsed());
                    let _ = io::stderr().write_all(&line);
                }
            // perf's only way to be quiet also hides why it fails.
            } else if !line.starts_with(b"[ perf record: ") {
                messages.extend_from_slice(&line);
            }
            line.clear();
        }
        messages
    }
}
