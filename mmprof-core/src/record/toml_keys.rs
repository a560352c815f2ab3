//! A TOML document as a flat map of its keys, each with where it is written.

use std::collections::BTreeMap;
use toml::de::{DeTable, DeValue};

#[derive(Default)]
pub(super) struct Keys {
    text: String,
    entries: BTreeMap<Vec<String>, Entry>,
}

pub(super) struct Entry {
    /// The value as text, or the elements of a list. A table has none.
    pub(super) values: Vec<String>,
    pub(super) is_list: bool,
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
                    Entry { values: values.map(String::from).collect(), is_list, start, end },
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

    /// Returns the line of `key`, or else of the nearest table around it, or else the first.
    pub(super) fn line_of(&self, key: &[String]) -> usize {
        let nearest = (1..=key.len()).rev().find_map(|len| self.get(&key[..len]));
        1 + nearest.map_or(0, |entry| self.text[..entry.start].matches('\n').count())
    }

    /// Returns the comment after an entry's first value.
    pub(super) fn comment_of(&self, entry: &Entry) -> Option<&str> {
        Some(self.text[entry.end..].lines().next()?.split_once("# ")?.1)
    }
}
