//! Puts the candidates in order, and applies the user's choices.

use super::{dependencies, settings};
use crate::explain::Report;
use crate::record::Workspace;
use crate::recording::BuildLog;
use crate::text::quoted_names;
use crate::tune::candidate::{Candidate, Consent, Reach};
use crate::tune::error::{Result, TuneError};
use crate::tune::gain::Measure;
use std::collections::BTreeSet;

/// A feature that costs less than this part of the build is not worth its risk.
const MIN_SHARE_OF_FEATURE: f64 = 0.0005;

pub(in crate::tune) struct Sources<'a> {
    pub(in crate::tune) log: &'a BuildLog,
    pub(in crate::tune) report: &'a Report,
    pub(in crate::tune) workspace: &'a Workspace,
    pub(in crate::tune) is_rebuild: bool,
}

/// Returns the candidates, by descending predicted gain. `include` is what the user consents to.
pub(in crate::tune) fn find(sources: &Sources<'_>, include: &[String]) -> Result<Vec<Candidate>> {
    let Sources { log, report, workspace, is_rebuild } = *sources;
    let mut all = settings::find(log, report, workspace, is_rebuild);
    if is_rebuild {
        // In a rebuild, a dependency's settings affect only the time to link a member.
        all.retain(|it| it.reach != Reach::Host);
        for candidate in all.iter_mut().filter(|it| !matches!(it.reach, Reach::Everything(_))) {
            candidate.reach = Reach::Everything(Measure::CpuTime);
        }
    } else {
        all.extend(dependencies::find(log, report, workspace));
    }

    let optional = || all.iter().filter(|it| it.consent == Consent::Missing);
    let is_kind = |name: &str| {
        ["all", dependencies::FEATURES, dependencies::TEST_FEATURES, dependencies::ONE_VERSION]
            .contains(&name)
            && (!is_rebuild || name == "all")
    };
    if let Some(name) =
        include.iter().find(|name| !is_kind(name) && !all.iter().any(|it| it.is_named_by(name)))
    {
        let ids = BTreeSet::from_iter(optional().map(|it| &it.id));
        let known = if ids.is_empty() { "none".to_owned() } else { quoted_names(ids) };
        return Err(TuneError::UnknownEdit { name: name.clone(), known });
    }
    for candidate in all.iter_mut().filter(|it| it.consent == Consent::Missing) {
        if include.iter().any(|name| candidate.is_named_by(name)) {
            candidate.consent = Consent::Given;
        }
    }
    let is_small = |it: &Candidate| {
        it.feature().is_some() && it.reach != Reach::Tests && it.predicted < MIN_SHARE_OF_FEATURE
    };
    // If the user names a dependency that has only small features, try those.
    let has_large =
        BTreeSet::from_iter(all.iter().filter(|it| !is_small(it)).map(|it| it.id.clone()));
    all.retain(|it| {
        !is_small(it)
            || include.contains(&it.full_id())
            || (include.contains(&it.id) && !has_large.contains(&it.id))
    });
    all.sort_by(|a, b| b.predicted.total_cmp(&a.predicted));
    Ok(all)
}
