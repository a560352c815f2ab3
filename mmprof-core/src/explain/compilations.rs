//! Reads the profiles of a build's units.

use super::breakdown::Breakdown;
use crate::error::{BuildError, ensure_temp_space};
use crate::recording::{
    Build, BuildLog, CompilerUnit, Input, Role, Scope, Status, Unit, UnitKind, identity,
};
use analyzeme::unstable::{Arguments, Width, map_in_parallel, nanos, without_directories};
use foldhash::HashMap;
use std::time::{Duration, SystemTime};

pub(super) struct Compilations {
    pub(super) log: BuildLog,
    /// The breakdown of each unit, if it has one.
    pub(super) breakdowns: Vec<Option<Breakdown>>,
    pub(super) skipped: Vec<BuildError>,
}

impl Compilations {
    pub(super) fn read(build: &Build) -> Result<Self, BuildError> {
        match build.log()? {
            Some(log) => Self::of_log(log.sanitized(), build.inputs()),
            None => Self::of_profiles(build.inputs()),
        }
    }

    fn of_log(log: BuildLog, inputs: &[Input]) -> Result<Self, BuildError> {
        let inputs: HashMap<_, _> = inputs.iter().map(|it| (identity(it.path()), it)).collect();
        let read_profile = |unit: &Unit, faults: &mut Vec<BuildError>| {
            let profile = unit.profile.as_ref().filter(|_| unit.is_own)?;
            let input = inputs.get(&identity(profile.as_ref()))?;
            let at = |time| log.start_time.checked_add(Duration::from_nanos(time));
            match input.open_verbatim() {
                Ok(data) => {
                    let details = input.details_or_none(faults);
                    return Breakdown::of(&data, details, unit.metadata_ready.and_then(at));
                }
                // A compiler that is stopped seldom leaves anything to read.
                Err(_) if unit.status != Status::Succeeded => {}
                Err(error) => faults.push(error.into()),
            }
            None
        };
        let read = |unit: &Unit| {
            let mut faults = Vec::new();
            (read_profile(unit, &mut faults), faults)
        };
        let (mut breakdowns, mut skipped) = (Vec::new(), Vec::new());
        for (breakdown, faults) in map_in_parallel(Width::WHOLE_PROFILES, &log.units, read) {
            breakdowns.push(breakdown);
            skipped.extend(faults);
        }
        Ok(Self { log, breakdowns, skipped: ensure_temp_space(skipped)? })
    }

    fn of_profiles(inputs: &[Input]) -> Result<Self, BuildError> {
        let (mut found, mut skipped) = (Vec::new(), Vec::new());
        for read in map_in_parallel(Width::WHOLE_PROFILES, inputs, Found::read) {
            match read {
                Ok(mut one) => {
                    skipped.append(&mut one.faults);
                    found.push(one);
                }
                Err(error) => skipped.push(error),
            }
        }
        let skipped = ensure_temp_space(skipped)?;
        found.sort_by_key(|one| one.start_time);
        // A profile without metadata has no start time, so it starts with the earliest one.
        let mut starts = found.iter().map(|one| one.start_time);
        let start_time = starts.find(|&start| start != SystemTime::UNIX_EPOCH);
        if found.is_empty() {
            return Err(BuildError::of_all(skipped));
        }

        let mut log = BuildLog::new("", start_time.unwrap_or(SystemTime::UNIX_EPOCH));
        log.scope = Scope::ProfilesOnly;
        let mut breakdowns = Vec::new();
        for Found { start_time, mut unit, breakdown, .. } in found {
            unit.start = nanos(start_time.duration_since(log.start_time).unwrap_or_default());
            unit.end = unit.end.saturating_add(unit.start);
            log.wall_time = log.wall_time.max(unit.end);
            if unit.status != Status::Succeeded {
                log.status = unit.status;
            }
            log.units.push(unit);
            breakdowns.push(breakdown);
        }
        Ok(Self { log: log.sanitized(), breakdowns, skipped })
    }
}

/// A unit that is known only from its profile. Its times are relative to its own start.
struct Found {
    start_time: SystemTime,
    unit: Unit,
    breakdown: Option<Breakdown>,
    faults: Vec<BuildError>,
}

impl Found {
    fn read(input: &Input) -> Result<Self, BuildError> {
        if input.is_json()? {
            return Err(BuildError::NeedsProfile { origin: input.origin() });
        }
        let (data, stats) = (input.open_verbatim()?, input.stats());
        if !data.counter().is_wall_time() {
            let counter = data.counter().name().to_owned();
            return Err(BuildError::NotWallTime { origin: input.origin(), counter });
        }
        if !data.is_of_rustc() {
            return Err(BuildError::NotOfRustc { origin: input.origin() });
        }
        let name = input.crate_name(Some(data.metadata()));
        let compiled = CompilerUnit::of(data.metadata()).map(|unit| unit.name);
        let is_doc = compiled.as_ref().is_some_and(|name| name.role == Role::Doc);
        let target = compiled.map_or(name.clone(), |name| name.subject);
        let mut faults = Vec::new();
        let breakdown = Breakdown::of(&data, input.details_or_none(&mut faults), None);
        let status = match &stats {
            _ if !data.open_intervals().is_empty() => Status::Interrupted,
            Some(stats) if !stats.succeeded => Status::Failed,
            _ => Status::Succeeded,
        };
        let unit = Unit {
            kind: if is_doc { UnitKind::Rustdoc } else { UnitKind::Compilation },
            package: target.clone(),
            target,
            name,
            // Cargo caps the lints of everything that does not come from a path.
            is_own: Arguments::of_command(&data.metadata().cmd)
                .values_of("--cap-lints")
                .next()
                .is_none(),
            end: data.timeline().threads.iter().map(|thread| thread.end).max().unwrap_or(0),
            costs: stats.map(|stats| stats.costs).unwrap_or_default(),
            status,
            profile: Some(without_directories(&input.path().to_string_lossy()).into_owned()),
            ..Unit::default()
        };
        Ok(Self { start_time: data.metadata().start_time, unit, breakdown, faults })
    }
}
