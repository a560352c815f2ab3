//! Finds the code of a dependency that its features turn on.

use super::cfg::Options;
use super::syntax::{self, last_name};
use foldhash::{HashMap, HashSet};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::BTreeSet;
use std::path::Path;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{Attribute, ImplItem, Item, Meta, Token, UseTree, Visibility};

/// Limits the nesting of module files. A cycle of `#[path]` attributes does not compile, but may
/// hide behind a feature that was not built.
const MAX_DEPTH: usize = 32;

/// The items of a library, each with the conditions under which it is compiled.
pub(crate) struct Gates {
    pieces: Vec<Piece>,
    /// The conditions that a macro such as tokio's `cfg_fs!` puts on the items given to it.
    macros: HashMap<String, Vec<Attribute>>,
    target: String,
}

#[derive(Clone, Default)]
struct Scope {
    conditions: Vec<Attribute>,
    /// The path of the module that a piece is in, or that it is.
    modules: Vec<String>,
}

struct Piece {
    scope: Scope,
    tokens: u64,
    /// The names by which a user of the library can reach it.
    names: Vec<Name>,
    /// The features that choose between its statements, fields or values.
    switches: Vec<String>,
}

#[derive(Clone, PartialEq)]
enum Name {
    /// The name of a public item, or of a re-export.
    Item(String),
    /// An impl of a trait, which code can use without naming it, with the words of its header.
    Impl(Vec<String>),
    /// A `compile_error!`.
    Error,
    /// A method that an impl adds to the type of this name.
    Member {
        of_type: String,
        name: String,
    },
    /// A type or a trait that it defines.
    Defines(String),
    Module(String),
    /// An exported macro, which is in the root wherever it is written.
    Macro(String),
    /// A glob re-export of this module or crate.
    Glob(String),
}

/// What a library loses with some of its features.
pub(crate) struct Loss {
    /// The part of its tokens, from 0 to 1.
    pub(crate) share: f64,
    /// The public names that are removed, or `None` if they cannot be determined.
    pub(crate) names: Option<HashSet<String>>,
    /// The removed items, each as its module's name and its own. An item in the root has no module.
    pub(crate) items: Vec<Vec<String>>,
    /// Whether a trait impl is removed although its type and its trait remain.
    pub(crate) has_impls: bool,
    /// Whether an item that stays depends on a lost feature, or other code takes a lost item's place.
    pub(crate) alters_code: bool,
}

impl Gates {
    /// Reads the library at `root`. `target` is the output of `rustc --print=cfg`.
    pub(crate) fn read(root: &Path, target: &str) -> Self {
        let mut gates =
            Self { pieces: Vec::new(), macros: HashMap::default(), target: target.to_owned() };
        gates.add_file(root, root.parent().unwrap_or(root), &Scope::default(), 0);
        gates
    }

