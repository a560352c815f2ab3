//! Formats figures and names as text that is safe to print.

pub use analyzeme::export::{printable, shortened};
pub use mmprof_core::text::{duration, first_few, plural, quoted_names};

use analyzeme::CounterInfo;
use mmprof_core::{Cause, Dependency, Part, Report, Scope, Status, Unit};

pub const SECOND: u64 = 1_000_000_000;

pub fn capitalized(text: &str) -> String {
    let (initial, rest) = text.split_at_checked(1).unwrap_or_default();
    initial.to_uppercase() + rest
}

/// Quotes `text` for a command that the user may paste into a shell.
pub fn shell_word(text: &str) -> String {
    let is_plain =
        |c: char| c.is_alphanumeric() || "-_=/.,:+@".contains(c) || c == std::path::MAIN_SEPARATOR;
    match text.chars().all(is_plain) && !text.is_empty() {
        true => text.to_owned(),
        false => format!("'{}'", printable(text).replace('\'', r"'\''")),
    }
}

pub fn bytes(count: u64) -> String {
    indicatif::HumanBytes(count).to_string()
}

/// Formats a time exactly, in a form that `--from` and `--to` take.
pub fn seconds(nanos: u64) -> String {
    format!("{}.{:09}s", nanos / SECOND, nanos % SECOND)
}

pub fn cpu_use(report: &Report) -> Option<String> {
    /// Cargo, and the recording itself, may take less than this share.
    const MIN_OTHER_PERCENT: f64 = 15.0;
    let cores = report.cores?;
    let percent = |time: u64| {
        100.0 * time as f64 / (report.wall_time.max(1) as f64 * f64::from(cores.max(1)))
    };
    let (idle, other) =
        (percent(report.idle_core_time?), percent(report.other_core_time.unwrap_or(0)));
    let own =
        format!("CPU use: {:.0}% of {}.", 100.0 - idle - other, plural(cores as usize, "core"));
    Some(match other >= MIN_OTHER_PERCENT {
        true => format!(
            "{own} Other work on the machine took {other:.0}%, so these times may be too long."
        ),
        false => own,
    })
}

/// Returns the sentences about a cause's remedy, with names between backticks.
pub fn remedy_lines(cause: &Cause) -> Vec<String> {
    let Some(remedy) = &cause.remedy else { return Vec::new() };
    let is_placed = remedy.location == cause.location || cause.advice.contains(&remedy.location);
    let place = if is_placed { String::new() } else { format!(" at `{}`", remedy.location) };
    let gain = format!("That gains at most {}.", duration(remedy.max_gain));
    let outcome = remedy.caveat.map_or_else(|| gain.clone(), |caveat| format!("{gain} {caveat}"));
    vec![remedy.evidence.clone(), format!("Edit{place}: {}", cause.advice), outcome]
}

/// Says how many of a rebuilt unit's queries, and of its codegen units, came from rustc's cache.
pub fn reused(unit: &Unit) -> [Option<String>; 2] {
    let reuse = unit.reuse.unwrap_or_default();
    let part = |part: u64, whole: u64| (whole > 0).then(|| format!("{part} of {whole}"));
    [
        part(reuse.queries_from_scratch.saturating_sub(reuse.queries), reuse.queries_from_scratch),
        part(reuse.codegen_units_reused, reuse.codegen_units),
    ]
}

/// Names a row of the report's spending.
pub fn part_name(report: &Report, part: Part) -> &'static str {
    match (report.scope, part) {
        (Scope::ProfilesOnly, Part::Rest) => "the rest, when no profiled compiler ran",
        _ => part.description(),
    }
}

/// Says why a report has no causes.
pub fn no_causes(report: &Report) -> &'static str {
    let overhead = report.spending.iter().find(|it| it.kind == Part::Profiler);
    match report.wall_time.saturating_sub(overhead.map_or(0, |it| it.time)) {
        _ if report.status != Status::Succeeded => "Nothing stands out in the part that ran.",
        ..2_000_000_000 => "Nothing stands out: the build was quick.",
        _ => "Nothing stands out: the time is spread evenly, and no one thing takes 5% of it.",
    }
}

/// Names the dependencies with which this one shares packages, by descending shared time.
pub fn sharing(dependency: &Dependency) -> Option<String> {
    const MAX_NAMED: usize = 3;
    let mut others = Vec::<&String>::new();
    for name in dependency.shared.iter().flat_map(|it| &it.with) {
        if !others.contains(&name) {
            others.push(name);
        }
    }
    let named = first_few(others.iter().map(|name| format!("`{name}`")), MAX_NAMED);
    let crates = dependency.shared.iter().map(|it| it.packages.len()).sum();
    (crates > 0).then(|| format!("{} with {named}", plural(crates, "crate")))
}

/// Formats a value for a column. A unit other than time or bytes belongs in the heading.
pub fn amount(counter: &CounterInfo, value: u64) -> String {
    match counter.base_unit() {
        _ if counter.is_time() => counter.format(value),
        "bytes" => bytes(value),
        _ => value.to_string(),
    }
}

/// Returns the name of what `counter` measures, such as `time` or `instructions`.
pub fn quantity(counter: &CounterInfo) -> &str {
    if counter.is_time() { "time" } else { counter.base_unit() }
}

/// Formats each value's share to a tenth of a percent. The largest remainders round up, so the
/// shares add up to exactly 100.
pub fn shares(values: &[u64]) -> Vec<String> {
    let total: u128 = values.iter().map(|&value| u128::from(value)).sum();
    let scaled = |index: usize| u128::from(values[index]) * 1000;
    let mut tenths: Vec<u128> =
        (0..values.len()).map(|index| scaled(index).checked_div(total).unwrap_or(0)).collect();
    if total > 0 {
        let mut by_remainder = Vec::from_iter(0..values.len());
        by_remainder.sort_by_key(|&index| std::cmp::Reverse(scaled(index) % total));
        let missing = 1000 - tenths.iter().sum::<u128>();
        by_remainder.into_iter().take(missing as usize).for_each(|index| tenths[index] += 1);
    }
    tenths.into_iter().map(|tenths| format!("{}.{}%", tenths / 10, tenths % 10)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn shares_add_up() {
        assert_eq!(super::shares(&[1, 1, 1]), ["33.4%", "33.3%", "33.3%"]);
        assert_eq!(super::shares(&[0, u64::MAX, u64::MAX]), ["0.0%", "50.0%", "50.0%"]);
        assert_eq!(super::shares(&[0]), ["0.0%"]);
    }
}
