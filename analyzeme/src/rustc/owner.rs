//! Finds the owner of the work on an item, and names it as the source does.

use super::details::{Definition, Details, Form};
use super::impl_name::last_segment;
use super::key::LIBRARY_MARK;
use super::location::{SourceLocation, without_directories};
use crate::events::EventRef;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// The kinds of thing to which time is attributed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum OwnerKind {
    /// A function, type, trait, impl or constant.
    Item,
    /// A module, for whole-module checks. Without a recording's names, it counts as an item.
    Module,
    /// A derive on one type, with all that it generates.
    Derive,
    /// A call of a macro.
    Macro,
    /// One thread's wait for others, whose work has rows of its own.
    Waiting,
    /// Profiler overhead, which a normal build does not have.
    Profiler,
    /// Work that has no item, such as linking.
    #[serde(other)]
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    /// The key of its row.
    pub name: String,
    pub kind: OwnerKind,
    pub location: Option<SourceLocation>,
    /// The name of the derive or macro, as it is spelled at the call.
    pub macro_name: Option<String>,
    /// The type that a derive is on.
    pub type_name: Option<String>,
    /// Whether the name has an impl's number, because the impl's name is unknown.
    pub(crate) has_unnamed_impl: bool,
}

impl Owner {
    pub fn new(name: String, kind: OwnerKind) -> Self {
        Self {
            name,
            kind,
            location: None,
            macro_name: None,
            type_name: None,
            has_unnamed_impl: false,
        }
    }

    fn of_call(macro_name: &str, location: Option<SourceLocation>) -> Self {
        let name =
            location.as_ref().map_or(macro_name.to_owned(), |at| format!("{macro_name} at {at}"));
        let macro_name = Some(macro_name.to_owned());
        Self { location, macro_name, ..Self::new(name, OwnerKind::Macro) }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct DeriveCall<'a> {
    location: &'a SourceLocation,
    macro_name: &'a str,
}

/// Finds owners in one compilation.
pub struct Owners<'a> {
    definitions: HashMap<&'a str, &'a Definition>,
    /// The crate that was compiled, if that is known.
    crate_name: Option<String>,
    /// For each call of a derive, the path of an item that it generated.
    derives: HashMap<DeriveCall<'a>, &'a str>,
    /// The trait of each impl that has no definition, by the impl's path.
    pub(crate) traits: HashMap<String, String>,
}

impl<'a> Owners<'a> {
    pub fn new(details: &'a Details, crate_name: Option<String>) -> Self {
        let mut derives = HashMap::default();
        for (path, Definition { form, location }) in &details.definitions {
            if let (Form::Derive { macro_name, .. }, Some(location)) = (form, location) {
                derives.insert(DeriveCall { location, macro_name }, path.as_str());
            }
        }
        let definitions = details.definitions.iter().map(|(path, it)| (&**path, it)).collect();
        Self { definitions, crate_name, derives, traits: HashMap::default() }
    }

