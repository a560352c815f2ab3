//! Finds the patterns that the report's rules look for in the source of the workspace's crates.

use super::syntax::{self, last_name};
use super::tokens::Counts;
use crate::recording::{Globs, Shape, ShapeKind, Sign, SourceFacts};
use analyzeme::unstable::{labels, last_segment};
use analyzeme::{EventValue, Filter, ProfilingData};
use foldhash::{HashMap, HashSet};
use quote::{ToTokens, quote};
use std::collections::BTreeMap;
use syn::{Attribute, Block, Expr, ReturnType, Signature, Type, UseTree, WherePredicate};

// Below these counts, no rule could find a cost worth reporting.
const MIN_LITERALS: u64 = 1000;
const MIN_EXITS: u64 = 20;
const MIN_AWAITS: u64 = 40;
const MIN_WRAPPINGS: u64 = 6;
const MIN_GLOBS: usize = 20;
const MIN_OUTLIVES: usize = 10;

/// One crate's items, before they are related to those of the other crates.
#[derive(Default)]
pub(crate) struct Survey {
    items: Vec<Item>,
    /// The location of each glob import, by the module that it imports.
    globs: BTreeMap<String, Vec<String>>,
    glob_exports: usize,
    facts: SourceFacts,
    /// The crates that the compiler loaded, and the foreign functions that it looked at. `None` if
    /// the profile does not say.
    pub(crate) loaded: Option<HashSet<String>>,
    pub(crate) called: HashSet<String>,
}

struct Item {
    shape: Shape,
    counts: Counts,
    is_inlined: bool,
    returns_new_type: bool,
    is_large: bool,
}

/// Where an item is, and whether a build script wrote it.
pub(super) struct Site {
    pub(super) location: String,
    pub(super) is_generated: bool,
}

impl Survey {
    fn add(&mut self, name: &syn::Ident, kind: ShapeKind, site: Site, counts: Counts) -> &mut Item {
        let Counts { tokens, literals, bytes, exits, awaits, bindings, has_u8, .. } = counts;
        let signs = [
            (literals >= MIN_LITERALS).then_some(Sign::Literals {
                count: literals,
                are_bytes: has_u8 && bytes >= literals / 100 * 99,
            }),
            (exits >= MIN_EXITS).then_some(Sign::Exits { count: exits }),
            (awaits >= MIN_AWAITS && bindings >= awaits / 2)
                .then_some(Sign::Awaits { count: awaits }),
        ];
        let Site { location, is_generated } = site;
        let signs = signs.into_iter().flatten().collect();
        let shape = Shape { name: syntax::name(name), location, kind, is_generated, tokens, signs };
        self.facts.tokens += tokens;
        let position = self.items.len();
        self.items.push(Item {
            shape,
            counts,
            is_inlined: false,
            returns_new_type: false,
            is_large: literals >= MIN_LITERALS,
        });
        &mut self.items[position]
    }

