//! Says what differs between two sides other than their figures.

use crate::table::csv_text;
use crate::text::duration;
use crate::text::printable;
use mmprof_core::{ChangedDependency, ChangedSetting, Comparison, Incomplete};
use serde::Serialize;

const MAX_DEPENDENCIES_NAMED: usize = 10;

#[derive(Clone, Default, Serialize)]
pub struct Context {
    incomplete_base: Option<Incomplete>,
    incomplete_change: Option<Incomplete>,
    settings: Vec<ChangedSetting>,
    dependencies: Vec<ChangedDependency>,
}

impl Context {
    pub fn of(comparison: &Comparison) -> Self {
        Self {
            incomplete_base: comparison.incomplete_base,
            incomplete_change: comparison.incomplete_change,
            settings: comparison.settings.clone(),
            dependencies: comparison.dependencies.clone(),
        }
    }

    /// Returns a sentence for each difference, with names between backticks.
    pub fn lines(&self) -> Vec<String> {
        let sides = [("base", self.incomplete_base), ("change", self.incomplete_change)];
        let incomplete = sides.into_iter().filter_map(|(side, reason)| {
            Some(format!("the {side} {}, so the totals prove nothing", reason?))
        });
        let named = self.dependencies.iter().take(MAX_DEPENDENCIES_NAMED).map(dependency_line);
        let others = self.dependencies.len().saturating_sub(MAX_DEPENDENCIES_NAMED);
        let others = (others > 0)
            .then(|| format!("{others} more dependencies differ; `--format json` has all"));
        incomplete
            .chain(self.settings.iter().map(setting_line))
            .chain(named)
            .chain(others)
            .collect()
    }

    /// Returns a CSV record of `width` cells for each line. Its second cell is `note`.
    pub fn records(&self, width: usize) -> impl Iterator<Item = Vec<String>> {
        self.lines().into_iter().map(move |line| {
            let mut cells = vec![csv_text(&line), "note".to_owned()];
            cells.resize(width, String::new());
            cells
        })
    }
}

fn quoted(text: &str) -> String {
    format!("`{}`", printable(text).replace('`', "'"))
}

pub fn setting_line(ChangedSetting { name, before, after, .. }: &ChangedSetting) -> String {
    format!(
        "not only the code differs: the {name} went from {} to {}",
        quoted(before),
        quoted(after)
    )
}

fn dependency_line(it: &ChangedDependency) -> String {
    let [before, after] = [&it.versions_before, &it.versions_after].map(|it| it.join(", "));
    let [time_before, time_after] = [it.time_before, it.time_after].map(duration);
    let named = |version: &str| quoted(&format!("{} {version}", it.name));
    let noise = if it.is_counted { "" } else { ", within the noise" };
    if before.is_empty() {
        return format!("added the dependency {}, which takes {time_after}{noise}", named(&after));
    } else if after.is_empty() {
        return format!(
            "removed the dependency {}, which took {time_before}{noise}",
            named(&before)
        );
    }
    let features = |verb: &str, names: &[String]| {
        (!names.is_empty()).then(|| format!("{verb} {}", quoted(&names.join(", "))))
    };
    let version = (before != after).then(|| format!("is now {}", quoted(&after)));
    let changes =
        [version, features("gained", &it.added_features), features("lost", &it.removed_features)];
    let mut changes = Vec::from_iter(changes.into_iter().flatten());
    if changes.is_empty() {
        changes.push("may have other sources or settings".to_owned());
    }
    format!(
        "the dependency {} {}: {time_before} -> {time_after}{noise}",
        named(&before),
        changes.join(" and ")
    )
}
