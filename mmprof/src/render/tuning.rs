//! Prints what `tune` has found.

use super::page::Page;
use crate::output::write_json;
use crate::table::Table;
use crate::text::duration;
use crate::text::{self, plural, printable, shell_word};
use anyhow::Result;
use mmprof_core::tune::{Ending, Gain, Measure, Outcome, TriedEdit, Tuning};
use std::io::Write;
use std::path::Path;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum TuningFormat {
    #[default]
    Table,
    Json,
    Markdown,
}

/// What has become of the patch.
#[derive(Clone, Copy)]
pub enum Delivery<'a> {
    Shown,
    Written(&'a Path),
    Applied,
}

pub fn write_tuning(
    out: &mut dyn Write,
    tuning: &Tuning,
    delivery: Delivery<'_>,
    format: TuningFormat,
) -> Result<()> {
    if format == TuningFormat::Json {
        return write_json(out, tuning);
    }
    let page = &mut Page { out, is_markdown: format == TuningFormat::Markdown, top: usize::MAX };
    page.paragraph(&heading(tuning))?;
    for (outcomes, title) in [
        (&[Outcome::InPatch][..], "In the patch:"),
        (
            &[Outcome::Available],
            "These pass the checks, but can change what the program does. To take one, pass `--include NAME`:",
        ),
        (&[Outcome::Rejected, Outcome::NotTried], "Left out:"),
    ] {
        let rows = Vec::from_iter(
            tuning.edits.iter().filter(|it| outcomes.contains(&it.outcome)).flat_map(rows),
        );
        if !rows.is_empty() {
            page.section(title)?;
            page.table(&Table { rows, ..Table::new(["Gain", "Of the build", "Edit"]) })?;
        }
    }
    if !tuning.advice.is_empty() {
        page.section("To do by hand, and not measured:")?;
    }
    for (cause, number) in tuning.advice.iter().zip(1..) {
        let name = format!("{}, at `{}`", cause.name, cause.location);
        page.item(number, [name].into_iter().chain(text::remedy_lines(cause)))?;
    }
    page.section(&total(tuning))?;
    for check in &tuning.failing_checks {
        page.paragraph(&format!(
            "{check} fails without the edits too, so they were held only to what passes in it."
        ))?;
    }
    if let Some(needed) = tuning
        .needed_budget
        .filter(|_| matches!(tuning.ending, Ending::Finished | Ending::OutOfTime))
    {
        let minutes = needed.as_secs().div_ceil(60);
        page.paragraph(&format!(
            "To try and measure everything takes about `--budget {minutes}m`."
        ))?;
    }
    write_patch(page, tuning, delivery)
}

fn heading(tuning: &Tuning) -> String {
    let build = match &tuning.edited_file {
        Some(file) => format!("After an edit to `{file}`, `{}`", tuning.command),
        None => format!("A clean `{}`", tuning.command),
    };
    let ending = match tuning.ending {
        Ending::Finished => "",
        Ending::OutOfTime => " The budget ran out, so these are the results so far.",
        Ending::Failed => " An error ended the tuning, so these are the results so far.",
        Ending::Interrupted => " The tuning was interrupted, so these are the results so far.",
    };
    match tuning.before {
        Some(it) => format!(
            "{build} takes {} of CPU time and {} of wall time.{ending}",
            duration(it.cpu_time),
            duration(it.wall_time)
        ),
        None => format!("{build} was not measured.{ending}"),
    }
}

