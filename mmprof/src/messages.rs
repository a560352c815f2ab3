//! Prints errors, warnings and progress to standard error.

use crate::text::printable;
use analyzeme::Finding;
use mmprof_core::Notice;
use std::error::Error;
use std::fmt::Display;
use std::io::Write;

/// Formats an error with its causes, skipping any cause that the message already includes.
pub fn describe(error: &dyn Error) -> String {
    let mut message = error.to_string();
    for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
        let cause = cause.to_string();
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    message
}

/// Prints a message. Unlike `eprintln!`, this does not panic when standard error is closed.
fn tell(level: &str, message: impl Display) {
    let lines: Vec<_> = message.to_string().lines().map(printable).collect();
    let _ = writeln!(std::io::stderr(), "{level}: {}", lines.join("\n"));
}

pub fn error(message: impl Display) {
    tell("error", message);
}

pub fn warn(message: impl Display) {
    tell("warning", message);
}

pub fn note(message: impl Display) {
    tell("note", message);
}

pub fn report_skipped(error: &dyn Error) {
    warn(format!("skipped: {}", describe(error)));
}

/// Shows the progress and the warnings of the library.
pub fn notify(notice: Notice) {
    tell(if notice.is_warning() { "warning" } else { "note" }, describe(&notice));
}

pub fn report_findings(input: impl Display, findings: &[Finding]) {
    Notice::of_findings(input, findings, &notify);
}