    /// Returns the owner of the item at `path`. A crate or an unnamed foreign impl has none,
    /// because rustc looks it up only for the surrounding work.
    pub fn of_item(&self, path: &str) -> Option<Owner> {
        let (krate, rest) = path.split_once("::").unwrap_or((path, ""));
        let is_local = self.crate_name.as_ref().is_none_or(|name| name == krate);
        let mut owner =
            Owner::new(krate.trim_end_matches(LIBRARY_MARK).to_owned(), OwnerKind::Item);
        let root_len = owner.name.len();
        let mut location = self.definitions.get(krate).and_then(|it| it.location.clone());
        let (mut end, mut wrapper) = (krate.len(), None);
        let (mut in_impl, mut owns_rest) = (false, false);
        for segment in rest.split("::").filter(|_| !rest.is_empty()) {
            end += "::".len() + segment.len();
            let definition = self.definitions.get(&path[..end]);
            let form = definition.map(|it| &it.form);
            let (name, number) = segment.split_once('#').unwrap_or((segment, "0"));
            let (name, number) = (name.trim_start_matches('{'), number.trim_end_matches('}'));
            let is_unnamed_impl = segment.starts_with("{impl#");
            let place = match definition {
                Some(definition) => definition.location.clone(),
                None => location.as_ref().map(SourceLocation::without_line),
            };
            let shown = match form {
                Some(Form::Derive { macro_name, type_name }) => {
                    let name = format!("{}::{{derive {macro_name} for {type_name}}}", owner.name);
                    let type_name = Some(type_name.clone());
                    let call = Owner::of_call(macro_name, place);
                    return Some(Owner { name, kind: OwnerKind::Derive, type_name, ..call });
                }
                Some(Form::MacroCall { macro_name }) => {
                    return Some(Owner::of_call(macro_name, place));
                }
                Some(Form::OfLibrary) if !krate.ends_with(LIBRARY_MARK) => {
                    return self.of_item(&format!("{krate}{LIBRARY_MARK}::{rest}"));
                }
                // Without `impl`, an inherent impl would share its type's row.
                Some(Form::Impl { name }) if end == path.len() && !name.starts_with('<') => {
                    format!("<impl {name}>")
                }
                Some(Form::Impl { name }) => name.clone(),
                None if owns_rest => break,
                // Macros wrap impls in `const _`, and the wrapper's number tells them apart.
                _ if name == "_" || segment.starts_with("{extern#") => {
                    wrapper = Some(number).filter(|_| name == "_");
                    continue;
                }
                _ if is_unnamed_impl && is_local => {
                    owner.has_unnamed_impl = true;
                    let of_trait = self.traits.get(&path[..end]).map(|it| last_segment(it));
                    let of_trait = of_trait.map(|name| format!(" {name}")).unwrap_or_default();
                    format!("<impl{of_trait} #{}>", wrapper.unwrap_or(number))
                }
                _ if is_unnamed_impl && end == path.len() => return None,
                _ if is_unnamed_impl => "<impl>".to_owned(),
                _ if segment.starts_with(['{', '\'']) => break,
                _ => name.to_owned(),
            };
            owner.name.extend(["::", &shown]);
            owner.kind =
                if form == Some(&Form::Module) { OwnerKind::Module } else { OwnerKind::Item };
            owns_rest = form == Some(&Form::Item) || in_impl;
            in_impl = is_unnamed_impl || segment.starts_with('<');
            (location, wrapper) = (place, None);
        }
        owner.location = location;
        (owner.name.len() > root_len || rest.is_empty()).then_some(owner)
    }

    /// Returns the owner of `event`, a procedural macro's expansion with arguments such as
    /// `#[derive(Serialize)]` and `src/a.rs:11:10: 11:19`.
    pub(crate) fn of_macro(&self, event: EventRef<'_>) -> Option<Owner> {
        let args = event.args();
        let (call, span) = (&**args.first()?, args.get(1));
        let start = span.and_then(|span| span.rsplit_once(": ")?.0.rsplit_once(':'));
        let location = start.map(|(file_and_line, _)| {
            SourceLocation::from(without_directories(file_and_line).replace('\\', "/"))
        });
        let derive = call.strip_prefix("#[derive(").and_then(|it| it.strip_suffix(")]"));
        let generated = derive.zip(location.as_ref()).and_then(|(name, location)| {
            self.derives.get(&DeriveCall { location, macro_name: last_segment(name) }).copied()
        });
        let short = match call.strip_prefix("#[").filter(|_| derive.is_none()) {
            Some(attribute) => format!("#[{}", last_segment(attribute)),
            None if call.ends_with('!') => last_segment(call).to_owned(),
            None => call.to_owned(),
        };
        let derived = generated.and_then(|path| self.of_item(path));
        derived.or_else(|| Some(Owner::of_call(&short, location)))
    }
}
