//! One reason why a build was slow.

use super::cause_kind::CauseKind;
use super::dependencies::Graph;
use super::remedy::{Advice, Remedy};
use crate::recording::BuildLog;
use serde::Serialize;

/// Something that made a build slow.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Cause {
    /// The kind of cause.
    pub kind: CauseKind,
    /// A description, with names between backticks.
    pub name: String,
    /// Where to look: `FILE:LINE` or a file, relative to the workspace's root, or a unit's name.
    pub location: String,
    /// The wall time that it cost.
    pub time: u64,
    /// The same time as a fraction of the build's wall time.
    pub share: f64,
    /// The edit that a rule advises. It is empty if no rule applies.
    pub advice: String,
    /// The facts behind that advice.
    pub remedy: Option<Remedy>,
    #[serde(skip)]
    pub(super) subject: Subject,
}

/// What a cause is about.
#[derive(Clone, Debug, Default)]
pub(super) struct Subject {
    pub(super) unit: Option<usize>,
    /// All the units whose time is part of it, if there may be several.
    pub(super) all_units: Vec<usize>,
    /// The direct dependency through which it came into the build, or else its unit's package.
    pub(super) package: Option<usize>,
    /// The name of an item or a macro.
    pub(super) item: Option<String>,
    /// Whether that is written in the workspace.
    pub(super) is_editable: bool,
    pub(super) copies: u64,
}

impl Cause {
    /// Returns the index in [`Report::units`](crate::Report::units) of the unit that it is most about.
    #[doc(hidden)]
    pub fn unit(&self) -> Option<usize> {
        self.subject.unit
    }

    /// Returns the units whose time is part of it. One may come twice.
    #[doc(hidden)]
    pub fn units(&self) -> impl Iterator<Item = usize> {
        self.subject.unit.into_iter().chain(self.subject.all_units.iter().copied())
    }

    /// Returns the name of the item or macro that it is most about.
    #[doc(hidden)]
    pub fn item(&self) -> Option<&str> {
        self.subject.item.as_deref()
    }

    pub(super) fn new(kind: CauseKind, name: String, time: u64) -> Self {
        Self::at(kind, name, time, "Cargo.toml")
    }

    pub(super) fn at(
        kind: CauseKind,
        name: impl Into<String>,
        time: u64,
        location: &(impl ToString + ?Sized),
    ) -> Self {
        let (name, location) = (name.into(), location.to_string());
        Self {
            kind,
            name,
            location,
            time,
            share: 0.0,
            advice: String::new(),
            remedy: None,
            subject: Subject::default(),
        }
    }

    pub(super) fn in_unit(
        kind: CauseKind,
        name: String,
        time: u64,
        unit: usize,
        log: &BuildLog,
    ) -> Self {
        let location = log.units[unit].source.as_ref().unwrap_or(&log.units[unit].name);
        Self {
            subject: Subject { unit: Some(unit), ..Subject::default() },
            ..Self::at(kind, name, time, location)
        }
    }

    pub(super) fn advised(self, advice: Advice) -> Self {
        let Advice { rule, evidence, location, edit, max_gain, caveat, changes } = advice;
        let (location, max_gain) =
            (location.unwrap_or_else(|| self.location.clone()), max_gain.unwrap_or(self.time));
        Self {
            advice: edit,
            remedy: Some(Remedy { rule, evidence, location, max_gain, caveat, changes }),
            ..self
        }
    }
}

/// Adds how `package` came into the build, and points to the manifest that depends on it.
pub(super) fn explain_origin(cause: &mut Cause, package: usize, graph: &Graph<'_>) {
    let packages = &graph.log.packages;
    let ways: Vec<_> = graph.ways_to(package).collect();
    let itself = ways.iter().find(|way| way.package == package);
    let name = |way: usize| &packages[ways[way].package].name;
    cause.name += &match ways.len() {
        0 => return,
        _ if itself.is_some() => String::new(),
        1 => format!(", which only `{}` brings in", name(0)),
        2 => format!(", which `{}` and `{}` bring in", name(0), name(1)),
        count => format!(", which `{}` and {} other dependencies bring in", name(0), count - 1),
    };
    let way = itself.unwrap_or(&ways[0]);
    cause.subject.package = Some(way.package);
    let declared = graph.log.facts.declarations.iter().find(|it| it.package == way.package);
    if let Some(location) =
        declared.map(|it| it.place.to_string()).or(packages[way.member].manifest.clone())
    {
        cause.location = location;
    }
}
