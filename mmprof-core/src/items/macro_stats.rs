//! Names the `macro_rules` macro behind a slow expansion.
//!
//! rustc times none of them, but `-Zmacro-stats` says how much code each produced. That flag can
//! double the time of expanding, so it is given only to a second run, and only where that matters.

use super::evidence::Evidence;
use super::source::{Entry, EntryKind};
use crate::notice::{Notice, Notify};
use crate::os::interrupt;
use analyzeme::unstable::{LargestMacro, SourceLocation, labels, last_segment};
use analyzeme::{EventValue, Filter, ProfilingData};
use std::path::Path;
use std::process::Stdio;

/// Expansion is slow if it takes this many nanoseconds and at least `1 / PARTS` of all the work.
const MIN_TIME: u64 = 100_000_000;
const PARTS: u64 = 5;

pub(super) fn if_slow(
    data: &ProfilingData,
    evidence: &Evidence,
    root: &Entry,
    scratch: &Path,
    notify: Notify<'_>,
) -> Option<LargestMacro> {
    if !evidence.has_macro_stats || evidence.root.is_none() || interrupt::was_interrupted() {
        return None;
    }
    // This comes early in the profile, so most crates need no summary.
    let whole = data.events(&Filter::new().label(labels::EXPAND_CRATE)).next()?.value();
    if !matches!(whole, EventValue::Interval { start, end } if end.saturating_sub(start) >= MIN_TIME)
    {
        return None;
    }
    let summary = data.summary(&Filter::new());
    let expanding = summary.rows.iter().find(|row| row.data.label == labels::EXPAND_CRATE)?;
    let (time, phases) = (expanding.data.self_time.as_nanos() as u64, summary.phases?);
    if time < MIN_TIME.max((phases.work() - phases.profiler) / PARTS) {
        return None;
    }

    notify(Notice::ExpandingMacros { crate_name: evidence.crate_name.clone() });
    let mut command = evidence.command();
    command.args(without_outputs(&evidence.args.0)).env("RUSTC_BOOTSTRAP", "1");
    command.args(["-Zmacro-stats", "-Zno-analysis", "--emit=dep-info", "--out-dir"]).arg(scratch);
    let output = command.stdin(Stdio::null()).output().ok()?;
    let name = largest(&String::from_utf8_lossy(&output.stderr))?;
    let mut locations = Vec::new();
    find_definitions(root, name.trim_end_matches('!'), &mut locations);
    Some(LargestMacro { name, location: locations.pop().filter(|_| locations.is_empty()) })
}

fn without_outputs(args: &[String]) -> Vec<&str> {
    let (mut kept, mut args) = (Vec::new(), args.iter().map(String::as_str).peekable());
    while let Some(arg) = args.next() {
        let is_cache = arg == "-C" && args.peek().is_some_and(|it| it.starts_with("incremental="));
        if is_cache || arg == "--out-dir" || arg == "--emit" {
            args.next();
        } else if !arg.starts_with("--emit=") {
            kept.push(arg);
        }
    }
    kept
}

/// Returns the macro with over half of the bytes that function-like macros produced. Each row ends
/// in five numbers, of which bytes are the fourth. After a long name they are on a line of their
/// own.
fn largest(stats: &str) -> Option<String> {
    let (mut name, mut rows) = ("", Vec::new());
    for line in stats.lines().filter_map(|line| line.strip_prefix("macro-stats ")) {
        let words = Vec::from_iter(line.split_whitespace());
        if !line.starts_with(' ') {
            name = words.first().copied().unwrap_or_default();
        }
        if let [.., _, _, _, bytes, _] = words[..]
            && let Ok(bytes) = bytes.replace('_', "").parse::<u64>()
            && name.ends_with('!')
        {
            rows.push((last_segment(name), bytes));
        }
    }
    let bytes_of =
        |name: &str| rows.iter().filter(|row| row.0 == name).map(|row| row.1).sum::<u64>();
    let (name, _) = rows.iter().max_by_key(|(_, bytes)| bytes)?;
    (bytes_of(name) > rows.iter().map(|(_, bytes)| bytes).sum::<u64>() / 2)
        .then(|| (*name).to_owned())
}

fn find_definitions(scope: &Entry, name: &str, locations: &mut Vec<SourceLocation>) {
    for entry in &scope.members {
        match &entry.kind {
            EntryKind::MacroRules(defined) if defined == name => {
                locations.extend(entry.location.clone())
            }
            _ => find_definitions(entry, name, locations),
        }
    }
}

#[test]
fn a_macro_is_named_only_if_it_made_most() {
    let stats = |bytes| {
        format!(
            "macro-stats Macro Name    Uses  Lines  Avg Lines  Bytes  Avg Bytes\n\
             macro-stats #[derive(Debug)]  1  8  8.0  90_000  269.0\n\
             macro-stats $crate::a_very_long_name!\n\
             macro-stats                   4_001  218  54.6  {bytes}  4_222.4\n\
             macro-stats println!  1  125  125.0  9_000  9_534.0\n\
             macro-stats vec!  1  125  125.0  1_000  9_534.0\n"
        )
    };
    assert_eq!(largest(&stats("10_001")).unwrap(), "a_very_long_name!");
    assert_eq!(largest(&stats("9_999")), None);
}
