//! Changes keys in a TOML file, and keeps its comments, its order and its line endings.

use crate::explain::KeyChange;
use toml_edit::{
    Array, DocumentMut, InlineTable, Item, RawString, Table, TableLike, TomlError, Value,
};

/// Stands in for what is removed. `toml_edit` would drop the comments above a key together with the
/// key, so the line is deleted from the text instead.
const REMOVED: &str = "mmprof-removes-this-line";

pub(super) fn edited<'a>(
    text: &str,
    changes: impl IntoIterator<Item = &'a KeyChange>,
) -> Result<String, TomlError> {
    let mut document: DocumentMut = text.parse()?;
    for KeyChange { key, value, .. } in changes {
        match value {
            Some(value) => set(document.as_item_mut(), key, value.parse()?),
            None => remove(document.as_item_mut(), key),
        }
    }
    let bom = if text.starts_with('\u{FEFF}') { "\u{FEFF}" } else { "" };
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let whole = document.to_string();
    let lines = whole.lines().filter(|line| !line.contains(REMOVED));
    Ok(lines.fold(bom.to_owned(), |text, line| text + line + newline))
}

fn set(item: &mut Item, key: &[String], mut value: Value) {
    let Some((name, rest)) = key.split_first() else {
        match (item.as_value_mut(), &value) {
            (Some(Value::Array(list)), Value::Array(wanted)) => return update(list, wanted),
            (Some(old), _) => *value.decor_mut() = old.decor().clone(),
            (None, _) => {}
        }
        return *item = Item::Value(value);
    };
    // `a = "1"` is short for `a = { version = "1" }`.
    if let Some(version) = item.as_value_mut().filter(|it| it.is_str()) {
        if name == "version" {
            return set(item, rest, value);
        }
        let decor = std::mem::take(version.decor_mut());
        *version = InlineTable::from_iter([("version", version.clone())]).into();
        *version.decor_mut() = decor;
    }
    let Some(table) = item.as_table_like_mut() else { return };
    if table.contains_key(name) {
        return table.get_mut(name).into_iter().for_each(|it| set(it, rest, value.clone()));
    }
    let mut inner = Table::new();
    inner.set_implicit(true);
    inner.set_dotted(table.is_dotted());
    let mut added = Item::Table(inner);
    set(&mut added, rest, value);
    table.insert(name, added);
    tidy(item);
}

/// Evens out the spaces in an inline table that is on one line.
fn tidy(item: &mut Item) {
    if let Some(table) = item.as_inline_table_mut().filter(|it| !it.to_string().contains('\n')) {
        table.fmt();
    }
}

/// Makes `list` hold the texts in `wanted`. Those that it has already stay as they are written.
fn update(list: &mut Array, wanted: &Array) {
    let has = |list: &Array, value: &Value| list.iter().any(|it| it.as_str() == value.as_str());
    let prefix =
        |value: &Value| value.decor().prefix().and_then(RawString::as_str).unwrap_or("").to_owned();
    let has_one_per_line = list.iter().all(|it| prefix(it).contains('\n'))
        && list.trailing_comma()
        && list.trailing().as_str().is_some_and(|it| it.contains('\n'));
    let added = Vec::from_iter(wanted.iter().filter(|it| !has(list, it)).cloned());
    let Some(last) = list.iter().last().map(prefix).filter(|_| has_one_per_line) else {
        list.retain(|it| has(wanted, it));
        list.extend(added);
        // Formatting would drop the comments of a list that has several lines.
        if list.iter().all(|it| !prefix(it).contains('\n')) {
            list.fmt();
        }
        return;
    };
    for value in list.iter_mut().filter(|it| !has(wanted, it)) {
        *value = Value::from(REMOVED).decorated(prefix(value), "");
    }
    // The new lines go first, where they take no other line's comment.
    let indentation = last.rsplit('\n').next().unwrap_or("");
    for (position, value) in added.into_iter().enumerate() {
        list.insert_formatted(position, value.decorated(format!("\n{indentation}"), ""));
    }
}

