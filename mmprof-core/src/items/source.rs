//! Reads a crate's source into a tree of the items that were written.

use super::bodies::items_in;
use super::cfg::Options;
use super::evidence::Evidence;
use super::survey::{Site, Survey};
use super::syntax;
use super::syntax::{Modules, attributes_of, last_name};
use crate::notice::{Notice, Notify};
use crate::recording::ShapeKind;
use analyzeme::unstable::{ImplName, SourceLocation};
use foldhash::HashMap;
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use syn::punctuated::Punctuated;
use syn::{Block, Expr, Ident, ImplItem, Item, Lit, Macro, Meta, Token, TraitItem};

/// Limits the nesting of files. A cycle does not compile, but an edit since the build may have made
/// one.
const MAX_FILE_DEPTH: usize = 32;

/// The attributes that are not macros.
const BUILT_IN: &str = "allow automatically_derived cold deny deprecated doc expect export_name forbid \
    ignore inline link link_section macro_export macro_use must_use no_implicit_prelude no_mangle \
    non_exhaustive path proc_macro proc_macro_attribute proc_macro_derive repr should_panic \
    target_feature track_caller unsafe used warn";
/// Tools whose attributes generate nothing, but make rustc defer the item as it does for a macro.
const TOOLS: [&str; 4] = ["clippy", "diagnostic", "rust_analyzer", "rustfmt"];

pub(super) struct Entry {
    pub(super) kind: EntryKind,
    pub(super) location: Option<SourceLocation>,
    pub(super) members: Vec<Entry>,
    /// Whether it passes through a macro, which may change it and makes rustc number it later.
    pub(super) is_late: bool,
}

pub(super) enum EntryKind {
    Module(String),
    Trait(String),
    /// A function, type or constant.
    Item(String),
    MacroRules(String),
    /// A `const _`.
    Wrapper,
    Impl(ImplName),
    /// A derive. Its entry follows that of its type.
    Derive {
        macro_name: String,
        type_name: String,
    },
    /// Any other macro. An attribute follows its item.
    Call(String),
}

/// Reads the crate as a module, skipping files that cannot be read or parsed. The items of
/// the workspace are added to `survey`.
pub(super) fn read(
    evidence: &Evidence,
    options: &Options,
    survey: &RefCell<Survey>,
    notify: Notify<'_>,
) -> Entry {
    let file = evidence.source.clone().unwrap_or_default();
    let reader = Reader {
        evidence,
        options,
        survey,
        notify,
        file: File::default(),
        paths_from: PathBuf::new(),
        modules_in: PathBuf::new(),
        depth: 0,
    };
    let reader = reader.in_file(&file);
    let (location, members) = (reader.file.shown.clone(), reader.whole_file().unwrap_or_default());
    Entry {
        kind: EntryKind::Module(evidence.crate_name.clone()),
        location,
        members,
        is_late: false,
    }
}

#[derive(Clone, Default)]
struct File {
    path: PathBuf,
    shown: Option<SourceLocation>,
    /// Whether a build script wrote it. It is then shown as the line that includes it.
    is_generated: bool,
}

#[derive(Clone)]
struct Reader<'a> {
    evidence: &'a Evidence,
    options: &'a Options,
    survey: &'a RefCell<Survey>,
    notify: Notify<'a>,
    file: File,
    /// The directory that a `#[path]` is relative to.
    paths_from: PathBuf,
    /// Where the files of other modules are.
    modules_in: PathBuf,
    depth: usize,
}