    pub(crate) fn loss(&self, before: &BTreeSet<String>, after: &BTreeSet<String>) -> Loss {
        let is_lost = |feature: &String| before.contains(feature) && !after.contains(feature);
        let [before, after] = [before, after].map(|it| Options::with_features(&self.target, it));
        let compiled = self.pieces.iter().filter(|it| before.apply(&it.scope.conditions).is_some());
        let (kept, lost): (Vec<_>, Vec<_>) =
            compiled.partition(|it| after.apply(&it.scope.conditions).is_some());
        let [kept_tokens, lost_tokens] =
            [&kept, &lost].map(|it| it.iter().map(|it| it.tokens).sum::<u64>());
        let all = || lost.iter().flat_map(|it| &it.names);
        let globs = Vec::from_iter(
            all().filter_map(|it| if let Name::Glob(name) = it { Some(name) } else { None }),
        );
        let defined = |pieces: &[&Piece]| {
            let names = pieces.iter().flat_map(|it| &it.names);
            HashSet::from_iter(names.filter_map(|it| {
                if let Name::Defines(name) = it { Some(name.clone()) } else { None }
            }))
        };
        let inner = &defined(&lost) - &defined(&kept);
        let only_kept = &defined(&kept) - &defined(&lost);
        let stays = |header: &[String]| !header.iter().any(|word| inner.contains(word));
        let kept_modules = HashSet::from_iter(kept.iter().map(|it| &it.scope.modules[..]));
        let (mut items, mut others) = (Vec::new(), HashSet::default());
        for Piece { scope: Scope { modules, .. }, names: own, .. } in &lost {
            // An item in a removed module or type can be reached only through that name, so it
            // needs no entry of its own.
            let is_reached = |path: &[String]| {
                path.is_empty()
                    || kept_modules.contains(path)
                    || path.iter().any(|it| globs.contains(&it))
            };
            for name in own {
                let in_module = |module: Option<&String>, name| {
                    Vec::from_iter(module.into_iter().chain([name]).cloned())
                };
                let outer = modules.split_last().map_or(&[][..], |it| it.1);
                items.extend(match name {
                    Name::Item(name) if is_reached(modules) => {
                        Some(in_module(modules.last(), name))
                    }
                    Name::Module(name) if is_reached(outer) => Some(in_module(outer.last(), name)),
                    Name::Macro(name) => Some(in_module(None, name)),
                    _ => None,
                });
                others.extend(match name {
                    Name::Member { of_type, name } if !inner.contains(of_type) => {
                        Some(name.clone())
                    }
                    Name::Impl(header) if stays(header) => header.first().cloned(),
                    _ => None,
                });
            }
        }
        let gained = Vec::from_iter(self.pieces.iter().filter(|it| {
            after.apply(&it.scope.conditions).is_some()
                && before.apply(&it.scope.conditions).is_none()
        }));
        let is_known = globs.iter().all(|&it| inner.contains(it))
            && !gained.iter().any(|it| it.names.contains(&Name::Error));
        let impls = Vec::from_iter(all().filter_map(|it| match it {
            Name::Impl(header) if stays(header) => Some(header),
            _ => None,
        }));
        Loss {
            share: lost_tokens as f64 / (kept_tokens + lost_tokens).max(1) as f64,
            names: is_known
                .then(|| items.iter().filter_map(|it| it.last().cloned()).chain(others).collect()),
            items,
            has_impls: !impls.is_empty(),
            alters_code: !gained.is_empty()
                || kept.iter().flat_map(|it| &it.switches).any(is_lost)
                || impls.iter().any(|header| {
                    header.first().is_some_and(|it| it == "Drop")
                        && header.iter().any(|it| only_kept.contains(it))
                }),
        }
    }

    /// Adds the items of a file, whose modules are in the directory `modules_in`.
    fn add_file(&mut self, path: &Path, modules_in: &Path, outer: &Scope, depth: usize) {
        let text = std::fs::read_to_string(path).ok().filter(|_| depth < MAX_DEPTH);
        if let Some(file) = text.and_then(|text| syn::parse_file(&text).ok()) {
            self.add_items(&file.items, path, modules_in, &outer.under(&file.attrs), depth);
        }
    }

