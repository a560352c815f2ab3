//! Imports point one way. A module may name only those after it in its crate's list.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::path::Path;

const MEASUREME: &str =
    "event_id profiler stringtable sink counters setting rustc format sync system";
const ANALYZEME: &str = "write export build diff open analysis compiler recover events strings \
    container source packed metadata error finding format parallel";
const MMPROF: &str = "main bin classic commands report history parquet_tables archive git cargo items profilers xperf load input \
    filter_args flame table output draft access mapping files date parallel messages text interrupt outcome";

/// Tests may use anything.
const TEST_FILES: [&str; 2] = ["tests.rs", "model.rs"];

/// What follows each path that reaches the crate's root, from a module `depth` below it.
fn roots_named(code: TokenStream, depth: usize, named: &mut Vec<String>) {
    let tokens: Vec<_> = code.into_iter().collect();
    let is = |at: usize, text: &str| tokens.get(at).is_some_and(|it| it.to_string() == text);
    let leads_on = |at: usize| is(at + 1, ":") && is(at + 2, ":");
    let mut at = 0;
    while at < tokens.len() {
        if let TokenTree::Group(group) = &tokens[at] {
            let is_module = at >= 2 && is(at - 2, "mod");
            if !(is_module && is(at - 1, "tests")) {
                roots_named(group.stream(), depth + usize::from(is_module), named);
            }
            at += 1;
            continue;
        }
        // A macro is expanded in another crate, which sees only the root.
        if is(at, "$") && is(at + 1, "crate") {
            at += 2;
            continue;
        }
        let mut levels_up = 0;
        while (is(at, "super") || is(at, "crate")) && leads_on(at) {
            levels_up += if is(at, "crate") { depth } else { 1 };
            at += 3;
        }
        match &tokens[at] {
            _ if levels_up < depth => {}
            TokenTree::Group(list) if list.delimiter() == Delimiter::Brace => {
                let list: Vec<_> = list.stream().into_iter().map(|it| it.to_string()).collect();
                named.extend(list.split(|it| it == ",").filter_map(<[_]>::first).cloned());
            }
            name => named.push(name.to_string()),
        }
        at += 1;
    }
}

/// `file` is relative to `src`.
fn upward_imports(layers: &str, file: &Path, code: &str) -> Vec<String> {
    let own = file.with_extension("").iter().next().unwrap().to_str().unwrap().to_owned();
    let allowed: Vec<_> = layers.split(' ').skip_while(|layer| *layer != own).collect();
    assert!(!allowed.is_empty(), "`{own}` has no place among the layers");
    let depth = file.iter().count() - usize::from(file.ends_with("mod.rs"));
    let mut named = Vec::new();
    roots_named(code.parse().unwrap(), depth, &mut named);
    named.retain(|name| !allowed.contains(&name.as_str()));
    named
}

#[test]
fn no_import_goes_up_the_layers_or_through_the_root() {
    for (name, layers) in [("measureme", MEASUREME), ("analyzeme", ANALYZEME), ("mmprof", MMPROF)] {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(name).join("src");
        let (mut faults, mut checked) = (Vec::new(), 0);
        for entry in walkdir::WalkDir::new(&source).into_iter().map(Result::unwrap) {
            let file = entry.path().strip_prefix(&source).unwrap();
            let is_exempt =
                file == Path::new("lib.rs") || TEST_FILES.iter().any(|it| file.ends_with(it));
            if file.extension().is_some_and(|it| it == "rs") && !is_exempt {
                let code = std::fs::read_to_string(entry.path()).unwrap();
                let upward = upward_imports(layers, file, &code).into_iter();
                faults
                    .extend(upward.map(|it| format!("{name}/src/{} names `{it}`", file.display())));
                checked += 1;
            }
        }
        assert!(checked > 30 && faults.is_empty(), "{faults:#?}");
    }
}

#[test]
fn every_way_up_is_noticed() {
    let upward = |file: &str, code| upward_imports("top mid low", Path::new(file), code);
    let fine = "use crate::low::A; use super::b; /// [crate::top]\n pub(crate) fn f() {} \
        mod tests { use crate::top; }";
    assert!(upward("mid/a.rs", fine).is_empty());
    assert_eq!(upward("mid/a.rs", "use crate::{low::{A, B}, top::C, Root};"), ["top", "Root"]);
    assert_eq!(upward("mid/a.rs", "fn f() { g(super::super::top::h()) }"), ["top"]);
    assert_eq!(upward("mid/mod.rs", "use super::top; mod b { use super::c; }"), ["top"]);
    assert_eq!(upward("low.rs", "use crate::*; use crate::mid::A;"), ["*", "mid"]);
}
