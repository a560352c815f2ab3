//! Evaluates `cfg` attributes, to find the code that a compilation excluded.
//!
//! Conditions are evaluated on `syn`'s tree. `cfg-expr` and `cargo-platform` parse only the subset
//! that manifests allow, without raw strings, escapes or non-ASCII names.

use super::evidence::Evidence;
use foldhash::{HashMap, HashSet};
use std::collections::BTreeSet;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Attribute, Expr, ExprLit, Lit, LitBool, Meta, MetaList, Token};

/// The codegen options that affect `cfg` options, other than those of the target.
const DECISIVE: [&str; 4] = ["opt-level", "debug-assertions", "overflow-checks", "panic"];

/// Caches the output of `--print=cfg` by arguments. Most of a build's units share one entry.
#[derive(Default)]
pub(super) struct Targets(HashMap<Vec<String>, String>);

/// The `cfg` options that a compilation had set, as rustc prints them: `unix`, `feature="std"`.
pub(super) struct Options(HashSet<String>);

impl Targets {
    pub(super) fn options_of(&mut self, evidence: &Evidence) -> Options {
        let is_decisive = |option: &&str| DECISIVE.iter().any(|name| option.starts_with(name));
        let codegen = evidence.args.values_of("-C").filter(is_decisive).map(|it| format!("-C{it}"));
        let target = evidence.args.target_flags();
        let printed = self.0.entry(codegen.chain(target).collect()).or_insert_with_key(|args| {
            let output = evidence.command().args(args).arg("--print=cfg").output();
            output.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default()
        });
        let test = evidence.args.0.iter().filter(|arg| *arg == "--test").map(|_| "test");
        let given = evidence.args.values_of("--cfg").chain(test);
        Options(printed.lines().chain(given).map(String::from).collect())
    }
}

/// An argument of `cfg` or `cfg_attr`.
enum Part {
    Literal(bool),
    Meta(Box<Meta>),
}

fn parts(list: &MetaList) -> Vec<Part> {
    let part = |input: ParseStream<'_>| match input.parse::<Option<LitBool>>()? {
        Some(literal) => Ok(Part::Literal(literal.value)),
        None => input.parse().map(Part::Meta),
    };
    let all =
        |input: ParseStream<'_>| Punctuated::<_, Token![,]>::parse_terminated_with(input, part);
    list.parse_args_with(all).into_iter().flatten().collect()
}

impl Options {
    /// Returns the options of `target`, the output of `--print=cfg`, with these features.
    pub(super) fn with_features(target: &str, features: &BTreeSet<String>) -> Self {
        let features = features.iter().map(|name| format!("feature=\"{name}\""));
        Self(target.lines().map(String::from).chain(features).collect())
    }

    /// Returns the attributes after expanding `cfg_attr`, or `None` if a `cfg` removes the item.
    pub(super) fn apply(&self, attributes: &[Attribute]) -> Option<Vec<Meta>> {
        let mut unread = Vec::from_iter(attributes.iter().rev().map(|it| it.meta.clone()));
        let mut left = Vec::new();
        while let Some(meta) = unread.pop() {
            match &meta {
                Meta::List(list) if list.path.is_ident("cfg") => {
                    if !parts(list).iter().all(|it| self.holds(it)) {
                        return None;
                    }
                }
                Meta::List(list) if list.path.is_ident("cfg_attr") => {
                    let mut parts = parts(list).into_iter();
                    if parts.next().is_some_and(|condition| self.holds(&condition)) {
                        for part in parts.rev() {
                            if let Part::Meta(meta) = part {
                                unread.push(*meta);
                            }
                        }
                    }
                }
                _ => left.push(meta),
            }
        }
        Some(left)
    }

    fn holds(&self, condition: &Part) -> bool {
        let condition = match condition {
            Part::Literal(value) => return *value,
            Part::Meta(meta) => &**meta,
        };
        let name = condition.path().get_ident().map(ToString::to_string).unwrap_or_default();
        match condition {
            Meta::Path(_) => self.0.contains(&name),
            Meta::NameValue(pair) => match &pair.value {
                Expr::Lit(ExprLit { lit: Lit::Str(value), .. }) => {
                    self.0.contains(&format!("{name}=\"{}\"", value.value()))
                }
                _ => false,
            },
            Meta::List(list) => {
                let parts = parts(list);
                let mut values = parts.iter().map(|part| self.holds(part));
                match &*name {
                    "any" => values.any(|holds| holds),
                    "not" => !values.all(|holds| holds),
                    _ => values.all(|holds| holds),
                }
            }
        }
    }
}

#[test]
fn conditions_are_evaluated_as_rustc_does() {
    let options = Options(["unix", "feature=\"a-b\""].into_iter().map(String::from).collect());
    let count_left = |attributes: &str| {
        let item: syn::ItemFn = syn::parse_str(&format!("{attributes} fn f() {{}}")).unwrap();
        options.apply(&item.attrs).map(|left| left.len())
    };
    assert_eq!(
        count_left(r#"#[cfg(all(unix, not(windows), any(false, feature = "a-b"),),)]"#),
        Some(0)
    );
    assert_eq!(count_left(r#"#[cfg(feature = "c")]"#), None);
    assert_eq!(count_left("#[cfg_attr(true, inline, cfg_attr(unix, derive(A, B)))]"), Some(2));
    for condition in
        ["not(windows,)", r#"feature = r"a-b""#, r#"feature = "\x61-b""#, "any(unix, größer)"]
    {
        assert_eq!(count_left(&format!("#[cfg({condition})]")), Some(0), "{condition}");
    }
    assert_eq!(count_left("#[cfg_attr(unix, cfg(windows))]"), None);
    assert_eq!(count_left("#[cfg_attr(windows, inline)]"), Some(0));
}
