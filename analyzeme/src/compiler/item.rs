//! From a query key to the path of the item that it is about.

/// The item that a query key names, in one spelling for all of rustc's.
///
/// ```
/// use analyzeme::item_path;
///
/// let key = "Instance { def: Item(DefId(0:9 ~ app[ab82]::{impl#2}::run)), args: [] }";
/// assert_eq!(item_path(key).unwrap(), "app::{impl#2}::run");
/// assert_eq!(item_path("app::{{impl}}[2]::run").unwrap(), "app::{impl#2}::run");
/// assert_eq!(item_path("()"), None);
/// ```
pub fn item_path(key: &str) -> Option<String> {
    let is_path_character = |c: char| c.is_alphanumeric() || "_:{}[]#".contains(c);
    let is_plain_path = key.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && key.chars().all(is_path_character);
    if is_plain_path {
        // One word alone is a crate, a primitive type or no path at all.
        return key
            .contains("::")
            .then(|| key.split("::").map(respell).collect::<Vec<_>>().join("::"));
    }
    let (_, def_id) = after_param_env(key).split_once("DefId(")?;
    let (_, path) = def_id.split_once(" ~ ")?;
    let (path, _) = path.split_once(')')?;
    let (krate, hash_and_rest) = path.split_once('[')?;
    let (_, rest) = hash_and_rest.split_once(']')?;
    (!rest.is_empty()).then(|| [krate, rest].concat())
}

/// The bounds in scope come first in many keys, and name items that the key is not about.
fn after_param_env(key: &str) -> &str {
    let Some((before, bounds)) = key.split_once("ParamEnv {") else {
        return key;
    };
    if before.contains("DefId(") {
        return key;
    }
    let mut depth = 1_usize;
    let end = bounds.bytes().position(|byte| {
        depth = depth + usize::from(byte == b'{') - usize::from(byte == b'}');
        depth == 0
    });
    end.map_or("", |end| &bounds[end..])
}

/// `{{closure}}[1]` becomes `{closure#1}`, as a `DefId` spells it.
fn respell(segment: &str) -> String {
    let numbered = segment.strip_suffix(']').and_then(|segment| segment.rsplit_once('['));
    let name = numbered.map_or(segment, |(name, _)| name);
    let number = numbered.map(|(_, number)| number);
    match (name.strip_prefix("{{").and_then(|name| name.strip_suffix("}}")), number) {
        (Some(anonymous), _) => format!("{{{anonymous}#{}}}", number.unwrap_or("0")),
        (None, Some(number)) => format!("{name}#{number}"),
        (None, None) => name.to_owned(),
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
