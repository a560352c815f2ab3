//! The edits to the cargo profile, and the choice of a linker.

use crate::explain::{KeyChange, Part, Report};
use crate::record::{Linking, Workspace};
use crate::recording::{BuildLog, Place, Profile, Unit, UnitFacts};
use crate::tune::candidate::{Candidate, Reach};
use crate::tune::gain::Measure;

/// The first Rust that knows `line-tables-only`.
const FIRST_MINOR_WITH_LINE_TABLES: u32 = 71;
/// The linkers that gcc and clang take by name, the fastest first.
const LINKERS: [&str; 2] = ["mold", "lld"];
const SLOWER: &str = "The program may run more slowly.";
const WHOLE: Reach = Reach::Everything(Measure::CpuTime);

pub(super) fn find(
    log: &BuildLog,
    report: &Report,
    workspace: &Workspace,
    is_rebuild: bool,
) -> Vec<Candidate> {
    let mut all = Vec::new();
    if let Some(profile) = log.facts.profile.as_ref().filter(|it| !it.is_overridden) {
        let search = Search { log, report, profile };
        all.extend(search.debug_information(workspace));
        all.extend(search.of_rules());
        all.extend(search.optimization());
        all.extend(search.incremental(is_rebuild));
        if profile.is_release {
            all = all.into_iter().map(Candidate::needing_consent).collect();
        }
    }
    all.extend(linker(log, report, workspace));
    all
}

struct Search<'a> {
    log: &'a BuildLog,
    report: &'a Report,
    profile: &'a Profile,
}

impl Search<'_> {
    /// Returns the candidate that sets `name`, where the user has set it or else in the profile.
    fn setting(
        &self,
        id: &str,
        name: &str,
        value: &str,
        reach: Reach,
        predicted: f64,
    ) -> Candidate {
        let in_table =
            || name.split('.').fold(self.profile.table.clone(), |it, part| it.join(part));
        let place = self.profile.get(name).map_or_else(in_table, |it| it.place.clone());
        let change = KeyChange::set(&place, value);
        Candidate { predicted, ..Candidate::new(id, described(&change), vec![change], reach) }
    }

    fn value(&self, name: &str) -> Option<&str> {
        self.profile.get(name).map(|it| it.value.as_str())
    }

    /// Returns the part of the units' time that the wanted ones with machine code took.
    fn share(&self, is_wanted: impl Fn(&Unit, &UnitFacts) -> bool) -> f64 {
        let units = || self.log.units.iter().zip(&self.log.facts.units);
        let wanted = units().filter(|(unit, facts)| facts.makes_code && is_wanted(unit, facts));
        let [part, all] = [
            wanted.map(|it| it.0.plain_duration()).sum(),
            units().map(|it| it.0.plain_duration()).sum::<u64>(),
        ];
        part as f64 / all.max(1) as f64
    }

    /// Returns the rule's edit as two candidates: line tables for the members, and nothing for the
    /// rest.
    fn debug_information(&self, workspace: &Workspace) -> Vec<Candidate> {
        let remedies = self.report.causes.iter().flat_map(|it| &it.remedy);
        let gain: u64 = remedies.filter(|it| it.rule == "debug-info").map(|it| it.max_gain).sum();
        let share = |is_own| {
            self.share(|unit, facts| {
                unit.is_own == is_own
                    && !facts.is_for_host
                    && facts.option("debuginfo") == Some("2")
            })
        };
        let predicted =
            |is_own| self.log.share(gain) * share(is_own) / (share(true) + share(false));
        let is_old = workspace.supports_rust_before(FIRST_MINOR_WITH_LINE_TABLES);
        let line_tables = if is_old { "1" } else { "\"line-tables-only\"" };
        let members = (share(true) > 0.0).then(|| {
            self.setting("debug-info", "debug", line_tables, Reach::Members, predicted(true))
                .costing("A debugger shows no variables. Backtraces keep their lines.")
        });
        let dependencies = (share(false) > 0.0).then(|| {
            self.setting("dependency-debug-info", "package.*.debug", "false", Reach::Dependencies, predicted(false))
                .costing("A debugger shows neither lines nor variables inside dependencies, and backtraces have no lines there.")
        });
        members.into_iter().chain(dependencies).collect()
    }

    fn of_rules(&self) -> impl Iterator<Item = Candidate> {
        let remedies = self.report.causes.iter().flat_map(|it| &it.remedy);
        let of_profile =
            remedies.filter(|it| it.changes.first().is_some_and(|it| it.key[0] == "profile"));
        of_profile.filter_map(|remedy| {
            let description = Vec::from_iter(remedy.changes.iter().map(described)).join(", and ");
            let new = |id, reach| Candidate::new(id, description, remedy.changes.clone(), reach);
            let candidate = match remedy.rule {
                "build-override" => new("build-override", Reach::Host),
                "fat-lto" => new("lto", WHOLE),
                "one-codegen-unit" => new("codegen-units", Reach::Everything(Measure::WallTime)),
                "compiled-twice" => new("panic", WHOLE).needing_consent(),
                _ => return None,
            };
            Some(Candidate {
                predicted: self.log.share(remedy.max_gain),
                ..candidate.costing(remedy.caveat?)
            })
        })
    }

    /// Returns the candidates that lower optimisation. No rule advises these, so each prediction is
    /// a rough part of the optimised units' time.
    fn optimization(&self) -> Vec<Candidate> {
        let is_optimized =
            |it: &UnitFacts| !it.is_for_host && it.option("opt-level").is_some_and(|it| it != "0");
        let (level, part) = if self.profile.is_release { ("1", 0.15) } else { ("0", 0.5) };
        let mut all = Vec::new();
        let by_default = if self.profile.is_release { "3" } else { "0" };
        if !["0", level].contains(&self.value("opt-level").unwrap_or(by_default)) {
            let predicted = part * self.share(|_, facts| is_optimized(facts));
            all.push(self.setting("opt-level", "opt-level", level, WHOLE, predicted));
        }
        if self.value("package.*.opt-level").is_some_and(|it| it != "0" && it != level) {
            let predicted = part * self.share(|unit, facts| !unit.is_own && is_optimized(facts));
            all.push(self.setting(
                "dependency-opt-level",
                "package.*.opt-level",
                level,
                WHOLE,
                predicted,
            ));
        }
        if self.value("lto") == Some("thin") {
            let predicted = 0.5 * self.share(|_, facts| facts.option("lto").is_some());
            all.push(self.setting("lto", "lto", "false", WHOLE, predicted));
        }
        all.into_iter().map(|it| it.costing(SLOWER)).collect()
    }

    /// Returns the candidate that toggles the incremental cache, which slows clean builds and
    /// speeds up rebuilds.
    fn incremental(&self, is_rebuild: bool) -> Option<Candidate> {
        let is_on = self.value("incremental").map_or(!self.profile.is_release, |it| it == "true");
        if std::env::var_os("CARGO_INCREMENTAL").is_some() || is_on == is_rebuild {
            return None;
        }
        let members = self.share(|unit, _| unit.is_own);
        Some(match is_rebuild {
            true => self
                .setting("incremental", "incremental", "true", WHOLE, members)
                .costing("Clean builds take longer, and the target directory grows."),
            false => self
                .setting("incremental", "incremental", "false", Reach::Members, 0.1 * members)
                .costing("Every build after an edit takes much longer, so this is for CI.")
                .needing_consent(),
        })
    }
}

