//! Evaluates `cfg` attributes, to find the code that a compilation excluded.

use super::evidence::Evidence;
use cargo_metadata::cargo_platform::{Cfg, CfgExpr};
use foldhash::HashMap;
use proc_macro2::{TokenStream, TokenTree};
use syn::{Attribute, Meta, MetaList};

/// The codegen options that affect `cfg` options.
const DECISIVE: [&str; 6] =
    ["opt-level", "debug-assertions", "overflow-checks", "panic", "target-cpu", "target-feature"];

/// Caches the output of `--print=cfg` by arguments. Most of a build's units share one entry.
#[derive(Default)]
pub(super) struct Targets(HashMap<Vec<String>, String>);

/// The `cfg` options that a compilation had set.
pub(super) struct Options(Vec<Cfg>);

impl Targets {
    pub(super) fn options_of(&mut self, evidence: &Evidence) -> Options {
        let is_decisive = |option: &&str| DECISIVE.iter().any(|name| option.starts_with(name));
        let codegen = evidence.args.values_of("-C").filter(is_decisive).map(|it| format!("-C{it}"));
        let target = evidence.args.values_of("--target").map(|it| format!("--target={it}"));
        let printed = self.0.entry(codegen.chain(target).collect()).or_insert_with_key(|args| {
            let output = evidence.command().args(args).arg("--print=cfg").output();
            output.map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default()
        });
        let test = evidence.args.0.iter().filter(|arg| *arg == "--test").map(|_| "test");
        let given = evidence.args.values_of("--cfg").chain(test);
        Options(printed.lines().chain(given).filter_map(|it| it.parse().ok()).collect())
    }
}

/// Splits the arguments of an attribute at its commas.
fn arguments(list: &MetaList) -> Vec<TokenStream> {
    let tokens = Vec::from_iter(list.tokens.clone());
    let is_comma = |token: &TokenTree| matches!(token, TokenTree::Punct(it) if it.as_char() == ',');
    let arguments = tokens.split(is_comma).filter(|argument| !argument.is_empty());
    arguments.map(|argument| argument.iter().cloned().collect()).collect()
}

impl Options {
    /// Returns the attributes after expanding `cfg_attr`, or `None` if a `cfg` removes the item.
    pub(super) fn apply(&self, attributes: &[Attribute]) -> Option<Vec<Meta>> {
        let mut unread = Vec::from_iter(attributes.iter().rev().map(|it| it.meta.clone()));
        let mut left = Vec::new();
        while let Some(meta) = unread.pop() {
            match &meta {
                Meta::List(list) if list.path.is_ident("cfg") => {
                    if !arguments(list).iter().all(|it| self.holds(it)) {
                        return None;
                    }
                }
                Meta::List(list) if list.path.is_ident("cfg_attr") => {
                    let mut arguments = arguments(list).into_iter();
                    if arguments.next().is_some_and(|condition| self.holds(&condition)) {
                        unread.extend(arguments.rev().filter_map(|it| syn::parse2(it).ok()));
                    }
                }
                _ => left.push(meta),
            }
        }
        Some(left)
    }

    fn holds(&self, condition: &TokenStream) -> bool {
        condition.to_string().parse::<CfgExpr>().is_ok_and(|condition| condition.matches(&self.0))
    }
}

#[test]
fn conditions_are_evaluated_as_rustc_does() {
    let options = Options(["unix", "feature=\"a-b\""].map(|it| it.parse().unwrap()).into());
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
    assert_eq!(count_left("#[cfg_attr(unix, cfg(windows))]"), None);
    assert_eq!(count_left("#[cfg_attr(windows, inline)]"), Some(0));
}
