//! Determines why each unit of a rebuild ran.

use super::listener::Dirty;
use super::note::{LastRun, Note};
use super::plan::Plan;
use crate::os::modified;
use crate::recording::{Trigger, UnitKind, file_in_reason};
use crate::text::quoted_names;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// Why one unit ran, as a sentence and as data.
struct Reason {
    text: String,
    trigger: Trigger,
    file: Option<String>,
    variable: Option<String>,
    flipped_features: Vec<String>,
}

impl Reason {
    fn new(text: impl Into<String>, trigger: Trigger) -> Self {
        Self {
            text: text.into(),
            trigger,
            file: None,
            variable: None,
            flipped_features: Vec::new(),
        }
    }

    /// Parses cargo's own reason, and adds what `note` knows about it.
    fn of_cargo(text: &str, note: &Note, plan: &Plan) -> Self {
        if let Some(file) = file_in_reason(text) {
            let (path, is_script) = (plan.root.join(file), note.unit.kind == UnitKind::BuildScript);
            let written =
                modified(&path).and_then(|it| it.duration_since(plan.stopwatch.start_time).ok());
            let is_rewritten = written.is_some_and(|it| it <= Duration::from_nanos(note.unit.end));
            let reason = if is_script && !path.exists() {
                Self::new(text, Trigger::MissingFile)
            } else if is_script && is_rewritten {
                Self::new(text, Trigger::RewrittenFile)
            } else if text.ends_with(" has changed") {
                Self::of_source(file, note)
            } else {
                Self::new(text, Trigger::File)
            };
            Self { file: Some(file.to_owned()), ..reason }
        } else if text.starts_with("the env") {
            Self::of_variable(text, note)
        } else if text.contains("precalculated") && note.last_run != LastRun::Unfinished {
            Self::of_package(note)
        } else if text.contains("depend") && !note.unit.waited_for.is_empty() {
            Self::new(text, Trigger::Dependency)
        } else {
            Self::new(text, Trigger::Other)
        }
    }

    /// Says that `file` has changed, or that only its timestamp has.
    fn of_source(file: &str, note: &Note) -> Self {
        let has_same_sources = note.last_run != LastRun::Unfinished
            && note.source_hash.is_some()
            && note.previous.as_ref().is_some_and(|it| it.source_hash == note.source_hash);
        let (change, trigger) = match has_same_sources {
            true => ("has a new timestamp, and the same contents", Trigger::Timestamp),
            false => ("has changed", Trigger::File),
        };
        Self {
            file: Some(file.to_owned()),
            ..Self::new(format!("the file `{file}` {change}"), trigger)
        }
    }

    /// Adds to cargo's `text` whether the variable was set or unset.
    fn of_variable(text: &str, note: &Note) -> Self {
        let name = text.split_once(" changed").and_then(|(start, _)| start.rsplit(' ').next());
        let is_set = |note: &Note| name.is_some_and(|it| note.circumstances.variables.contains(it));
        let how = match (note.previous.as_deref().map(is_set), is_set(note)) {
            (Some(false), true) => ", from unset to set",
            (Some(true), false) => ", from set to unset",
            _ => "",
        };
        Self {
            variable: name.map(String::from),
            ..Self::new(format!("{text}{how}"), Trigger::Variable)
        }
    }

    /// Names the file, where cargo says only that some file of the package has changed.
    fn of_package(note: &Note) -> Self {
        let (file, package) = (note.changed_file.clone(), &note.unit.package);
        let what =
            file.as_ref().map_or("a file of the package".into(), |it| format!("the file `{it}`"));
        let reason = match note.watches_everything {
            true => Self::new(
                format!("{what} has changed, and the build script of `{package}` watches them all"),
                Trigger::UnwatchedFile,
            ),
            false => Self::new(format!("{what} has changed"), Trigger::File),
        };
        Self { file, ..reason }
    }

