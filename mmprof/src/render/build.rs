//! Prints the report on a whole build.

use super::page::Page;
use crate::output::write_json;
use crate::table::Table;
use crate::text::duration;
use crate::text::{plural, shares};
use crate::{messages, text};
use anyhow::Result;
use mmprof_core::{Build, CauseKind, Cost, Dependency, Report, Scope, Status, Unit};
use std::cmp::Reverse;
use std::io::Write;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum ReportFormat {
    #[default]
    Table,
    Markdown,
    Json,
    /// One page that needs no network
    Html,
}

/// The number of rows that each section shows by default.
pub const ROWS: usize = 4;
const MAX_FEATURES: usize = 5;

pub fn write_report(
    out: &mut dyn Write,
    build: &Build,
    report: &Report,
    format: ReportFormat,
    top: usize,
) -> Result<()> {
    match format {
        ReportFormat::Json => return write_json(out, report),
        ReportFormat::Html => return super::html::write_page(out, build, report),
        ReportFormat::Table | ReportFormat::Markdown => {}
    }
    let mut page = Page { out, is_markdown: format == ReportFormat::Markdown, top };
    page.spending(report)?;
    if !report.units.is_empty() {
        page.causes(report)?;
        page.rebuilt(report)?;
        page.critical_path(report)?;
        page.dependencies(report)?;
    }
    Ok(())
}