impl Reader<'_> {
    fn in_file(&self, path: &Path) -> Self {
        let file = File {
            path: path.to_owned(),
            shown: self.evidence.shown(path).map(SourceLocation::whole_file),
            is_generated: false,
        };
        let directory = path.parent().unwrap_or(Path::new("")).to_owned();
        Self {
            file,
            paths_from: directory.clone(),
            modules_in: directory,
            depth: self.depth + 1,
            ..*self
        }
    }

    /// Reads the items of the current file. Returns `None` if an inner `cfg` removes the file.
    fn whole_file(&self) -> Option<Vec<Entry>> {
        let text = std::fs::read_to_string(self.evidence.directory.join(&self.file.path)).ok();
        match text.filter(|_| self.depth < MAX_FILE_DEPTH).map(|text| syn::parse_file(&text)) {
            Some(Ok(file)) => self.options.apply(&file.attrs).map(|_| self.items(&file.items)),
            Some(Err(error)) if self.file.shown.is_some() && !self.file.is_generated => {
                let (file, line) = (self.file.path.clone(), error.span().start().line);
                (self.notify)(Notice::UnparsedSource { file, line, cause: error.into() });
                Some(Vec::new())
            }
            _ => Some(Vec::new()),
        }
    }

    fn entry(&self, kind: EntryKind, span: proc_macro2::Span, members: Vec<Entry>) -> Entry {
        let with_line = |file: &SourceLocation| match self.file.is_generated {
            true => file.clone(),
            false => SourceLocation { line: u32::try_from(span.start().line).ok(), ..file.clone() },
        };
        Entry { kind, location: self.file.shown.as_ref().map(with_line), members, is_late: false }
    }

    fn named(&self, kind: fn(String) -> EntryKind, ident: &Ident, members: Vec<Entry>) -> Entry {
        self.entry(kind(syntax::name(ident)), ident.span(), members)
    }

    fn call(&self, path: &syn::Path, spell: fn(String) -> String) -> Option<Entry> {
        let kind = EntryKind::Call(spell(last_name(path)));
        Some(self.entry(kind, path.segments.first()?.ident.span(), Vec::new()))
    }

    fn items<'i>(&self, items: impl IntoIterator<Item = &'i Item> + Clone) -> Vec<Entry> {
        let short_name = |item: &Item| match item {
            Item::Impl(it) if it.trait_.is_some() && self.options.apply(&it.attrs).is_some() => {
                Some(syntax::header(it, Modules::Dropped).to_string())
            }
            _ => None,
        };
        let names = Vec::from_iter(items.clone().into_iter().map(short_name));
        let mut uses = HashMap::<_, usize>::default();
        for name in names.iter().flatten() {
            *uses.entry(name).or_default() += 1;
        }
        let entries = items.into_iter().zip(&names).filter_map(|(item, name)| {
            let is_shared = name.as_ref().is_some_and(|name| uses[name] > 1);
            self.item(item, if is_shared { Modules::Kept } else { Modules::Dropped })
        });
        entries.flatten().collect()
    }

    fn body(&self, block: &Block) -> Vec<Entry> {
        self.items(items_in(block))
    }

    /// Returns the entry for `item`, followed by those for the macros on it.
    fn item(&self, item: &Item, modules: Modules) -> Option<Vec<Entry>> {
        let plain = |ident| self.named(EntryKind::Item, ident, Vec::new());
        let attributes = self.options.apply(attributes_of(item))?;
        self.add_to_survey(item);
        let mut entry = match item {
            Item::Const(it) if it.ident == "_" => {
                let members = if let Expr::Block(body) = &*it.expr {
                    self.body(&body.block)
                } else {
                    Vec::new()
                };
                self.entry(EntryKind::Wrapper, it.ident.span(), members)
            }
            Item::Const(it) => plain(&it.ident),
            Item::Enum(it) => plain(&it.ident),
            Item::Static(it) => plain(&it.ident),
            Item::Struct(it) => plain(&it.ident),
            Item::Type(it) => plain(&it.ident),
            Item::Union(it) => plain(&it.ident),
            Item::Fn(it) => self.named(EntryKind::Item, &it.sig.ident, self.body(&it.block)),
            Item::Mod(it) => self.module(it, &attributes)?,
            Item::Trait(it) => {
                let members = it.items.iter().filter_map(|member| self.in_trait(member));
                self.named(EntryKind::Trait, &it.ident, members.collect())
            }
            Item::Impl(it) => {
                let members = it.items.iter().filter_map(|member| self.in_impl(member));
                self.entry(
                    EntryKind::Impl(syntax::header(it, modules)),
                    it.impl_token.span,
                    members.collect(),
                )
            }
            Item::Macro(it) => match &it.ident {
                Some(ident) => self.named(EntryKind::MacroRules, ident, Vec::new()),
                None => return self.expansion(&it.mac),
            },
            _ => return None,
        };
        let macros = self.macros_on(&mut entry, &attributes);
        Some([entry].into_iter().chain(macros).collect())
    }

    fn site(&self, span: proc_macro2::Span) -> Option<Site> {
        let location = self.entry(EntryKind::Wrapper, span, Vec::new()).location?.into();
        Some(Site { location, is_generated: self.file.is_generated })
    }

    /// Adds `item` to the survey, unless it is outside the workspace and so has no location.
    fn add_to_survey(&self, item: &Item) -> Option<()> {
        let mut survey = self.survey.borrow_mut();
        let site = |name: &Ident| self.site(name.span());
        match item {
            Item::Const(it) => {
                survey.add_value(&it.ident, ShapeKind::Const, &it.ty, &it.expr, site(&it.ident)?)
            }
            Item::Static(it) => {
                survey.add_value(&it.ident, ShapeKind::Static, &it.ty, &it.expr, site(&it.ident)?)
            }
            Item::Fn(it) => {
                survey.add_function(&it.attrs, &it.sig, &it.block, site(&it.sig.ident)?, false)
            }
            Item::Use(it) => survey.add_import(it, &self.site(it.use_token.span)?),
            Item::Macro(it) => survey.add_macro(it.ident.as_ref()?, &it.mac),
            Item::Impl(block) => {
                let is_async_trait =
                    block.attrs.iter().any(|it| last_name(it.path()) == "async_trait");
                for member in &block.items {
                    match member {
                        ImplItem::Fn(it) if self.options.apply(&it.attrs).is_some() => survey
                            .add_function(
                                &it.attrs,
                                &it.sig,
                                &it.block,
                                site(&it.sig.ident)?,
                                is_async_trait,
                            ),
                        ImplItem::Const(it) => survey.add_value(
                            &it.ident,
                            ShapeKind::Const,
                            &it.ty,
                            &it.expr,
                            site(&it.ident)?,
                        ),
                        _ => {}
                    }
                }
            }
            _ => {}
        }
        Some(())
    }

    fn macros_on(&self, entry: &mut Entry, attributes: &[Meta]) -> Vec<Entry> {
        let (mut macros, mut first_derive) = (Vec::new(), None);
        for attribute in attributes {
            let path = attribute.path();
            if let (Meta::List(list), EntryKind::Item(type_name)) = (attribute, &entry.kind)
                && last_name(path) == "derive"
            {
                let paths =
                    list.parse_args_with(Punctuated::<syn::Path, Token![,]>::parse_terminated);
                let derive = |path: &syn::Path| {
                    let kind = EntryKind::Derive {
                        macro_name: last_name(path),
                        type_name: type_name.clone(),
                    };
                    Some(self.entry(kind, path.segments.first()?.ident.span(), Vec::new()))
                };
                // Each attribute's output goes right after the type, so before that of earlier
                // attributes.
                let at = *first_derive.get_or_insert(macros.len());
                macros.splice(at..at, paths.unwrap_or_default().iter().filter_map(derive));
            // After a derive, an attribute is one of its helpers.
            } else if first_derive.is_none() && !BUILT_IN.split(' ').any(|name| path.is_ident(name))
            {
                entry.is_late = true;
                if !path
                    .segments
                    .first()
                    .is_some_and(|it| TOOLS.iter().any(|tool| it.ident == tool))
                {
                    macros.extend(self.call(path, |name| format!("#[{name}]")));
                }
            }
        }
        macros
    }

    fn in_impl(&self, member: &ImplItem) -> Option<Entry> {
        let (attributes, entry) = match member {
            ImplItem::Fn(it) => {
                (&it.attrs, self.named(EntryKind::Item, &it.sig.ident, self.body(&it.block)))
            }
            ImplItem::Const(it) => (&it.attrs, self.named(EntryKind::Item, &it.ident, Vec::new())),
            ImplItem::Type(it) => (&it.attrs, self.named(EntryKind::Item, &it.ident, Vec::new())),
            ImplItem::Macro(it) => (&it.attrs, self.call(&it.mac.path, |name| name + "!")?),
            _ => return None,
        };
        self.options.apply(attributes).map(|_| entry)
    }

    fn in_trait(&self, member: &TraitItem) -> Option<Entry> {
        let (attributes, ident, body) = match member {
            TraitItem::Fn(it) => (&it.attrs, &it.sig.ident, it.default.as_ref()),
            TraitItem::Const(it) => (&it.attrs, &it.ident, None),
            TraitItem::Type(it) => (&it.attrs, &it.ident, None),
            _ => return None,
        };
        self.options.apply(attributes)?;
        Some(self.named(
            EntryKind::Item,
            ident,
            body.map(|body| self.body(body)).unwrap_or_default(),
        ))
    }

    fn module(&self, module: &syn::ItemMod, attributes: &[Meta]) -> Option<Entry> {
        let name = syntax::name(&module.ident);
        let given = attributes.iter().find_map(|attribute| match attribute {
            Meta::NameValue(pair) if pair.path.is_ident("path") => self.text_of(&pair.value),
            _ => None,
        });
        let given = given.map(|path| self.paths_from.join(path));
        let directory = self.modules_in.join(&name);
        if let Some((_, items)) = &module.content {
            let directory = given.unwrap_or(directory);
            let inner =
                Self { paths_from: directory.clone(), modules_in: directory, ..self.clone() };
            return Some(self.named(EntryKind::Module, &module.ident, inner.items(items)));
        }
        let beside = self.modules_in.join(format!("{name}.rs"));
        let inner = match given {
            Some(file) => self.in_file(&file),
            None if self.evidence.directory.join(&beside).exists() => {
                Self { modules_in: directory, ..self.in_file(&beside) }
            }
            None => self.in_file(&directory.join("mod.rs")),
        };
        let members = inner.whole_file()?;
        Some(Entry {
            kind: EntryKind::Module(name),
            location: inner.file.shown,
            members,
            is_late: false,
        })
    }

    /// Returns the items that a macro call may pass through, as `include!` and `cfg_if!` do,
    /// followed by the call itself.
    fn expansion(&self, call: &Macro) -> Option<Vec<Entry>> {
        let entry = self.call(&call.path, |name| name + "!")?;
        let included = call.parse_body().ok().filter(|_| call.path.is_ident("include"));
        let mut entries = match included.and_then(|argument| self.text_of(&argument)) {
            Some(file) => {
                let mut inner = self.in_file(&self.file.path.with_file_name("").join(&file));
                if Path::new(&file).is_absolute() {
                    (inner.file.shown, inner.file.is_generated) = (entry.location.clone(), true);
                }
                inner.whole_file().unwrap_or_default()
            }
            None => {
                call.parse_body().map(|it: syn::File| self.items(&it.items)).unwrap_or_default()
            }
        };
        for entry in &mut entries {
            entry.is_late = true;
        }
        entries.push(entry);
        Some(entries)
    }

    /// Evaluates a string literal, `env!` or `concat!`.
    fn text_of(&self, written: &Expr) -> Option<String> {
        let call = match written {
            Expr::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => return Some(text.value()),
            Expr::Macro(it) => &it.mac,
            _ => return None,
        };
        let arguments =
            call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).ok()?;
        match &*last_name(&call.path) {
            "concat" => arguments.iter().map(|part| self.text_of(part)).collect(),
            "env" => {
                let name = self.text_of(arguments.first()?)?;
                let variable = self.evidence.variables.iter().find(|it| it.name == *name)?;
                variable.value.to_str().map(String::from)
            }
            _ => None,
        }
    }
}