fn described(KeyChange { key, value, .. }: &KeyChange) -> String {
    let (name, table) =
        key.split_last().map_or(("", &[][..]), |(name, table)| (name.as_str(), table));
    let table =
        Vec::from_iter(table.iter().map(|it| toml_edit::Key::new(it).to_string())).join(".");
    format!("set `{name} = {}` in `[{table}]`", value.as_deref().unwrap_or_default())
}

fn linker(log: &BuildLog, report: &Report, workspace: &Workspace) -> Option<Candidate> {
    let path = std::env::var_os("PATH")?;
    let is_installed = |name: &&str| {
        std::env::split_paths(&path).any(|it| it.join(format!("ld.{name}")).is_file())
    };
    let name = LINKERS.into_iter().find(is_installed)?;
    let Linking { host, mut flags, file } =
        workspace.linking().filter(|it| it.host.contains("-linux-"))?;
    flags.push(format!("-Clink-arg=-fuse-ld={name}"));
    let place = Place {
        file: file.to_owned(),
        line: 0,
        key: vec!["target".into(), host, "rustflags".into()],
    };
    let linking: u64 =
        report.spending.iter().filter(|it| it.kind == Part::Linking).map(|it| it.time).sum();
    let candidate = Candidate::new(
        "linker",
        format!("link with `{name}`"),
        vec![KeyChange::set_list(&place, &flags)],
        Reach::Everything(Measure::WallTime),
    );
    Some(Candidate {
        predicted: log.share(linking),
        ..candidate.costing(format!("Everyone who builds on this platform needs `{name}`."))
    })
}
