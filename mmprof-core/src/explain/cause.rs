//! One reason why a build was slow.

use super::cause_kind::CauseKind;
use super::dependencies::Graph;
use crate::recording::Unit;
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
    /// What to try, in one line.
    pub advice: String,
}

impl Cause {
    pub(super) fn new(kind: CauseKind, name: String, time: u64) -> Self {
        let (location, advice) = ("Cargo.toml".to_owned(), kind.advice().to_owned());
        Self { kind, name, location, time, share: 0.0, advice }
    }

    pub(super) fn in_unit(kind: CauseKind, name: String, time: u64, unit: &Unit) -> Self {
        let location = unit.source.clone().unwrap_or_else(|| unit.name.clone());
        Self { location, ..Self::new(kind, name, time) }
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
    if let Some(manifest) = &packages[itself.unwrap_or(&ways[0]).member].manifest {
        cause.location.clone_from(manifest);
    }
}