    /// Compares a unit with [its last variant](Note::previous), if cargo took it for a new one.
    fn of_variant(note: &Note) -> Option<Self> {
        let previous = note.previous.as_deref()?;
        let (old, new) = (&previous.circumstances, &note.circumstances);
        let changed = |what: &str, trigger, values: [&str; 2]| {
            let [before, after] =
                values.map(|it| if it.is_empty() { "nothing".into() } else { format!("`{it}`") });
            (before != after && !old.toolchain.is_empty())
                .then(|| Self::new(format!("{what} changed, from {before} to {after}"), trigger))
        };
        let [gone, added] = [(previous, note), (note, previous)]
            .map(|(one, other)| Vec::from_iter(only_in(&one.flags, &other.flags)).join(" "));
        let profile = changed("the profile's settings", Trigger::Other, [&gone, &added]);
        changed("the toolchain", Trigger::Other, [&old.toolchain, &new.toolchain])
            .or_else(|| changed("rustflags", Trigger::Flags, [&old.rustflags, &new.rustflags]))
            .or_else(|| Self::of_features(previous, note))
            .or(profile.filter(|_| note.last_run == LastRun::Never))
    }

    fn of_features(previous: &Note, note: &Note) -> Option<Self> {
        let (before, after) = (&previous.unit.features, &note.unit.features);
        let (gained, lost) = (only_in(after, before), only_in(before, after));
        let changes = [("with", &gained), ("without", &lost)];
        let parts = changes.iter().filter(|(_, it)| !it.is_empty()).map(|&(word, it)| {
            format!(
                "{word} the feature{} {}",
                if it.len() > 1 { "s" } else { "" },
                quoted_names(it)
            )
        });
        let text =
            format!("`{}` was rebuilt {}", note.unit.package, Vec::from_iter(parts).join(" and "));
        let flipped_features = Vec::from_iter(gained.union(&lost).map(|&it| it.to_owned()));
        (!flipped_features.is_empty())
            .then(|| Self { flipped_features, ..Self::new(text, Trigger::Features) })
    }
}

fn only_in<'a>(ours: &'a [String], theirs: &[String]) -> BTreeSet<&'a str> {
    ours.iter().filter(|it| !theirs.contains(it)).map(String::as_str).collect()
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
        let of_cargo = |dirty: &Dirty| Reason::of_cargo(&dirty.reason, note, plan);
        let cargos = dirty_lines.iter().position(is_for_unit).map(|at| dirty_lines.remove(at));
        // After a failure, cargo only says that the unit's output is missing.
        let is_retry = note.last_run == LastRun::Unfinished;
        let cargos = cargos.filter(|it| !is_retry || of_cargo(it).trigger != Trigger::Other);
        let stated = cargos.as_ref().map(of_cargo).filter(|it| it.trigger != Trigger::Dependency);
        let source = note.changed_file.as_ref().filter(|_| unit.kind != UnitKind::BuildScript);
        let reason = if let Some(reason) = Reason::of_variant(note).or(stated) {
            reason
        } else if let Some(file) = source {
            Reason::of_source(file, note)
        } else if is_retry {
            let text = format!("`{}` failed or was stopped the last time", unit.name);
            Reason::new(text, Trigger::Retry)
        } else if let Some(wait) = unit.waited_for.first() {
            let text = format!("it depends on `{}`, which ran again", notes[wait.unit].unit.name);
            Reason::new(text, Trigger::Dependency)
        } else if let Some(dirty) = used_up.iter().rfind(|dirty| is_for_unit(dirty)) {
            of_cargo(dirty)
        } else if note.last_run == LastRun::Never {
            let text = format!("`{}` had not been built in this way before", unit.name);
            Reason::new(text, Trigger::Other)
        } else {
            Reason::new("cargo did not say what had changed", Trigger::Other)
        };
        used_up.extend(cargos);
        let Note { unit, changed_variable, flipped_features, .. } = &mut notes[position];
        (unit.reason, unit.trigger) = (Some(reason.text), Some(reason.trigger));
        unit.changed_file = reason.file;
        (*changed_variable, *flipped_features) = (reason.variable, reason.flipped_features);
    }
    share_timestamps(notes);
}

/// Gives a build script that watches every file the reason of a crate that knows more about it.
fn share_timestamps(notes: &mut [Note]) {
    let touched =
        notes.iter().map(|it| &it.unit).filter(|it| it.trigger == Some(Trigger::Timestamp));
    let reasons =
        BTreeMap::from_iter(touched.map(|it| (it.changed_file.clone(), it.reason.clone())));
    for Note { unit, .. } in
        notes.iter_mut().filter(|it| it.unit.trigger == Some(Trigger::UnwatchedFile))
    {
        if let Some(reason) = reasons.get(&unit.changed_file) {
            (unit.reason, unit.trigger) = (reason.clone(), Some(Trigger::Timestamp));
        }
    }
}