    /// Adds a function. `is_in_async_trait` says that its impl has `#[async_trait]`.
    pub(super) fn add_function(
        &mut self,
        attributes: &[Attribute],
        signature: &Signature,
        body: &Block,
        site: Site,
        is_in_async_trait: bool,
    ) {
        let output = &signature.output;
        let item = self.add(
            &signature.ident,
            ShapeKind::Function,
            site,
            Counts::of(quote!(#output; #body)),
        );
        let is_always =
            |it: &Attribute| it.parse_args::<syn::Ident>().is_ok_and(|word| word == "always");
        item.is_inlined =
            attributes.iter().any(|it| last_name(it.path()) == "inline" && is_always(it));
        item.returns_new_type = matches!(&signature.output, ReturnType::Type(_, it) if matches!(**it, Type::ImplTrait(_)));
        let mut clauses = signature.generics.where_clause.iter().flat_map(|it| &it.predicates);
        let has_outlives = clauses.any(|it| matches!(it, WherePredicate::Lifetime(_)))
            || signature.generics.lifetimes().any(|it| !it.bounds.is_empty());
        if (has_outlives && item.counts.has_async)
            || (is_in_async_trait && signature.asyncness.is_some())
        {
            item.shape.signs.push(Sign::Outlives);
        }
    }

    pub(super) fn add_value(
        &mut self,
        name: &syn::Ident,
        kind: ShapeKind,
        of_type: &Type,
        value: &Expr,
        site: Site,
    ) {
        let of_type = if let Type::Reference(it) = of_type { &it.elem } else { of_type };
        // A length that is not a literal may be anything.
        let is_short = |len: &Expr| {
            len.to_token_stream()
                .to_string()
                .replace('_', "")
                .parse()
                .is_ok_and(|it: u64| it < MIN_LITERALS)
        };
        let item = self.add(name, kind, site, Counts::of(quote!(#of_type; #value)));
        item.is_large |= matches!(of_type, Type::Array(it) if !is_short(&it.len));
    }

    pub(super) fn add_import(&mut self, import: &syn::ItemUse, site: &Site) {
        let mut pending = vec![(String::new(), &import.tree)];
        while let Some((path, tree)) = pending.pop() {
            match tree {
                UseTree::Path(it) => pending.push((format!("{path}{}::", it.ident), &it.tree)),
                UseTree::Group(it) => {
                    pending.extend(it.items.iter().map(|tree| (path.clone(), tree)))
                }
                UseTree::Glob(_) => {
                    self.glob_exports +=
                        usize::from(!matches!(import.vis, syn::Visibility::Inherited));
                    self.globs.entry(path).or_default().push(site.location.clone());
                }
                _ => {}
            }
        }
    }

    pub(super) fn add_macro(&mut self, name: &syn::Ident, rules: &syn::Macro) {
        if rules.tokens.to_string().contains(&format!("{name} !")) {
            self.facts.recursive_macros.push(format!("{name}!"));
        }
    }

    /// Adds the facts that come from the crate's profile.
    pub(super) fn measure(&mut self, data: &ProfilingData) {
        let keys = |label| {
            data.events(&Filter::new().label(label))
                .filter_map(|it| Some(it.args().first()?.to_string()))
                .collect::<HashSet<_>>()
        };
        self.loaded = Some(keys(labels::LOAD_CRATE)).filter(|it| !it.is_empty());
        self.called =
            keys(labels::SIGNATURE).iter().map(|path| last_segment(path).to_owned()).collect();

        let imports = self.globs.values().map(Vec::len).sum();
        let most_imported =
            self.globs.iter().max_by_key(|(_, it)| it.len()).filter(|_| imports >= MIN_GLOBS);
        self.facts.globs = most_imported.map(|(module, locations)| {
            let filter = labels::FOR_IMPORTS.into_iter().fold(Filter::new(), Filter::label);
            let time = data.rows_by_label(&filter).iter().map(|row| row.self_time).sum();
            Globs {
                imports,
                exports: self.glob_exports,
                module: format!("{module}*"),
                location: locations[0].clone(),
                time,
            }
        });
        if self.items.iter().filter(|it| it.shape.signs.contains(&Sign::Outlives)).count()
            >= MIN_OUTLIVES
        {
            for event in data.events(&Filter::new().label(labels::PROVE_BOUND)) {
                if let EventValue::Interval { start, end } = event.value()
                    && event
                        .args()
                        .iter()
                        .any(|key| key.contains("::Send>") || key.contains("::Sync>"))
                {
                    self.facts.send_time += end.saturating_sub(start);
                }
            }
        }
    }
}

/// Returns each crate's facts. Items are matched by name alone, across all `surveys`.
pub(crate) fn relate(surveys: &[&Survey]) -> Vec<SourceFacts> {
    let having = |is_wanted: fn(&Item) -> bool| -> HashMap<&str, &str> {
        let items = surveys.iter().flat_map(|it| &it.items).filter(|it| is_wanted(it));
        items.map(|it| (&*it.shape.name, &*it.shape.location)).collect()
    };
    let (inlined, wrappers) = (having(|it| it.is_inlined), having(|it| it.returns_new_type));
    let constants = having(|it| it.is_large && it.shape.kind == ShapeKind::Const);
    let shape_of = |Item { shape, counts, .. }: &Item| {
        let most_called = |among: &HashMap<&str, &str>| {
            let calls = counts.calls.iter().filter(|(name, _)| among.contains_key(name.as_str()));
            calls.map(|(name, &count)| (count, name.clone(), among[name.as_str()].to_owned())).max()
        };
        let mut signs = shape.signs.clone();
        signs.extend(
            most_called(&inlined).map(|(_, callee, location)| Sign::Inlines { callee, location }),
        );
        match (most_called(&wrappers), counts.chain.clone()) {
            (Some((count @ MIN_WRAPPINGS.., callee, location)), _) => {
                signs.push(Sign::Wrapping { callee, count, location: Some(location) })
            }
            (_, (count, callee)) if count >= 2 * MIN_WRAPPINGS => {
                signs.push(Sign::Wrapping { callee, count, location: None })
            }
            _ => {}
        }
        let used =
            counts.constants.iter().filter(|name| constants.contains_key(name.as_str())).min();
        signs.extend(used.map(|name| Sign::UsesConst {
            name: name.clone(),
            location: constants[name.as_str()].to_owned(),
        }));
        (!signs.is_empty()).then(|| Shape { signs, ..shape.clone() })
    };
    let facts = |survey: &&Survey| SourceFacts {
        shapes: survey.items.iter().filter_map(shape_of).collect(),
        ..survey.facts.clone()
    };
    surveys.iter().map(facts).collect()
}
