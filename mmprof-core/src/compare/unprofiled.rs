//! Gives rows to the work that has no profile, so that totals and tables include it.

use crate::by::By;
use crate::items::ItemRow;
use crate::recording::{CompilerStats, Cost, Input, UnitKind};
use crate::summary::{Amounts, Coverage, ProfileSummary};
use analyzeme::unstable::{Owner, OwnerKind};
use analyzeme::{ArtifactSize, CounterInfo, Row};

pub(super) const DEPENDENCY_LABEL: &str = "<building a dependency>";

/// Work without a profile, which is added to the profiles of a run.
pub(super) struct Unprofiled {
    pub(super) name: String,
    pub(super) label: &'static str,
    pub(super) amounts: Amounts,
    pub(super) estimates: Estimates,
}

/// The figures that only a profiler can measure.
#[derive(Clone, Copy, Default)]
pub(super) struct Estimates {
    /// The value of a profile's counter, unless that is wall time.
    pub(super) counted: u64,
    pub(super) count: u64,
    pub(super) instructions: u64,
    pub(super) size: u64,
}

impl Unprofiled {
    pub(super) fn units_of(coverage: &Coverage) -> impl Iterator<Item = Self> {
        coverage.units.iter().map(|unit| Self {
            name: coverage.qualify(&unit.name),
            label: match unit.kind {
                UnitKind::Compilation | UnitKind::Rustdoc => DEPENDENCY_LABEL,
                UnitKind::BuildScript => "<running a build script>",
                UnitKind::Doctests | UnitKind::Test => "<running tests>",
                UnitKind::Run => "<running a program>",
            },
            amounts: unit.amounts,
            estimates: Estimates::default(),
        })
    }

    /// Returns a summary with one row.
    pub(super) fn into_summary(self, by: By, counter: &CounterInfo) -> ProfileSummary {
        let Self { name, label, amounts, estimates } = self;
        let mut row = Row::new(label.to_owned());
        row.self_time = if counter.is_wall_time() { amounts.time } else { estimates.counted };
        (row.total_time, row.count) = (row.self_time, estimates.count);
        let mut stats = CompilerStats { succeeded: true, ..CompilerStats::default() };
        stats.costs.set(Cost::CpuTime, Some(amounts.cpu_time));
        stats.costs.set(Cost::PeakMemory, Some(amounts.peak_memory_bytes));
        stats.costs.set(Cost::Instructions, Some(estimates.instructions));
        let size = ArtifactSize { label: label.to_owned(), value: estimates.size };
        ProfileSummary {
            counter: counter.clone(),
            stats: Some(stats),
            artifact_sizes: Vec::from_iter(Some(size).filter(|it| it.value > 0)),
            items: vec![ItemRow::new(
                &Owner::new(label.to_owned(), OwnerKind::Other),
                &row.with_key(()),
            )],
            grouped: (by == By::Crate).then(|| vec![row.with_key(name.clone())]),
            labels: vec![row],
            is_profiled: false,
            ..ProfileSummary::empty(&Input::file(""), name)
        }
    }
}
