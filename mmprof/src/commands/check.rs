use crate::outcome::Outcome;
use crate::output::{Output, write_json};
use crate::render::open_intervals::write_stacks;
use crate::store_args::StoreArgs;
use crate::table::{Format, csv_text, write_csv};
use crate::text::printable;
use crate::{messages, text};
use analyzeme::{
    CounterInfo, EventCounts, FileInfo, Finding, Metadata, OpenInterval, OpenOptions, RingCoverage,
};
use anyhow::Result;
use mmprof_core::Build;
use mmprof_core::archive::Contents;
use std::io::Write;
use std::path::PathBuf;

/// Describe profiles and look for damage
///
/// For a program that records with MEASUREME_SINK=mapped or to a ring, whether it was killed or
/// still runs, it also shows the intervals that each thread is in.
///
/// Exits with 3 if there is damage, and with 1 if an input cannot be read at all.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  mmprof check app-0001234.mm_profdata\n  mmprof check profiles/ --format csv"
)]
pub struct Args {
    /// Profiles, directories of them or archived keys
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Count notes, such as queries without names, as damage too
    #[arg(long)]
    strict: bool,
    /// Read each file into memory instead of mapping it, in case another process overwrites it
    #[arg(long)]
    no_map: bool,
    /// The form of the output
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    store: StoreArgs,
}

#[derive(serde::Serialize)]
struct Checked {
    path: String,
    #[serde(flatten)]
    file: FileInfo,
    metadata: Metadata,
    counter: CounterInfo,
    #[serde(flatten)]
    counts: EventCounts,
    findings: Vec<Finding>,
    open_intervals: Vec<OpenInterval>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ring_coverage: Option<RingCoverage>,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let mut has_failed = false;
    let mut report = |error: &dyn std::error::Error| {
        messages::error(messages::describe(error));
        has_failed = true;
    };
    let found = args.inputs.iter().map(|word| args.store.find(word, Contents::Profiles));
    let build = Build::join(found.filter_map(|it| it.inspect_err(|error| report(&**error)).ok()));
    let mut all = Vec::new();
    for input in build.profiles()? {
        match if args.no_map { input.open_with(OpenOptions::new()) } else { input.open() } {
            Ok(data) => all.push(Checked {
                path: input.to_string(),
                file: data.file_info(),
                metadata: data.metadata().clone(),
                counter: data.counter().clone(),
                counts: data.event_counts(),
                findings: data.findings().to_vec(),
                open_intervals: data.open_intervals(),
                ring_coverage: data.ring_coverage().cloned(),
            }),
            Err(error) => report(&error),
        }
    }
    if all.is_empty() {
        return Ok(Outcome::Failed);
    }

    args.output.write(build.files(), |out| match args.format {
        Format::Table => all.iter().try_for_each(|checked| describe(out, checked)),
        Format::Json => write_json(out, &all),
        Format::Csv => write_csv(
            out,
            &[
                "path",
                "version",
                "counter",
                "threads",
                "intervals",
                "instants",
                "integers",
                "bytes",
                "findings",
                "open_intervals",
            ],
            all.iter().map(record),
        ),
    })?;
    let is_damaged = all
        .iter()
        .flat_map(|checked| &checked.findings)
        .any(|finding| args.strict || finding.kind.is_damage());
    Ok(if has_failed {
        Outcome::Failed
    } else if is_damaged {
        Outcome::Damaged
    } else {
        Outcome::Done
    })
}

fn record(
    Checked { path, file, counter, counts, findings, open_intervals, .. }: &Checked,
) -> Vec<String> {
    let mut cells = vec![csv_text(path), file.version.to_string(), csv_text(counter.name())];
    cells.extend(
        [counts.threads, counts.intervals, counts.instants, counts.integers, file.bytes]
            .map(|number| number.to_string()),
    );
    cells.push(findings.iter().map(Finding::to_string).collect::<Vec<_>>().join(". "));
    cells.push(open_intervals.len().to_string());
    cells
}

fn describe(
    out: &mut dyn Write,
    Checked { path, file, metadata, counter, counts, findings, open_intervals, ring_coverage }: &Checked,
) -> Result<()> {
    let compression =
        file.compression.map(|compression| format!(", {compression}")).unwrap_or_default();
    let closed = match file.finished {
        Some(true) => "cleanly",
        Some(false) if file.running => "not yet: the program is running",
        Some(false) => "never",
        None => "unknown: its recorder leaves no mark",
    };
    writeln!(out, "{}", printable(path))?;
    let mut line = |name: &str, value: String| writeln!(out, "  {name:<9} {}", printable(&value));
    line("version", format!("{}{compression}", file.version))?;
    line("command", metadata.cmd.clone())?;
    line("process", metadata.process_id.to_string())?;
    line("counter", format!("{} ({})", counter.name(), counter.base_unit()))?;
    line("threads", counts.threads.to_string())?;
    line(
        "events",
        format!(
            "{} intervals, {} instants, {} integers",
            counts.intervals, counts.instants, counts.integers
        ),
    )?;
    line(
        "bytes",
        format!(
            "{} in {} pages: events {}, string data {}, string index {}",
            file.bytes,
            file.pages,
            file.event_bytes,
            file.string_data_bytes,
            file.string_index_bytes
        ),
    )?;
    line("closed", closed.to_owned())?;
    if let Some(events) = file.recovered_events {
        line(
            "recovered",
            format!("{} from the side file", text::plural(events as usize, "event")),
        )?;
    }
    if let Some(bytes) = file.ring_bytes {
        line("ring", format!("{}; the bytes above are those of a snapshot", text::bytes(bytes)))?;
    }
    if let Some(RingCoverage { from, threads, to, .. }) = ring_coverage {
        let [from_text, to] = [from, to].map(|&time| text::seconds(time));
        line("complete", format!("from {from_text} to {to} on every thread"))?;
        for (thread, &time) in threads.iter().filter(|&(_, time)| time < from) {
            line("", format!("from {} on thread {thread}", text::seconds(time)))?;
        }
    }
    if findings.is_empty() {
        line("findings", "none".to_owned())?;
    }
    for finding in findings {
        line(if finding.kind.is_damage() { "damage" } else { "note" }, finding.to_string())?;
    }
    if !open_intervals.is_empty() {
        let until = if file.running && counter.is_wall_time() {
            "so far"
        } else {
            "at the last time known"
        };
        line("open", format!("outermost first, with how long each had run {until}"))?;
        write_stacks(out, open_intervals, counter, usize::MAX)?;
    }
    Ok(())
}
