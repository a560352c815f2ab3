//! Summarises the profiles of a build in parallel.

use super::build::BuildSummary;
use super::coverage::Coverage;
use super::profile::ProfileSummary;
use super::saved;
use crate::by::By;
use crate::error::{BuildError, ensure_temp_space};
use crate::recording::{Build, BuildLog, Input};
use analyzeme::Filter;
use analyzeme::unstable::{Details, Width, in_order};
use std::collections::BTreeMap;

impl Build {
    /// Reads the profiles on all cores, and keeps only their totals.
    ///
    /// An input that cannot be read is [skipped](BuildSummary::skipped), unless none can.
    pub fn summarize(&self, by: By, filter: &Filter) -> Result<BuildSummary, BuildError> {
        self.summarize_with_progress(by, filter, |_| {})
    }

    /// Like [`summarize`](Self::summarize), but calls `progress` with the number of finished
    /// inputs.
    pub fn summarize_with_progress(
        &self,
        by: By,
        filter: &Filter,
        mut progress: impl FnMut(usize),
    ) -> Result<BuildSummary, BuildError> {
        self.profiles()?;
        let (mut profiles, mut skipped, mut done) = (Vec::new(), Vec::new(), 0);
        let read = |(): &mut (), input: &Input| {
            let mut faults = Vec::new();
            let details = (by == By::Item).then(|| input.details_or_none(&mut faults));
            (ProfileSummary::read(input, &details.unwrap_or_default(), by, filter), faults)
        };
        in_order(
            Width::WHOLE_PROFILES,
            self.inputs(),
            || (),
            read,
            |(read, faults)| {
                skipped.extend(faults);
                match read {
                    Ok(parts) => profiles.extend(parts),
                    Err(error) => skipped.push(error),
                }
                done += 1;
                progress(done);
            },
        );

        skipped.extend(drop_earlier_snapshots(&mut profiles));
        let skipped = ensure_temp_space(skipped)?;
        if profiles.is_empty() {
            return Err(BuildError::of_all(skipped));
        }
        self.add_logs(&mut profiles, filter);
        BuildSummary::new(by, profiles, skipped)
    }

    /// Adds the build's logs and its status to `profiles`.
    fn add_logs(&self, profiles: &mut [ProfileSummary], filter: &Filter) {
        let mut is_whole = !self.is_outdated();
        for input in self.logs() {
            let Ok(log) = BuildLog::read(input) else {
                is_whole = false;
                continue;
            };
            is_whole &= self.has_all_of(&log);
            let mut coverage = Coverage::of(log, input);
            // A filter selects events, so it excludes the units that have no profile.
            if !filter.matches_everything() {
                (coverage.units, coverage.dependencies) = Default::default();
            }
            match profiles.iter_mut().find(|it| it.earlier_run == coverage.earlier_run) {
                Some(first) => first.coverages.push(coverage),
                None => is_whole = false,
            }
        }
        for profile in profiles {
            profile.facts.cut_short |= !is_whole;
            profile.facts.is_outdated = self.is_outdated();
        }
    }
}

/// Keeps only the latest snapshot of each ring, since they may have the same events. Returns an
/// error for each of the others.
fn drop_earlier_snapshots(profiles: &mut Vec<ProfileSummary>) -> Vec<BuildError> {
    let run_of = |it: &ProfileSummary| {
        let metadata = it.snapshot_time.and(it.metadata.as_ref())?;
        Some((metadata.start_time, metadata.process_id))
    };
    let mut snapshots = Vec::from_iter(profiles.iter().filter(|it| run_of(it).is_some()));
    snapshots.sort_by_key(|it| it.snapshot_time);
    let latest = BTreeMap::from_iter(snapshots.into_iter().map(|it| (run_of(it), it.path.clone())));
    let mut errors = Vec::new();
    profiles.retain(|profile| {
        let later = latest.get(&run_of(profile)).filter(|&path| *path != profile.path);
        errors.extend(later.map(|later| BuildError::EarlierSnapshot {
            path: profile.path.clone(),
            later: later.clone(),
        }));
        later.is_none()
    });
    errors
}

impl ProfileSummary {
    /// Returns one summary for a profile, or one for each profile that a saved summary covers.
    fn read(
        input: &Input,
        details: &Details,
        by: By,
        filter: &Filter,
    ) -> Result<Vec<Self>, BuildError> {
        let Some(mut parts) = saved::read(input)? else {
            // No other rows show arguments, so they need no redacted copy of the profile.
            let data = if by == By::Arg { input.open()? } else { input.open_verbatim()? };
            return Ok(vec![Self::with_details(input, &data, details, by, filter)]);
        };
        for part in &mut parts {
            part.grouped = match by {
                By::Item if filter.is_plain() && !part.items.is_empty() => {
                    Some(part.items.iter().map(|item| item.row.clone()).collect())
                }
                _ if part.has_events && !by.saved_summary_suffices(filter) => {
                    return Err(BuildError::NeedsProfile { origin: input.origin() });
                }
                By::Crate => Some(vec![part.total()]),
                _ => None,
            };
        }
        Ok(parts)
    }
}
