//! A TOML document as a flat map of its keys, each with where it is written.

use std::collections::BTreeMap;
use toml::de::{DeTable, DeValue};

#[derive(Clone, Default)]
pub(super) struct Keys {
    text: String,
    entries: BTreeMap<Vec<String>, Entry>,
}

#[derive(Clone)]
pub(super) struct Entry {
    /// The value as text, or the elements of a list. A table has none.
    pub(super) values: Vec<String>,
    pub(super) is_list: bool,
    /// Whether a dot follows the key where it is written.
    is_dotted: bool,
    /// The offsets of the key's last part, and of the end of the first value.
    start: usize,
    end: usize,
}

impl Entry {
    pub(super) fn text(&self) -> &str {
        self.values.first().map_or("", String::as_str)
    }
}

pub(super) fn owned(key: &[&str]) -> Vec<String> {
    key.iter().map(|&part| part.to_owned()).collect()
}

impl Keys {
    pub(super) fn parse(text: &str) -> Result<Self, toml::de::Error> {
        let mut entries = BTreeMap::new();
        let mut tables = vec![(Vec::new(), DeTable::parse(text)?.into_inner())];
        while let Some((prefix, table)) = tables.pop() {
            for (name, value) in table {
                let start = name.span().start;
                let is_dotted = text[name.span().end..].trim_start().starts_with('.');
                let key = [&prefix[..], &[name.into_inner().into_owned()]].concat();
                let elements = match value.get_ref() {
                    DeValue::Table(table) => {
                        tables.push((key.clone(), table.clone()));
                        &[]
                    }
                    DeValue::Array(list) => &list[..],
                    _ => std::slice::from_ref(&value),
                };
                let values =
                    elements.iter().map(|it| it.get_ref().as_str().unwrap_or(&text[it.span()]));
                let end = elements.first().map_or(text.len(), |it| it.span().end);
                let is_list = value.get_ref().is_array();
                entries.insert(
                    key,
                    Entry {
                        values: values.map(String::from).collect(),
                        is_list,
                        is_dotted,
                        start,
                        end,
                    },
                );
            }
        }
        Ok(Self { text: text.to_owned(), entries })
    }

    /// Reads a file. One that cannot be read has no keys.
    pub(super) fn read(path: &std::path::Path) -> Self {
        std::fs::read_to_string(path)
            .ok()
            .and_then(|text| Self::parse(&text).ok())
            .unwrap_or_default()
    }

    pub(super) fn get(&self, key: &[String]) -> Option<&Entry> {
        self.entries.get(key)
    }

    /// Returns all keys in order, with those of the tables.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&[String], &Entry)> {
        self.entries.iter().map(|(key, entry)| (&key[..], entry))
    }

    /// Returns the line of `key`, or else of the nearest table around it, or else 0.
    pub(super) fn line_of(&self, key: &[String]) -> usize {
        let mut entries = (1..=key.len()).rev().filter_map(|len| self.get(&key[..len]));
        let nearest = entries.find(|entry| !self.is_only_a_prefix(entry));
        nearest.map_or(0, |entry| 1 + self.text[..entry.start].matches('\n').count())
    }

    /// Returns true for `profile` in `[profile.release]`, whose line belongs to another table.
    fn is_only_a_prefix(&self, entry: &Entry) -> bool {
        let line = self.text[..entry.start].rsplit('\n').next().unwrap_or_default();
        entry.is_dotted && line.trim_start().starts_with('[')
    }

    /// Returns the comment after an entry's first value.
    pub(super) fn comment_of(&self, entry: &Entry) -> Option<&str> {
        Some(self.text[entry.end..].lines().next()?.split_once("# ")?.1)
    }
}

#[test]
fn a_missing_key_has_the_line_of_its_own_table_or_none() {
    let text = "[dependencies]\nlog.workspace = true\n[profile.release]\nlto = true";
    let keys = Keys::parse(text).unwrap();
    let line = |key: &str| keys.line_of(&owned(&Vec::from_iter(key.split('.'))));
    assert_eq!(line("dependencies.log.features"), 2);
    assert_eq!([line("profile.release.lto"), line("profile.release.debug")], [4, 3]);
    assert_eq!([line("profile.dev"), line("profile.dev.debug"), line("lib.doctest")], [0; 3]);
}
