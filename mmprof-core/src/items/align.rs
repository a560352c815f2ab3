//! Pairs the items that were written with the paths that rustc gave them.
//!
//! Named items pair by name. Impls have only numbers: within one parent, rustc first numbers the
//! impls written directly, in order, and then those from macros, in an order that the source does
//! not show. But the profile lists a parent's children in the order of the expanded source, where a
//! macro's output replaces its call. So anything between two paired items came from the macros
//! between those two.

use super::evidence::Evidence;
use super::headers::Headers;
use super::origins::{Generated, origins_of};
use super::outline::{Outline, is_impl, is_wrapper};
use super::source::{Entry, EntryKind};
use analyzeme::unstable::{Definition, Form, ImplName, SourceLocation, TypeName, last_segment};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;

/// Limits the candidates for one impl, since ruling out those that a macro dropped is quadratic.
const MAX_CANDIDATES: usize = 64;

pub(super) fn definitions(
    root: &Entry,
    outline: &Outline,
    headers: &Headers,
    evidence: &Evidence,
) -> BTreeMap<String, Definition> {
    let mut aligner =
        Aligner { outline, headers, definitions: BTreeMap::new(), written: HashSet::default() };
    aligner.define(&evidence.crate_name, root);
    aligner.definitions
}

struct Aligner<'a> {
    outline: &'a Outline,
    headers: &'a Headers,
    definitions: BTreeMap<String, Definition>,
    /// The paths of the functions and types that were found in the source.
    written: HashSet<String>,
}

