//! Extracts from a query key the path of the item that it names.

use super::demangled::{demangled_path, is_demangled};
use memchr::memmem::Finder;
use std::sync::LazyLock;

static DEF_ID: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("DefId("));
static BEFORE_PATH: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(" ~ "));
static PATH_SEPARATOR: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("::"));
static PARAM_ENV: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("ParamEnv {"));

/// Follows the crate's name in a binary's paths, where they refer to its library. A package's
/// binary and library have the same name, and both number their impls from 0.
pub const LIBRARY_MARK: &str = "#lib";

/// Returns `path` as rustc spells it.
pub fn without_library_mark(path: &str) -> String {
    match path.split_once("::") {
        Some((krate, rest)) => [krate.trim_end_matches(LIBRARY_MARK), "::", rest].concat(),
        None => path.trim_end_matches(LIBRARY_MARK).to_owned(),
    }
}

/// Returns true if a key is known to name an item outside the crate that was compiled.
pub(super) fn is_foreign(key: &str) -> bool {
    after_first_def_id(key).is_some_and(|def_id| !def_id.starts_with("0:"))
}

/// Returns the path of the item that a query key names, whichever way rustc spelled it.
///
/// ```
/// use analyzeme::item_path;
///
/// let key = "Instance { def: Item(DefId(0:9 ~ app[ab82]::{impl#2}::run)), args: [] }";
/// assert_eq!(item_path(key).unwrap(), "app::{impl#2}::run");
/// assert_eq!(item_path("app::{{impl}}[2]::run").unwrap(), "app::{impl#2}::run");
/// assert_eq!(item_path("<app[92a842c621288330]::Hasher>::digest").unwrap(), "app::Hasher::digest");
/// assert_eq!(item_path("()"), None);
/// ```
pub fn item_path(key: &str) -> Option<String> {
    let mut path = String::new();
    write_item_path(key, &mut path).map(|()| path)
}

/// Appends [`item_path`] to `path`, if there is one.
pub(super) fn write_item_path(key: &str, path: &mut String) -> Option<()> {
    if is_demangled(key) {
        return demangled_path(key).map(|name| path.push_str(&name));
    }
    let is_path_character = |c: char| {
        c.is_ascii_alphanumeric()
            || matches!(c, '_' | ':' | '{' | '}' | '[' | ']' | '#')
            || c.is_alphanumeric()
    };
    let is_plain_path = key.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && key.chars().all(is_path_character);
    if is_plain_path {
        // One word alone is a crate, a primitive type or no path at all.
        let (mut segment, mut rest) = split_at(&PATH_SEPARATOR, key)?;
        loop {
            respell(segment, path);
            path.push_str("::");
            let Some(next) = split_at(&PATH_SEPARATOR, rest) else { break };
            (segment, rest) = next;
        }
        respell(rest, path);
        return Some(());
    }
    let (_, def_path) = split_at(&BEFORE_PATH, after_first_def_id(key)?)?;
    let (def_path, _) = def_path.split_once(')')?;
    let (krate, hash_and_rest) = def_path.split_once('[')?;
    let (_, rest) = hash_and_rest.split_once(']')?;
    (!rest.is_empty()).then(|| path.extend([krate, rest]))
}

/// Like `str::split_once`, but reuses a prepared search.
fn split_at<'t>(finder: &Finder<'_>, text: &'t str) -> Option<(&'t str, &'t str)> {
    let start = finder.find(text.as_bytes())?;
    Some((&text[..start], &text[start + finder.needle().len()..]))
}

/// The bounds in scope come first in many keys, and name items that the key is not about.
fn after_first_def_id(key: &str) -> Option<&str> {
    let (before, after) = split_at(&DEF_ID, key)?;
    let Some((_, first_bounds)) = split_at(&PARAM_ENV, before) else { return Some(after) };
    let bounds = &key[before.len() - first_bounds.len()..];
    let mut depth = 1_usize;
    let end = memchr::memchr2_iter(b'{', b'}', bounds.as_bytes()).find(|&position| {
        depth = if bounds.as_bytes()[position] == b'{' { depth + 1 } else { depth - 1 };
        depth == 0
    })?;
    split_at(&DEF_ID, &bounds[end..]).map(|(_, after)| after)
}

/// Appends a segment as a `DefId` spells it: `{{closure}}[1]` becomes `{closure#1}`.
fn respell(segment: &str, path: &mut String) {
    let numbered = segment.strip_suffix(']').and_then(|segment| segment.rsplit_once('['));
    let name = numbered.map_or(segment, |(name, _)| name);
    let number = numbered.map(|(_, number)| number);
    match (name.strip_prefix("{{").and_then(|name| name.strip_suffix("}}")), number) {
        (Some(anonymous), _) => path.extend(["{", anonymous, "#", number.unwrap_or("0"), "}"]),
        (None, Some(number)) => path.extend([name, "#", number]),
        (None, None) => path.push_str(name),
    }
}

#[cfg(test)]
mod tests {
    use super::item_path;

    #[test]
    fn every_spelling_gives_the_same_path() {
        for key in [
            "tables::sums::TRIANGLE",
            "DefId(0:3 ~ tables[ab82]::sums::TRIANGLE)",
            "LocalModDefId(DefId(0:3 ~ tables[ab82]::sums::TRIANGLE))",
            "(Instance { def: Item(DefId(0:3 ~ tables[ab82]::sums::TRIANGLE)), args: [u8] }, UsedItems)",
            "PseudoCanonicalInput { typing_env: TypingEnv { param_env: ParamEnv { caller_bounds: \
             [Binder { def_id: DefId(1:9 ~ core[c1f1]::{impl#0}::Item) }] } }, value: GlobalId { \
             instance: Instance { def: Item(DefId(0:3 ~ tables[ab82]::sums::TRIANGLE)), args: [] } } }",
        ] {
            assert_eq!(item_path(key).as_deref(), Some("tables::sums::TRIANGLE"), "{key}");
        }
        assert_eq!(
            item_path("a::{{impl}}::é::{{closure}}[3]::_[1]").unwrap(),
            "a::{impl#0}::é::{closure#3}::_#1"
        );
    }

    #[test]
    fn other_keys_name_no_item() {
        for key in [
            "",
            "()",
            "app",
            "app.ca62fe-cgu.04",
            "<&a::B as c::D>",
            "DefId(0:0 ~ app[ab82])",
            "DefId(",
            "ParamEnv { {",
        ] {
            assert_eq!(item_path(key), None, "{key}");
        }
    }
}