fn remove(item: &mut Item, key: &[String]) {
    let is_inline = item.is_inline_table();
    let (Some(table), Some((name, rest))) = (item.as_table_like_mut(), key.split_first()) else {
        return;
    };
    match table.get_mut(name) {
        Some(inner) if !rest.is_empty() => remove(inner, rest),
        Some(inner) if !is_inline => mark(inner),
        Some(_) => {
            table.remove(name);
            tidy(item);
        }
        None => {}
    }
}

/// Marks each line of `item` as removed.
fn mark(item: &mut Item) {
    match item {
        Item::Table(table) => {
            table.decor_mut().set_suffix(format!(" # {REMOVED}"));
            TableLike::iter_mut(table).for_each(|(_, inner)| mark(inner));
        }
        _ => *item = toml_edit::value(REMOVED),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each change is `KEY=VALUE`, or a key to remove.
    fn edit(text: &str, changes: &[&str]) -> String {
        let change = |text: &&str| KeyChange {
            file: String::new(),
            key: text.split('=').next().unwrap().split('.').map(String::from).collect(),
            value: text.split_once('=').map(|it| it.1.to_owned()),
        };
        edited(text, &Vec::from_iter(changes.iter().map(change))).unwrap()
    }

    #[test]
    fn a_key_goes_in_every_spelling_and_the_comments_above_it_stay() {
        for entry in [
            "a = '1' # why",
            "a.workspace = true",
            "a = { features = [\n'x',\n] }",
            "a.path = 'a'\na.version = '1'",
        ] {
            let text = format!("[d]\n# Web\n{entry}\nb = '2' # stays\n");
            assert_eq!(edit(&text, &["d.a"]), "[d]\n# Web\nb = '2' # stays\n");
        }
        assert_eq!(edit("# Web\n[d.a]\nversion = '1'\n[d.b]\n", &["d.a"]), "# Web\n[d.b]\n");
        assert_eq!(edit("d = { a = '1', b = '2' }\n", &["d.a", "d.c", "e.f"]), "d = { b = '2' }\n");
    }

    #[test]
    fn a_bare_version_becomes_a_table_only_if_it_must() {
        assert_eq!(edit("a = '1' # why\n", &["a.version='2'", "a.features"]), "a = '2' # why\n");
        let table = "a = { version = '1', default-features = false, features = ['x'] } # why\n";
        assert_eq!(
            edit("a = '1' # why\n", &["a.default-features=false", "a.features=['x']"]),
            table
        );
    }

    #[test]
    fn a_list_keeps_its_order_and_its_comments() {
        assert_eq!(edit("f = ['c', 'b', 'a']\n", &["f=['a', 'b', 'd']"]), "f = ['b', 'a', 'd']\n");
        let uneven = "f = [\n  'c', # one\n  'b', 'a'\n]\n";
        assert_eq!(edit(uneven, &["f=['b', 'c']"]), "f = [\n  'c', # one\n  'b']\n");
        let lines = "f = [\n  'c', # one\n  'b', # two\n  # three\n  'a',\n]\n";
        assert_eq!(
            edit(lines, &["f=['a', 'c', 'd']"]),
            "f = [\n  'd',\n  'c', # one\n  # three\n  'a',\n]\n"
        );
    }

    #[test]
    fn new_tables_follow_the_style_of_the_file() {
        let changes = ["p.dev.debug=1", "p.dev.package.*.debug=0"];
        let added =
            "\u{FEFF}[w]\r\n\r\n[p.dev]\r\ndebug = 1\r\n\r\n[p.dev.package.\"*\"]\r\ndebug = 0\r\n";
        assert_eq!(edit("\u{FEFF}[w]\r\n", &changes), added);
        assert_eq!(
            edit("p.dev.debug = 2\n", &changes),
            "p.dev.debug = 1\np.dev.package.\"*\".debug = 0\n"
        );
        assert_eq!(
            edit("p = { dev = { a = 1 } }\n", &changes[..1]),
            "p = { dev = { a = 1, debug = 1 } }\n"
        );
    }
}