impl Page<'_> {
    fn spending(&mut self, report: &Report) -> Result<()> {
        let (wall, units) = (duration(report.wall_time), plural(report.units.len(), "unit"));
        let command = &report.command;
        self.paragraph(&match report.status {
            _ if report.scope == Scope::ProfilesOnly => format!(
                "The profiled compilers ran over {wall}, in {units}. The report knows of nothing else that cargo ran: for that, give it one whole recording with its log."
            ),
            Status::Succeeded => format!("`{command}` took {wall}, for {units}."),
            Status::Interrupted => {
                let finished = report.units.iter().filter(|it| it.status == Status::Succeeded).count();
                format!("`{command}` was interrupted after {wall}, with {finished} of {units} finished.")
            }
            _ => format!("`{command}` failed after {wall}, in which {units} ran."),
        })?;
        if report.status == Status::Interrupted {
            self.finished(report)?;
        }
        for message in report.units.iter().filter_map(Unit::fallback_message) {
            self.paragraph(&format!("{message}."))?;
        }
        if report.scope == Scope::FirstRebuild {
            self.paragraph("This first rebuild had nothing to start from. Edit a file, and run it again to see what that costs.")?;
        } else if report.units.is_empty() {
            return self.paragraph("Everything was up to date.");
        }

        let mut table = Table::new(["Wall time", &format!("Of {wall}"), "Where it went"]);
        let shares = shares(&Vec::from_iter(report.spending.iter().map(|row| row.time)));
        for (row, share) in report.spending.iter().zip(shares) {
            let what = text::part_name(report, row.kind);
            table.rows.push(vec![duration(row.time), share, what.to_owned()]);
        }
        writeln!(self.out)?;
        self.table(&table)
    }

    fn finished(&mut self, report: &Report) -> Result<()> {
        let mut units =
            Vec::from_iter(report.units.iter().filter(|it| it.status == Status::Succeeded));
        units.sort_by_key(|unit| Reverse(unit.duration()));
        if units.is_empty() {
            return Ok(());
        }
        let parts = units.iter().map(|it| format!("`{}` in {}", it.name, duration(it.duration())));
        self.paragraph(&format!("Finished: {}.", text::first_few(parts, self.top)))
    }

    fn causes(&mut self, report: &Report) -> Result<()> {
        if report.causes.is_empty() {
            return self.section(text::no_causes(report));
        }
        self.section("Causes, with the wall time that they cost:")?;
        let mut shown = 0;
        for cause in &report.causes {
            // A few more are shown if they come with an edit.
            let limit = self.top.saturating_mul(if cause.remedy.is_some() { 2 } else { 1 });
            if shown >= limit && cause.kind != CauseKind::Unfinished {
                continue;
            }
            shown += 1;
            let (share, wall) = (cause.share * 100.0, duration(report.wall_time));
            let figures = format!(
                "{}, {share:.0}% of {wall}, at `{}`.",
                duration(cause.time),
                cause.location
            );
            let lines = [cause.name.clone(), figures].into_iter().chain(text::remedy_lines(cause));
            self.item(shown, lines)?;
        }
        self.and_more(report.causes.len() - shown)
    }

    fn and_more(&mut self, count: usize) -> Result<()> {
        if count > 0 {
            let gap = if self.is_markdown { "\n" } else { "" };
            writeln!(self.out, "{gap}({count} more; `--top 0` shows all)")?;
        }
        Ok(())
    }

    fn rebuilt(&mut self, report: &Report) -> Result<()> {
        let mut units: Vec<_> = report.units.iter().filter(|unit| unit.reason.is_some()).collect();
        if units.is_empty() {
            return Ok(());
        }
        units.sort_by_key(|unit| Reverse(unit.duration()));
        let mut table =
            Table::new(["Duration", "Checks reused", "Code reused", "What ran again, and why"]);
        for unit in units.iter().take(self.top) {
            let [checks, code] = text::reused(unit).map(|it| it.unwrap_or("-".into()));
            table.rows.push(vec![
                duration(unit.duration()),
                checks,
                code,
                format!("`{}`: {}", unit.name, unit.reason.as_deref().unwrap_or_default()),
            ]);
        }
        writeln!(self.out)?;
        self.table(&table)?;
        self.and_more(units.len().saturating_sub(self.top))
    }

    fn critical_path(&mut self, report: &Report) -> Result<()> {
        if report.scope == Scope::ProfilesOnly {
            return self
                .section("The critical path and the dependencies need a new `mmprof record`.");
        }
        let (path, length) = (&report.critical_path, duration(report.critical_path_time));
        self.section(&format!(
            "The critical path, which would take {length} with any number of cores:"
        ))?;
        let mut times: Vec<_> = path.iter().map(|step| Reverse(step.time)).collect();
        times.sort_unstable();
        let shortest_shown = times.get(self.top).map_or(0, |time| time.0);
        let mut steps = Vec::new();
        for run in path.chunk_by(|a, b| a.time.max(b.time) < shortest_shown) {
            let sum = duration(run.iter().map(|step| step.time).fold(0, u64::saturating_add));
            steps.push(match run {
                [step] => format!("`{}` {sum}", step.unit.name),
                _ => format!("{} short ones {sum}", run.len()),
            });
        }
        self.wrapped(&steps, " -> ")?;
        text::cpu_use(report).map_or(Ok(()), |line| self.paragraph(&line))
    }

    fn wrapped(&mut self, parts: &[String], separator: &str) -> Result<()> {
        const WIDTH: usize = 100;
        let indent = if self.is_markdown { "" } else { "   " };
        let mut line = indent.to_owned();
        for (position, part) in parts.iter().enumerate() {
            if position > 0
                && !self.is_markdown
                && line.len() + separator.len() + part.len() > WIDTH
            {
                self.paragraph(&std::mem::replace(&mut line, "  ".to_owned()))?;
            }
            line.extend([if position > 0 { separator } else { "" }, part]);
        }
        self.paragraph(&line)
    }

    fn dependencies(&mut self, report: &Report) -> Result<()> {
        let all = &report.dependencies;
        if all.is_empty() {
            return Ok(());
        }
        let has_earlier = all.iter().any(|dependency| dependency.earlier_time > 0);
        self.section("Direct dependencies. \"Alone\" is what only that one brings in, and a sum adds up the durations of units.")?;
        let mut table = Table::new(["Alone, wall time", "Alone, sum", "Shared, sum", "Dependency"]);
        let shown = || all.iter().take(self.top);
        for dependency in shown() {
            let shared = dependency.shared.iter().map(|it| it.time).fold(0, u64::saturating_add);
            let [wall, alone, shared] =
                [dependency.wall_time, dependency.time, shared].map(duration);
            table.rows.push(vec![
                wall,
                alone,
                shared,
                describe(dependency, self.top == usize::MAX),
            ]);
        }
        table.add_column(
            "Built earlier, sum",
            shown().map(|it| has_earlier.then(|| duration(it.earlier_time))),
        );
        table.add_column("Crates alone", shown().map(|it| Some(it.brings_in.len().to_string())));
        self.table(&table)?;
        self.and_more(all.len().saturating_sub(self.top))
    }
}

fn describe(dependency: &Dependency, is_in_full: bool) -> String {
    let Dependency { package, version, features, .. } = dependency;
    let mut text = format!("`{package}` {version}");
    if !features.is_empty() {
        let limit = if is_in_full { usize::MAX } else { MAX_FEATURES };
        text += &format!(", features {}", text::first_few(features, limit));
    }
    if let Some(sharing) = text::sharing(dependency) {
        text += &format!("; shares {sharing}");
    }
    text
}

/// Reports the units that a signal killed. Cargo sees only our shim's exit status.
pub fn report_signals(units: &[Unit]) {
    for unit in units {
        let Some(signal) = &unit.signal else { continue };
        let memory = unit
            .costs
            .get(Cost::PeakMemory)
            .map(|bytes| format!(", with a peak memory of {}", text::bytes(bytes)));
        let hint = if signal == "SIGKILL" {
            "; the system may have run out of memory, so try fewer jobs with `-j`"
        } else {
            ""
        };
        messages::error(format!(
            "`{}` died of {signal} after {}{}{hint}",
            unit.name,
            duration(unit.duration()),
            memory.unwrap_or_default()
        ));
    }
}