/// Returns an edit's row, and one more for each remark on it.
fn rows(edit: &TriedEdit) -> Vec<Vec<String>> {
    let gain = edit.gain.filter(Gain::is_shown);
    let figures = match gain {
        Some(gain) if edit.is_for_tests => [duration(gain.time.unsigned_abs()), "-".to_owned()],
        Some(gain) => [duration(gain.time.unsigned_abs()), format!("{:.1}%", gain.percent)],
        None => ["-", "-"].map(String::from),
    };
    let name = if edit.needs_include { format!("`{}`: ", edit.id) } else { String::new() };
    let remarks = match (edit.outcome, &edit.reason, gain) {
        (Outcome::NotTried, Some(reason), _) => vec![format!("Not tried: {reason}.")],
        (_, Some(reason), _) => vec![format!("Rejected: {reason}.")],
        (.., None) if edit.gain.is_none() => vec!["Its gain was not measured.".to_owned()],
        (.., None) => vec!["Its own gain is within the noise.".to_owned()],
        (.., Some(gain)) if edit.is_for_tests => vec![format!(
            "The gain is {:.0}% of `cargo test --no-run` after the build.",
            gain.percent
        )],
        (.., Some(gain)) if gain.measure == Measure::WallTime => {
            vec!["The gain is in wall time.".to_owned()]
        }
        _ => Vec::new(),
    };
    let remarks = remarks.into_iter().chain(edit.cost.clone().filter(|_| edit.reason.is_none()));
    let first = figures.into_iter().chain([format!("{name}{}", edit.description)]).collect();
    [first]
        .into_iter()
        .chain(remarks.map(|it| vec![String::new(), String::new(), format!("  {it}")]))
        .collect()
}

fn total(tuning: &Tuning) -> String {
    let is_pending = |it: &TriedEdit| {
        it.outcome == Outcome::Available && it.gain.is_some_and(|it| it.is_shown())
    };
    let (Some(cpu), Some(wall), Some(after)) = (tuning.cpu_gain, tuning.wall_gain, tuning.after)
    else {
        let is_complete = tuning.ending == Ending::Finished && tuning.needed_budget.is_none();
        return match tuning.patch.is_empty() {
            false => "The patch as a whole was not measured.",
            true if !is_complete => "No gain could be shown in the time that there was.",
            true if tuning.edits.iter().any(is_pending) => {
                "Nothing is worth changing without `--include`."
            }
            true => "Nothing is worth changing.",
        }
        .to_owned();
    };
    let change = |gain: Gain| match gain.is_shown() {
        true => format!("{:.0}% less ({:.0}% to {:.0}%)", gain.percent, gain.low, gain.high),
        false if gain.is_loss() => format!("{:.0}% more", -gain.percent),
        false => format!("a change within the noise ({:.0}% to {:.0}% less)", gain.low, gain.high),
    };
    format!(
        "With the patch, it takes {} of CPU time, {}, and {} of wall time, {}. Each side had {}, and the intervals have 95% confidence.",
        duration(after.cpu_time),
        change(cpu),
        duration(after.wall_time),
        change(wall),
        plural(cpu.runs, "build")
    )
}

fn write_patch(page: &mut Page<'_>, tuning: &Tuning, delivery: Delivery<'_>) -> Result<()> {
    // In a subdirectory, git skips the files outside it without a word.
    let directory = &tuning.patch.directory;
    let is_here = same_file::is_same_file(".", directory).unwrap_or(false);
    let git = if is_here {
        "git".to_owned()
    } else {
        format!("git -C {}", shell_word(&directory.to_string_lossy()))
    };
    match delivery {
        _ if tuning.patch.is_empty() => Ok(()),
        Delivery::Applied => page.section("The patch has been applied."),
        Delivery::Written(path) => {
            let path = if is_here { path.to_owned() } else { std::path::absolute(path)? };
            page.section(&format!(
                "To make the edits: `{git} apply {}`",
                shell_word(&path.to_string_lossy())
            ))
        }
        Delivery::Shown => {
            page.section(&format!("The patch, for `{git} apply`:"))?;
            let patch = tuning.patch.to_string();
            let fence = "~".repeat(3 + patch.matches('~').count());
            let lines = patch.split_terminator('\n').map(|line| {
                // Git needs tabs and carriage returns as they are.
                let text = line.strip_suffix('\r').unwrap_or(line);
                Vec::from_iter(text.split('\t').map(printable)).join("\t")
                    + &line[text.len()..]
                    + "\n"
            });
            let patch = String::from_iter(lines);
            let text =
                if page.is_markdown { format!("{fence}diff\n{patch}{fence}\n") } else { patch };
            Ok(page.out.write_all(text.as_bytes())?)
        }
    }
}
