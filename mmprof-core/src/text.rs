//! Formats the counts, times and lists in messages.

use analyzeme::CounterInfo;
use std::fmt::Display;

pub fn duration(nanos: u64) -> String {
    CounterInfo::default().format(nanos)
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Joins `parts` as in "a, b and 3 more", showing at most `limit` of them.
pub fn first_few(parts: impl IntoIterator<Item = impl Display>, limit: usize) -> String {
    let mut parts = parts.into_iter();
    let shown = Vec::from_iter(parts.by_ref().take(limit).map(|it| it.to_string())).join(", ");
    match parts.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Joins `names` as in "`a`, `b`, `c`".
pub fn quoted_names(names: impl IntoIterator<Item = impl Display>) -> String {
    first_few(names.into_iter().map(|name| format!("`{name}`")), usize::MAX)
}

/// Joins `names` as in "`a`, `b` and `c`", and shortens a list of over four.
pub(crate) fn listed(names: impl IntoIterator<Item = impl Display>) -> String {
    let names = Vec::from_iter(names.into_iter().map(|name| format!("`{name}`")));
    match &names[..] {
        [others @ .., last] if (2..=4).contains(&names.len()) => {
            format!("{} and {last}", others.join(", "))
        }
        _ => first_few(&names, 3),
    }
}