    fn add_items(
        &mut self,
        items: &[Item],
        file: &Path,
        modules_in: &Path,
        outer: &Scope,
        depth: usize,
    ) {
        for item in items {
            let mut scope = outer.under(syntax::attributes_of(item));
            let mut code = TokenStream::new();
            match item {
                Item::Mod(module) => {
                    let name = syntax::name(&module.ident);
                    scope.modules.push(name.clone());
                    let (directory, beside) =
                        (modules_in.join(&name), modules_in.join(name + ".rs"));
                    match (&module.content, given_path(&module.attrs)) {
                        (Some((_, items)), _) => {
                            self.add_items(items, file, &directory, &scope, depth)
                        }
                        (None, Some(path)) => {
                            let path = file.with_file_name(path);
                            self.add_file(&path, path.parent().unwrap_or(&path), &scope, depth + 1);
                        }
                        (None, None) => {
                            let path =
                                if beside.exists() { beside } else { directory.join("mod.rs") };
                            self.add_file(&path, &directory, &scope, depth + 1);
                        }
                    }
                }
                Item::Impl(block) => {
                    let header = syntax::header(block, syntax::Modules::Dropped);
                    let self_type = &block.self_ty;
                    let of_type = header
                        .self_type
                        .to_string()
                        .split('<')
                        .next()
                        .unwrap_or_default()
                        .to_owned();
                    if let Some((_, path, _)) = &block.trait_ {
                        let text =
                            format!("{} {}", last_name(path), quote::quote!(#path #self_type));
                        let words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
                        let names = vec![Name::Impl(words.map(String::from).collect())];
                        self.pieces.push(Piece::new(scope, block.to_token_stream(), 1, names));
                        continue;
                    }
                    for member in &block.items {
                        let ImplItem::Fn(method) = member else { continue };
                        let name = is_public(&method.vis).then(|| syntax::name(&method.sig.ident));
                        let names = Vec::from_iter(
                            name.map(|name| Name::Member { of_type: of_type.clone(), name }),
                        );
                        let scope = scope.under(&method.attrs);
                        self.pieces.push(Piece::new(scope, method.to_token_stream(), 0, names));
                    }
                }
                Item::Macro(call) if call.ident.is_some() => {
                    let name = call.ident.iter().map(syntax::name).collect();
                    self.macros.insert(name, first_condition(call.mac.tokens.clone()));
                }
                Item::Macro(call) => match call.mac.parse_body::<syn::File>() {
                    Ok(inner) => {
                        let added = self
                            .macros
                            .get(&last_name(&call.mac.path))
                            .cloned()
                            .unwrap_or_default();
                        self.add_items(&inner.items, file, modules_in, &scope.under(&added), depth);
                    }
                    Err(_) => code = item.to_token_stream(),
                },
                _ => code = item.to_token_stream(),
            }
            for condition in syntax::attributes_of(item).iter().filter_map(condition_of_derive) {
                let names = vec![Name::Impl(Vec::new())];
                self.pieces.push(Piece::new(
                    scope.under(&[condition]),
                    TokenStream::new(),
                    0,
                    names,
                ));
            }
            let depth = usize::from(matches!(item, Item::Trait(_)));
            self.pieces.push(Piece::new(scope, code, depth, names_of(item)));
        }
    }
}

impl Piece {
    /// Creates the piece for `code`, in which the attributes down to `item_depth` levels of
    /// brackets belong to whole items.
    fn new(scope: Scope, code: TokenStream, item_depth: usize, names: Vec<Name>) -> Self {
        let mut switches = Vec::new();
        add_switches(code.clone(), item_depth + 1, &mut switches);
        Self { scope, tokens: count(code), names, switches }
    }
}

/// Adds each `feature = "NAME"`, except in the attributes of the first `levels` levels.
fn add_switches(code: TokenStream, levels: usize, switches: &mut Vec<String>) {
    let tokens = Vec::from_iter(code);
    for (position, token) in tokens.iter().enumerate() {
        match (&tokens[..position], token) {
            ([.., TokenTree::Punct(mark)], TokenTree::Group(_))
                if levels > 0 && mark.as_char() == '#' => {}
            (_, TokenTree::Group(group)) => {
                add_switches(group.stream(), levels.saturating_sub(1), switches)
            }
            ([.., TokenTree::Ident(key), TokenTree::Punct(_)], TokenTree::Literal(name))
                if key == "feature" =>
            {
                switches.push(name.to_string().trim_matches('"').to_owned());
            }
            _ => {}
        }
    }
}

impl Scope {
    fn under(&self, attributes: &[Attribute]) -> Self {
        let mut scope = self.clone();
        scope.conditions.extend(attributes.iter().filter(|it| it.path().is_ident("cfg")).cloned());
        scope
    }
}

/// Returns `#[cfg(CONDITION)]` for `#[cfg_attr(CONDITION, derive(…))]`.
fn condition_of_derive(attribute: &Attribute) -> Option<Attribute> {
    let parts = attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()?;
    let condition = parts.first().filter(|_| attribute.path().is_ident("cfg_attr"))?;
    parts
        .iter()
        .any(|it| it.path().is_ident("derive"))
        .then(|| syn::parse_quote!(#[cfg(#condition)]))
}

fn given_path(attributes: &[Attribute]) -> Option<String> {
    let pair =
        attributes.iter().find(|it| it.path().is_ident("path"))?.meta.require_name_value().ok()?;
    syn::parse2::<syn::LitStr>(pair.value.to_token_stream()).ok().map(|it| it.value())
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

/// Counts tokens, leaving out attributes, which are mostly documentation.
fn count(tokens: TokenStream) -> u64 {
    let (mut sum, mut is_attribute) = (0, false);
    for token in tokens {
        sum += match &token {
            TokenTree::Group(group) if !is_attribute => 1 + count(group.stream()),
            _ => u64::from(!is_attribute),
        };
        is_attribute = matches!(&token, TokenTree::Punct(mark) if mark.as_char() == '#');
    }
    sum
}

/// Returns the first `#[cfg]` in a macro's rules.
fn first_condition(rules: TokenStream) -> Vec<Attribute> {
    let in_group = |token| {
        let TokenTree::Group(group) = token else { return None };
        let as_attribute = || Attribute::parse_outer.parse_str(&format!("#{group}")).ok();
        let found = (group.delimiter() == Delimiter::Bracket).then(as_attribute).flatten();
        let found = found.map_or_else(
            || first_condition(group.stream()),
            |it| Scope::default().under(&it).conditions,
        );
        Some(found).filter(|it| !it.is_empty())
    };
    rules.into_iter().find_map(in_group).unwrap_or_default()
}

fn names_of(item: &Item) -> Vec<Name> {
    let (visibility, ident) = match item {
        Item::Const(it) => (&it.vis, &it.ident),
        Item::Enum(it) => (&it.vis, &it.ident),
        Item::ExternCrate(it) => (&it.vis, it.rename.as_ref().map_or(&it.ident, |(_, name)| name)),
        Item::Fn(it) => (&it.vis, &it.sig.ident),
        Item::Mod(it) => (&it.vis, &it.ident),
        Item::Static(it) => (&it.vis, &it.ident),
        Item::Struct(it) => (&it.vis, &it.ident),
        Item::Trait(it) => (&it.vis, &it.ident),
        Item::Type(it) => (&it.vis, &it.ident),
        Item::Macro(it) if it.attrs.iter().any(|it| it.path().is_ident("macro_export")) => {
            return it.ident.iter().map(|it| Name::Macro(syntax::name(it))).collect();
        }
        Item::Macro(it) if last_name(&it.mac.path) == "compile_error" => return vec![Name::Error],
        Item::Use(it) if is_public(&it.vis) => return exported(&it.tree, ""),
        _ => return Vec::new(),
    };
    let name = syntax::name(ident);
    let kind = if matches!(item, Item::Mod(_)) { Name::Module } else { Name::Item };
    let public = is_public(visibility).then(|| kind(name.clone()));
    public.into_iter().chain([Name::Defines(name)]).collect()
}

fn exported(tree: &UseTree, parent: &str) -> Vec<Name> {
    match tree {
        UseTree::Path(it) => exported(&it.tree, &syntax::name(&it.ident)),
        UseTree::Name(it) if it.ident == "self" => vec![Name::Item(parent.to_owned())],
        UseTree::Name(it) => vec![Name::Item(syntax::name(&it.ident))],
        UseTree::Rename(it) => vec![Name::Item(syntax::name(&it.rename))],
        UseTree::Glob(_) => vec![Name::Glob(parent.to_owned())],
        UseTree::Group(it) => it.items.iter().flat_map(|tree| exported(tree, parent)).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns what `source` loses without the feature `a`, for which `@` stands.
    fn loss(source: &str) -> Loss {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().join("lib.rs");
        std::fs::write(&root, source.replace('@', "feature = \"a\"")).unwrap();
        Gates::read(&root, "").loss(&BTreeSet::from(["a".to_owned()]), &BTreeSet::new())
    }

    #[test]
    fn only_the_outermost_lost_names_count() {
        let source = "
            #[cfg(@)] pub mod fs { pub fn read() {} #[macro_export] macro_rules! open { () => {} } }
            #[cfg(@)] mod inner { pub fn write() {} }
            #[cfg(@)] pub use inner::*;
            pub mod io { pub struct Pipe; impl Pipe { #[cfg(@)] pub fn flush() {} } }";
        let names = BTreeSet::from_iter(loss(source).names.unwrap());
        assert_eq!(Vec::from_iter(names), ["flush", "fs", "open", "write"]);
    }

    #[test]
    fn an_impl_counts_if_its_type_and_its_trait_stay() {
        assert!(loss("pub struct S; #[cfg(@)] mod m { impl Copy for super::S {} }").has_impls);
        assert!(loss("#[cfg_attr(@, derive(Debug))] pub struct S;").has_impls);
        assert!(
            !loss("pub struct S; #[cfg(@)] mod m { struct T; impl From<T> for S {} }").has_impls
        );
    }

    #[test]
    fn code_that_stays_may_work_differently() {
        for source in [
            "pub fn f() -> bool { cfg!(@) }",
            "impl T for S { fn f() { #[cfg(@)] g(); } }",
            "#[cfg(@)] type Map = A; #[cfg(not(@))] type Map = B;",
            "pub struct S; #[cfg(@)] impl Drop for S {}",
            "cfg_if! { if #[cfg(@)] { mod a; } else { mod b; } }",
        ] {
            assert!(loss(source).alters_code, "{source}");
        }
        let whole_items = "#[cfg(@)] pub fn f() {} trait T { #[cfg(@)] fn f() {} } #[cfg_attr(@, inline)] fn g() {}";
        assert!(!loss(whole_items).alters_code);
    }

    #[test]
    fn a_library_may_refuse_to_compile() {
        assert!(loss("#[cfg(not(@))] compile_error!(\"no\");").names.is_none());
    }
}
