//! Assembles a recording's log from the shims' notes.

use super::cache::Cache;
use super::error::Result;
use super::facts::{Sources, gather};
use super::listener::Dirty;
use super::note::{Environment, Note};
use super::packages::Packages;
use super::plan::Plan;
use super::reasons::explain;
use super::redaction::redact_profiles;
use super::shim::asks_to_end;
use super::toolchain::stdout_of;
use super::workspace::Workspace;
use super::{packages, waits};
use crate::by::By;
use crate::items::describe_all;
use crate::notice::{Notice, Notify};
use crate::recording::{Build, BuildLog, CompilerStats, Input, Reuse, Scope, Status, Unit};
use analyzeme::unstable::labels;
use analyzeme::{Filter, ReadError};
use std::fs;
use std::time::{Duration, Instant};

/// Long enough for a shim to kill a child that ignores the signal.
const FINAL_NOTES_TIMEOUT: Duration = Duration::from_secs(3);

/// Fills in the units, the packages and the facts of `log`, and describes the items of its profiles.
/// Its other fields must already be set.
pub(super) fn complete(
    log: &mut BuildLog,
    workspace: &Workspace,
    plan: &Plan,
    cache: &mut Cache,
    dirty_lines: Vec<Dirty>,
    notify: Notify<'_>,
) -> Result<()> {
    let mut notes = final_notes(plan)?;
    notes.retain(|note| note.unit.start < log.wall_time);
    let circumstances = plan.is_rebuild.then(|| Environment {
        start_time: Some(plan.stopwatch.start_time),
        toolchain: stdout_of(workspace.args.cargo(&workspace.directory).arg("-V"))
            .unwrap_or_default(),
        rustflags: workspace.settings.rustflags.clone(),
        variables: plan.inherited.clone(),
    });
    for note in &mut notes {
        settle_end(note, log);
        if let Some(circumstances) = &circumstances {
            note.circumstances = circumstances.clone();
            note.previous =
                cache.previous(note).cloned().map(|it| Box::new(Note { previous: None, ..it }));
        }
        note.last_run = cache.last_run(note);
        if log.scope != Scope::Full && note.is_incremental {
            note.unit.reuse = reuse(note, plan, cache);
        }
    }
    cache.remember(&notes)?;
    packages::describe_runs(&mut notes, cache);
    let Packages { packages, directories } = packages::of(&notes, cache, plan);
    log.packages = packages;
    packages::name_units(&mut notes, &log.packages);
    waits::connect(&mut notes);
    if log.scope == Scope::Rebuild {
        explain(&mut notes, dirty_lines, plan);
    }
    for note in &mut notes {
        tidy_profile(note, plan)?;
        if let Some(message) = note.unit.fallback_message() {
            notify(Notice::Fallback { message, cause: note.error_line.take().map(Into::into) });
        }
    }
    log.units = notes.iter().map(|note| note.unit.clone()).collect();
    redact_profiles(log, plan)?;

    let mut by_profile = describe_all(&plan.scratch, notify);
    let survey_of = |(position, unit): (usize, &Unit)| {
        Some((position, by_profile.remove(&plan.directory.join(unit.profile.as_ref()?))?))
    };
    let surveys = log.units.iter().enumerate().filter_map(survey_of).collect();
    log.facts =
        gather(log, &Sources { workspace, notes: &notes, directories: &directories, surveys });
    log.redact();
    Ok(())
}

/// Waits briefly for all notes to be final, since an interrupted cargo does not wait for its
/// children.
fn final_notes(plan: &Plan) -> Result<Vec<Note>> {
    let started = Instant::now();
    loop {
        let notes = Note::read_all(&plan.scratch)?;
        if notes.iter().all(|note| note.has_ended) || started.elapsed() > FINAL_NOTES_TIMEOUT {
            return Ok(notes);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

fn settle_end(Note { unit, has_ended, .. }: &mut Note, log: &BuildLog) {
    if log.status == Status::Interrupted && unit.signal.as_deref().is_some_and(asks_to_end) {
        (unit.status, unit.signal) = (Status::Interrupted, None);
    }
    if !*has_ended || unit.end > log.wall_time {
        unit.end = log.wall_time;
    }
    if !*has_ended && log.status != Status::Interrupted {
        unit.status = Status::Failed;
    }
}

fn reuse(note: &Note, plan: &Plan, cache: &Cache) -> Option<Reuse> {
    let profile = note.unit.profile.as_ref().filter(|_| note.unit.status == Status::Succeeded)?;
    let build = Build::open(plan.directory.join(profile)).ok()?;
    // By activity, the queries that rustc runs only to name the others are left out.
    let count = |filter: Filter| {
        let summary = build.summarize(By::Activity, &filter).ok()?;
        Some(summary.rows().iter().map(|row| row.count).sum::<u64>())
    };
    let earlier = note.key.as_ref().and_then(|key| cache.notes.get(key)?.unit.reuse);
    let mut reuse = Reuse::default();
    reuse.queries = count(Filter::new().kind(measureme::rustc::QUERY_EVENT_KIND))?;
    // The first compilation had an empty cache, and the crate may have grown since.
    reuse.queries_from_scratch = reuse.queries.max(earlier.map_or(0, |it| it.queries_from_scratch));
    reuse.codegen_units_reused = count(Filter::new().label(labels::REUSED_CODEGEN_UNIT))?;
    reuse.codegen_units =
        reuse.codegen_units_reused + count(Filter::new().label(labels::CODEGEN_UNIT))?;
    Some(reuse)
}

/// Stores the unit's final name with its profile, or removes the profile if it is empty.
fn tidy_profile(note: &mut Note, plan: &Plan) -> Result<()> {
    let Some(path) = note.unit.profile.as_ref().map(|path| plan.directory.join(path)) else {
        return Ok(());
    };
    if note.unit.status != Status::Succeeded
        && let Err(ReadError::Empty { .. }) = Input::file(&path).open_verbatim()
    {
        note.unit.profile = None;
        return Ok(fs::remove_dir_all(path.parent().unwrap_or(&path))?);
    }
    if let Some(mut stats) = CompilerStats::beside(&path) {
        stats.crate_name = Some(note.unit.name.clone());
        stats.write_beside(&path)?;
    }
    Ok(())
}
