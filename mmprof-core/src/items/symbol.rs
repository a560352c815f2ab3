//! Converts a v0 symbol to the item path that rustc's queries use for the same function.

use analyzeme::unstable::{ImplName, LIBRARY_MARK, TypeName};
use ast_demangle::rust_v0::{ImplPath, Path, Symbol, Type};
use std::collections::BTreeMap;

/// A crate that uses a library of the same name. Symbols distinguish the two by a number.
#[derive(Clone, Copy)]
pub(super) struct OwnLibrary<'a> {
    name: &'a str,
    own_number: u64,
}

impl<'a> OwnLibrary<'a> {
    /// Finds the crate's own number. An instantiation names the crate that made it, which is nearly
    /// always the compiled one. Every program has some, from the code that starts `main`.
    pub(super) fn among(name: &'a str, symbols: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut votes = BTreeMap::<u64, usize>::new();
        for symbol in symbols.filter_map(parse) {
            if let Some(Path::CrateRoot(maker)) = symbol.instantiating_crate.as_deref()
                && maker.name == name
            {
                *votes.entry(maker.disambiguator).or_default() += 1;
            }
        }
        let (own_number, _) = votes.into_iter().max_by_key(|&(_, count)| count)?;
        Some(Self { name, own_number })
    }
}

fn parse(symbol: &str) -> Option<Symbol<'_>> {
    Symbol::parse_from_str(symbol).ok().filter(|_| symbol.starts_with("_R")).map(|(it, _)| it)
}

/// Returns the item path of `symbol`, and calls `found` with the path and name of each impl in it.
pub(super) fn item_path(
    symbol: &str,
    own_library: Option<OwnLibrary<'_>>,
    found: &mut impl FnMut(&str, ImplName),
) -> Option<String> {
    Some(spell(&parse(symbol)?.path, own_library, found))
}

fn spell(
    path: &Path<'_>,
    own_library: Option<OwnLibrary<'_>>,
    found: &mut impl FnMut(&str, ImplName),
) -> String {
    let mut spell_impl = |at: &ImplPath<'_>, self_type: &Type<'_>, of_trait: Option<&Path<'_>>| {
        let path =
            format!("{}::{{impl#{}}}", spell(&at.path, own_library, found), at.disambiguator);
        found(&path, ImplName { self_type: head(self_type), of_trait: of_trait.map(last_name) });
        path
    };
    match path {
        Path::CrateRoot(root) => {
            let is_library = own_library
                .is_some_and(|it| it.name == root.name && it.own_number != root.disambiguator);
            format!("{}{}", root.name, if is_library { LIBRARY_MARK } else { "" })
        }
        Path::InherentImpl { impl_path, type_ } => spell_impl(impl_path, type_, None),
        Path::TraitImpl { impl_path, type_, trait_ } => spell_impl(impl_path, type_, Some(trait_)),
        Path::TraitDefinition { trait_: path, .. } | Path::Generic { path, .. } => {
            spell(path, own_library, found)
        }
        Path::Nested { namespace, path, identifier } => {
            let parent = spell(path, own_library, found);
            match (namespace, &*identifier.name, identifier.disambiguator) {
                (b'C', _, number) => format!("{parent}::{{closure#{number}}}"),
                (b'S', ..) => format!("{parent}::{{shim#0}}"),
                (_, "", number) => format!("{parent}::{{constant#{number}}}"),
                (_, name, 0) => format!("{parent}::{name}"),
                (_, name, number) => format!("{parent}::{name}#{number}"),
            }
        }
    }
}

fn last_name(path: &Path<'_>) -> String {
    match path {
        Path::Generic { path, .. } => last_name(path),
        Path::Nested { identifier, .. } if !identifier.name.is_empty() => {
            identifier.name.to_string()
        }
        _ => "T".to_owned(),
    }
}

fn head(of: &Type<'_>) -> TypeName {
    match of {
        Type::Basic(basic) => TypeName::Named(basic.to_string()),
        Type::Named(path) => TypeName::Named(last_name(path)),
        Type::Array(..) | Type::Slice(_) => TypeName::Sequence(None),
        Type::Tuple(_) => TypeName::Tuple(None),
        Type::Ref { type_, .. } => head(type_).after("&"),
        Type::RefMut { type_, .. } => head(type_).after("&mut "),
        Type::PtrConst(_) => TypeName::Named("T".to_owned()).after("*const "),
        Type::PtrMut(_) => TypeName::Named("T".to_owned()).after("*mut "),
        Type::Fn(_) => TypeName::Function,
        Type::DynTrait { dyn_bounds, .. } => {
            let first = dyn_bounds.dyn_traits.first().map(|bound| last_name(&bound.path));
            TypeName::Named(first.unwrap_or_default()).after("dyn ")
        }
    }
}

#[test]
fn a_symbol_gives_its_impls_number_and_header() {
    let mut impls = Vec::new();
    let symbol = "_RNvXs2_NtCsgEmfK2I1SDS_4core7convertNtNtCslNYArtu3iFV_5alloc6string6StringINtB5_4FromBy_E4fromCscAEuU5ehQ2G_3app";
    let path = item_path(symbol, None, &mut |path, header| impls.push(format!("{path} {header}")));
    assert_eq!(path.unwrap(), "core::convert::{impl#4}::from");
    assert_eq!(impls, ["core::convert::{impl#4} <String as From>"]);
    assert_eq!(item_path("Read", None, &mut |_, _| {}), None);
}
