use crate::messages;
use crate::outcome::Outcome;
use crate::output::{Output, write_json};
use crate::table::{Format, Table, csv_text, row_limit, write_csv};
use crate::text::duration;
use anyhow::{Context, Result};
use mmprof_core::xperf::{Dump, Pid, Process};
use serde_json::{Map, Value, json};
use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// Total the CPU counters of a Windows trace by process, on any system
///
/// Each process stands by itself, without its children.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  xperf -i merged.etl -o counters.txt
  mmprof xperf counters.txt
  mmprof xperf counters.txt --format json -o counters.json")]
pub struct Args {
    /// What `xperf -i` made of a trace with counters at each context switch, or `-`
    dump: PathBuf,
    /// How many rows the table shows; 0 for all
    #[arg(long, value_name = "N", default_value_t = 0)]
    top: usize,
    /// The form of what is printed
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: &Args) -> Result<Outcome> {
    let Dump { counter_names: names, mut processes } = read(&args.dump)?;
    processes.retain(|process| process.cpu_nanos > 0 || !process.counts.is_empty());
    processes.sort_by_key(|process| (Reverse(process.cpu_nanos), process.pid));
    warn_of_uncounted_time(&processes);
    warn_of_still_counters(&names, &processes);
    args.output.write([&args.dump], |out| match args.format {
        Format::Table => write_table(out, &names, &processes, row_limit(args.top)),
        Format::Json => write_json(out, &json(&names, &processes)),
        Format::Csv => write_records(out, &names, &processes),
    })?;
    Ok(Outcome::Done)
}

fn read(path: &Path) -> Result<Dump> {
    if path == Path::new("-") {
        return Dump::read(io::stdin().lock()).context("cannot read standard input");
    }
    let read = || anyhow::Ok(Dump::read(File::open(path)?)?);
    read().with_context(|| format!("cannot read `{}`", path.display()))
}

fn warn_of_uncounted_time(processes: &[Process]) {
    let mut short = processes.iter().filter(|it| it.uncounted_nanos > 0 && it.pid != Pid::IDLE);
    if let Some(first) = short.next() {
        let others = match short.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        messages::warn(format!(
            "{} ({}){others} ran while a CPU gave no counts, as at the start of a trace; that time counts only as CPU time",
            first.name, first.pid.0
        ));
    }
}

fn warn_of_still_counters(names: &[String], processes: &[Process]) {
    for (position, name) in names.iter().enumerate() {
        if processes
            .iter()
            .filter_map(|process| process.counts.get(position))
            .all(|&count| count == 0)
        {
            messages::warn(format!(
                "`{name}` never moves, so the machine probably cannot count it"
            ));
        }
    }
}

fn count_cells(names: &[String], process: &Process, missing: &str) -> Vec<String> {
    let cell = |position| process.counts.get(position).map_or(missing.to_owned(), u64::to_string);
    (0..names.len()).map(cell).collect()
}

fn write_table(
    out: &mut dyn Write,
    names: &[String],
    processes: &[Process],
    top: usize,
) -> Result<()> {
    let mut table =
        Table::new(names.iter().map(String::as_str).chain(["CPU time", "Pid", "Process"]));
    for process in processes.iter().take(top) {
        let mut cells = count_cells(names, process, "missing");
        let time = duration(process.cpu_nanos);
        cells.extend([time, process.pid.0.to_string(), process.name.clone()]);
        table.rows.push(cells);
    }
    table.write_text(out)?;
    if processes.len() > top {
        writeln!(out, "and {} more", processes.len() - top)?;
    }
    Ok(())
}

fn json(names: &[String], processes: &[Process]) -> Value {
    let entry = |process: &Process| {
        let counts = process.counts.iter().copied().map(Value::from);
        let counters: Map<_, _> = names.iter().cloned().zip(counts).collect();
        json!({"pid": process.pid.0, "name": process.name, "counters": counters, "cpu_time": process.cpu_nanos})
    };
    json!({"processes": processes.iter().map(entry).collect::<Value>()})
}

fn write_records(out: &mut dyn Write, names: &[String], processes: &[Process]) -> Result<()> {
    let counters: Vec<_> = names.iter().map(|name| csv_text(name)).collect();
    let mut headings = vec!["pid", "name"];
    headings.extend(counters.iter().map(String::as_str).chain(["cpu_time"]));
    let record = |process: &Process| {
        let mut cells = vec![process.pid.0.to_string(), csv_text(&process.name)];
        cells.extend(count_cells(names, process, ""));
        cells.push(process.cpu_nanos.to_string());
        cells
    };
    write_csv(out, &headings, processes.iter().map(record))
}