impl Aligner<'_> {
    fn insert(&mut self, path: &str, form: Form, location: Option<&SourceLocation>) {
        let definition = Definition { form, location: location.cloned() };
        // A module and a function may have one path, and then it is the function that takes time.
        if definition.form != Form::Module || !self.definitions.contains_key(path) {
            self.definitions.insert(path.to_owned(), definition);
        }
    }

    fn define(&mut self, path: &str, entry: &Entry) {
        let form = match &entry.kind {
            EntryKind::Module(_) => Form::Module,
            EntryKind::Trait(_) | EntryKind::Wrapper => Form::Scope,
            EntryKind::MacroRules(_) if self.written.contains(path) => return,
            EntryKind::MacroRules(_) => Form::Item,
            // If two items share a name, a macro dropped one, and we cannot know which.
            EntryKind::Item(_) if !self.written.insert(path.to_owned()) => {
                let first = self.definitions.get(path).and_then(|it| it.location.clone());
                let shared = match (first, &entry.location) {
                    (Some(a), Some(b)) if a == *b => Some(a),
                    (Some(a), Some(b)) if a.file == b.file => Some(a.without_line()),
                    _ => None,
                };
                return self.insert(path, Form::Item, shared.as_ref());
            }
            EntryKind::Item(_) => Form::Item,
            EntryKind::Impl(header) => Form::Impl { name: header.to_string() },
            EntryKind::Derive { macro_name, type_name } => {
                let form =
                    Form::Derive { macro_name: macro_name.clone(), type_name: type_name.clone() };
                return self.insert(path, form, entry.location.as_ref());
            }
            EntryKind::Call(macro_name) => {
                return self.define_generated(path, Some(macro_name), entry.location.as_ref());
            }
        };
        self.insert(path, form, entry.location.as_ref());
        self.define_members(path, entry);
    }

    /// Defines an item that a macro generated. It keeps its own name, if that is known.
    fn define_generated(
        &mut self,
        path: &str,
        macro_name: Option<&str>,
        location: Option<&SourceLocation>,
    ) {
        let children = self.outline.children(path);
        let form = match (self.headers.get(path), macro_name) {
            (Some(header), _) => Form::Impl { name: header.to_string() },
            (None, Some(name)) if is_impl(path) || is_wrapper(path) => {
                return self.insert(
                    path,
                    Form::MacroCall { macro_name: name.to_owned() },
                    location,
                );
            }
            (None, _) if is_impl(path) || !children.is_empty() => Form::Scope,
            (None, _) => Form::Item,
        };
        self.insert(path, form, location);
        for child in children {
            self.define_generated(child, macro_name, location);
        }
    }

    fn trait_of(&self, path: &str) -> Option<&str> {
        self.outline.trait_of(path).or_else(|| self.headers.get(path)?.of_trait.as_deref())
    }

    /// Returns true if the impl at `path` could be `entry`.
    fn fits(&self, path: &str, entry: &Entry) -> bool {
        let EntryKind::Impl(header) = &entry.kind else { return false };
        let names: HashSet<_> = entry.members.iter().filter_map(name_of).collect();
        let children = self.outline.children(path);
        let has_same_members = children.iter().all(|child| names.contains(last_segment(child)));
        match (self.trait_of(path), header.trait_name()) {
            (Some(_), None) => false,
            (Some(known), Some(written)) if known == written => true,
            // The trait may have been imported under another name.
            (Some(_), Some(_)) => has_same_members && !entry.is_late,
            (None, Some(_)) if entry.is_late => has_same_members && !children.is_empty(),
            (None, _) => has_same_members || !entry.is_late,
        }
    }

    /// Returns true if `entry` is the only one of `candidates` that the impl at `path` could be.
    fn is_only_fit(&self, path: &str, entry: &Entry, candidates: &[&Entry]) -> bool {
        let has_type = |candidate: &Entry| match (&candidate.kind, self.headers.get(path)) {
            (EntryKind::Impl(written), Some(compiled)) => {
                written.self_type.erased() == compiled.self_type.erased()
            }
            _ => true,
        };
        let is_other = |candidate: &&Entry| {
            !std::ptr::eq(*candidate, entry) && has_type(candidate) && self.fits(path, candidate)
        };
        candidates.len() <= MAX_CANDIDATES && has_type(entry) && !candidates.iter().any(is_other)
    }

    /// Maps the path of each entry that is paired by name or number to the entry's index.
    fn plainly_written(&self, parent: &str, entries: &[Entry]) -> HashMap<String, usize> {
        let (mut paired, mut impls, mut wrappers) = (HashMap::default(), 0.., 0..);
        for (position, entry) in entries.iter().enumerate() {
            let segment = match &entry.kind {
                EntryKind::Impl(_) if !entry.is_late => {
                    impls.next().map(|it| format!("{{impl#{it}}}"))
                }
                EntryKind::Wrapper if !entry.is_late => {
                    wrappers.next().map(|it| if it == 0 { "_".into() } else { format!("_#{it}") })
                }
                _ => name_of(entry).map(String::from),
            };
            let Some(path) = segment.map(|segment| format!("{parent}::{segment}")) else {
                continue;
            };
            if !is_impl(&path) || self.fits(&path, entry) {
                paired.insert(path, position);
            }
        }
        paired
    }

    fn define_members(&mut self, parent: &str, scope: &Entry) {
        let (entries, children) = (&scope.members, self.outline.children(parent));
        let paired = self.plainly_written(parent, entries);
        for (position, entry) in entries.iter().enumerate() {
            match (&entry.kind, name_of(entry)) {
                (_, Some(name)) => self.define(&format!("{parent}::{name}"), entry),
                // `analyzeme` looks up the derive's location under this path.
                (EntryKind::Derive { .. }, _) => {
                    self.define(&format!("{parent}::{{derive#{position}}}"), entry)
                }
                _ => {}
            }
        }
        for (path, &position) in paired.iter().filter(|(path, _)| is_impl(path) || is_wrapper(path))
        {
            self.define(path, &entries[position]);
        }

        let in_body = matches!(scope.kind, EntryKind::Item(_));
        let mut start = 0;
        for run in children.split_inclusive(|child| paired.contains_key(child)) {
            let next = run.last().and_then(|last| paired.get(last)).copied();
            let generated = &run[..run.len() - usize::from(next.is_some())];
            let between = entries.get(start..next.unwrap_or(entries.len())).unwrap_or_default();
            self.define_run(generated, between, scope, in_body);
            start = next.map_or(start, |next| next + 1);
        }
        self.define_by_symbols(parent, entries);
    }

    fn define_run(&mut self, paths: &[String], between: &[Entry], scope: &Entry, in_body: bool) {
        // If the profile omits a type, we cannot know which type's derive generated what.
        let is_whole =
            between.iter().all(|it| it.is_late || !matches!(it.kind, EntryKind::Item(_)));
        let generated = |path: &'_ String| {
            let first_impl = self.outline.children(path).iter().find(|child| is_impl(child));
            let main = first_impl.filter(|_| is_wrapper(path)).unwrap_or(path);
            Generated { path: path.clone(), of_trait: self.trait_of(main).map(String::from) }
        };
        let generated = Vec::from_iter(paths.iter().map(generated));
        let between = if is_whole { between } else { &[] };
        let ambiguous = ambiguous_traits(&generated, between);
        let made = |path: &str, entry: &Entry| {
            let EntryKind::Impl(written) = &entry.kind else { return false };
            let is_sure = || match ambiguous.get(&written.trait_name()) {
                Some(candidates) => self.is_only_fit(path, entry, candidates),
                None => true,
            };
            is_impl(path) && self.fits(path, entry) && is_sure()
        };
        let origins = origins_of(&generated, between, made);
        let file = scope.location.as_ref().map(SourceLocation::without_line);
        for (path, origin) in paths.iter().zip(origins) {
            match origin.only {
                Some(entry) if !in_body || !matches!(entry.kind, EntryKind::Call(_)) => {
                    self.define(path, entry)
                }
                _ if in_body => {}
                _ => self.define_generated(path, origin.macro_name, file.as_ref()),
            }
        }
    }

    /// Matches the remaining impls to derives by the type and trait in their symbols.
    fn define_by_symbols(&mut self, parent: &str, entries: &[Entry]) {
        let derives: HashMap<_, _> = entries
            .iter()
            .filter_map(|entry| match &entry.kind {
                EntryKind::Derive { macro_name, type_name } => {
                    let self_type = TypeName::Named(type_name.clone());
                    Some((ImplName { self_type, of_trait: Some(macro_name.clone()) }, entry))
                }
                _ => None,
            })
            .collect();
        for path in self.outline.unnamed_children(parent) {
            let known = self.definitions.get(path).and_then(|it| it.location.as_ref());
            if known.is_some_and(|location| location.line.is_some()) {
                continue;
            }
            let main = if is_wrapper(path) { format!("{path}::{{impl#0}}") } else { path.clone() };
            if let Some(entry) = self.headers.get(&main).and_then(|it| derives.get(it)) {
                self.define(path, entry);
            }
        }
    }
}

