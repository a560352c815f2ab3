//! Pairs the entries of `-Zdump-mono-stats` with the functions that LLVM saw.
//!
//! An entry has only a name as users would import it: `std::vec::Vec::<T, A>::push` for
//! `alloc::vec::{impl#2}::push`. So names are compared in full, and then by shorter and shorter
//! suffixes. An entry and a function are paired only if no other remaining one has their key.

use super::evidence::Evidence;
use super::headers::Headers;
use super::outline::prefixes;
use crate::recording::search;
use analyzeme::unstable::{Function, Segment, demangled_segments, last_segment};
use foldhash::HashMap;
use serde::Deserialize;

#[derive(Deserialize)]
struct Entry {
    name: String,
    instantiation_count: u64,
    total_estimate: u64,
}

struct Named {
    segments: Vec<Segment>,
    copies: u64,
    /// The index into the entries or the functions.
    position: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum MatchLevel {
    WholeName,
    Parent,
    ParentAndCopies,
    TraitAndCopies,
}

impl Named {
    fn key(&self, level: MatchLevel) -> String {
        let is_anonymous =
            |it: &Segment| matches!(it, Segment::Name(name) if name.starts_with('{'));
        let join = |all: &[Segment]| Vec::from_iter(all.iter().map(Segment::to_string)).join("::");
        let own = self.segments.iter().rposition(|it| !is_anonymous(it)).unwrap_or(0);
        let (parents, name) = self.segments.split_at(own);
        let of_trait = match parents.last() {
            Some(Segment::Impl(parent)) => parent.of_trait.as_deref().unwrap_or_default(),
            _ => "",
        };
        let (parent, name) =
            (parents.last().map(Segment::to_string).unwrap_or_default(), join(name));
        match level {
            MatchLevel::WholeName => join(&self.segments),
            MatchLevel::Parent => format!("{parent} {name}"),
            MatchLevel::ParentAndCopies => format!("{parent} {name} {}", self.copies),
            MatchLevel::TraitAndCopies => format!("{of_trait} {name} {}", self.copies),
        }
    }
}

/// Maps each key to the index of the only element that has it, or to `None` if several do.
fn unique(all: &[Named], level: MatchLevel) -> HashMap<String, Option<usize>> {
    let mut found = HashMap::default();
    for named in all {
        found
            .entry(named.key(level))
            .and_modify(|only| *only = None)
            .or_insert(Some(named.position));
    }
    found
}

pub(super) fn add(functions: &mut [Function], evidence: &Evidence, headers: &Headers) {
    let read = |path| serde_json::from_slice::<Vec<Entry>>(&std::fs::read(path).ok()?).ok();
    let files = evidence.mono_stats.iter().flat_map(|directory| search(directory).files);
    let entries = Vec::from_iter(files.filter_map(read).flatten());

    let name_entry = |(position, entry): (usize, &Entry)| {
        let segments = demangled_segments(&entry.name).filter(|it| !it.is_empty())?;
        Some(Named { segments, copies: entry.instantiation_count, position })
    };
    let name_function = |(position, function): (usize, &Function)| {
        let segment = |prefix| match (headers.get(prefix), last_segment(prefix)) {
            (Some(header), _) => Segment::Impl(header.clone()),
            (None, name) if name.starts_with('{') => Segment::Name(name.to_owned()),
            (None, name) => Segment::Name(name.split('#').next().unwrap_or_default().to_owned()),
        };
        let mut segments = Vec::from_iter(prefixes(&function.path).map(segment));
        if segments.len() > 1 && segments[0].to_string() == evidence.crate_name {
            segments.remove(0);
        }
        Named { segments, copies: function.copies, position }
    };
    let mut unused = Vec::from_iter(entries.iter().enumerate().filter_map(name_entry));
    let mut sizeless = Vec::from_iter(functions.iter().enumerate().map(name_function));
    let mut is_used = vec![false; entries.len()];
    use MatchLevel::{Parent, ParentAndCopies, TraitAndCopies, WholeName};
    for level in [WholeName, Parent, ParentAndCopies, TraitAndCopies] {
        let candidates = unique(&unused, level);
        for (key, function) in unique(&sizeless, level) {
            if let (Some(function), Some(&Some(entry))) = (function, candidates.get(&key)) {
                functions[function].size = Some(entries[entry].total_estimate);
                is_used[entry] = true;
            }
        }
        unused.retain(|entry| !is_used[entry.position]);
        sizeless.retain(|function| functions[function.position].size.is_none());
    }
}
