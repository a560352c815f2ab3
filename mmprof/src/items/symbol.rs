//! From a v0 symbol to the item path that rustc's queries use for the same function.

use ast_demangle::rust_v0::{ImplPath, Path, Symbol, Type};
use std::fmt;

/// What an impl is for, without arguments.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Header {
    pub(super) self_type: String,
    pub(super) of_trait: Option<String>,
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.of_trait {
            Some(of_trait) => write!(f, "<{} as {of_trait}>", self.self_type),
            None => f.write_str(&self.self_type),
        }
    }
}

/// `found` is told of each impl on the way, with its path.
pub(super) fn item_path(symbol: &str, found: &mut impl FnMut(&str, Header)) -> Option<String> {
    let (symbol, _) = Symbol::parse_from_str(symbol).ok().filter(|_| symbol.starts_with("_R"))?;
    Some(spell(&symbol.path, found))
}

fn spell(path: &Path<'_>, found: &mut impl FnMut(&str, Header)) -> String {
    let mut spell_impl = |at: &ImplPath<'_>, self_type: &Type<'_>, of_trait: Option<&Path<'_>>| {
        let path = format!("{}::{{impl#{}}}", spell(&at.path, found), at.disambiguator);
        found(&path, Header { self_type: head(self_type), of_trait: of_trait.map(last_name) });
        path
    };
    match path {
        Path::CrateRoot(root) => root.name.to_string(),
        Path::InherentImpl { impl_path, type_ } => spell_impl(impl_path, type_, None),
        Path::TraitImpl { impl_path, type_, trait_ } => spell_impl(impl_path, type_, Some(trait_)),
        Path::TraitDefinition { trait_: path, .. } | Path::Generic { path, .. } => {
            spell(path, found)
        }
        Path::Nested { namespace, path, identifier } => {
            let parent = spell(path, found);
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

fn head(of: &Type<'_>) -> String {
    match of {
        Type::Basic(basic) => basic.to_string(),
        Type::Named(path) => last_name(path),
        Type::Array(..) | Type::Slice(_) => "[_]".to_owned(),
        Type::Tuple(_) => "(..)".to_owned(),
        Type::Ref { type_, .. } => format!("&{}", head(type_)),
        Type::RefMut { type_, .. } => format!("&mut {}", head(type_)),
        Type::PtrConst(_) => "*const T".to_owned(),
        Type::PtrMut(_) => "*mut T".to_owned(),
        Type::Fn(_) => "fn".to_owned(),
        Type::DynTrait { dyn_bounds, .. } => {
            let first = dyn_bounds.dyn_traits.first().map(|bound| last_name(&bound.path));
            format!("dyn {}", first.unwrap_or_default())
        }
    }
}

#[test]
fn a_symbol_gives_its_impls_number_and_header() {
    let mut impls = Vec::new();
    let symbol = "_RNvXs2_NtCsgEmfK2I1SDS_4core7convertNtNtCslNYArtu3iFV_5alloc6string6StringINtB5_4FromBy_E4fromCscAEuU5ehQ2G_3app";
    let path = item_path(symbol, &mut |path, header| impls.push(format!("{path} {header}")));
    assert_eq!(path.unwrap(), "core::convert::{impl#4}::from");
    assert_eq!(impls, ["core::convert::{impl#4} <String as From>"]);
    assert_eq!(item_path("Read", &mut |_, _| {}), None);
}