/// Returns the impls passed to macros, by trait, for traits of which fewer impls came out. Macros
/// like `cfg_windows!` drop their input, so order proves nothing about those impls.
fn ambiguous_traits<'e>(
    generated: &[Generated],
    entries: &'e [Entry],
) -> HashMap<Option<&'e str>, Vec<&'e Entry>> {
    let mut by_trait = HashMap::<_, Vec<_>>::default();
    for entry in entries.iter().filter(|entry| entry.is_late) {
        if let EntryKind::Impl(header) = &entry.kind {
            by_trait.entry(header.trait_name()).or_default().push(entry);
        }
    }
    let mut came_out = HashMap::<_, usize>::default();
    for impl_made in generated.iter().filter(|it| is_impl(&it.path)) {
        *came_out.entry(impl_made.of_trait.as_deref()).or_default() += 1;
    }
    let count = |of_trait: Option<&str>| came_out.get(&of_trait).copied().unwrap_or(0);
    // If the traits are unknown, as with an old compiler, only the totals can be compared.
    let has_all = by_trait.values().map(Vec::len).sum::<usize>() <= count(None);
    by_trait.retain(|of_trait, written| !has_all && written.len() > count(*of_trait));
    by_trait
}

fn name_of(entry: &Entry) -> Option<&str> {
    match &entry.kind {
        EntryKind::Module(name)
        | EntryKind::Trait(name)
        | EntryKind::Item(name)
        | EntryKind::MacroRules(name) => Some(name),
        _ => None,
    }
}
