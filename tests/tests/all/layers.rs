//! Imports point one way: in no directory do the files and subdirectories depend on each other in a
//! cycle.
//!
//! A path counts for the file that defines what it names, however that is re-exported.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const CRATES: [&str; 5] = ["measureme", "analyzeme", "mmprof-core", "mmprof", "tracing-measureme"];
/// Tests may use anything.
const TEST_FILES: [&str; 3] = ["tests.rs", "model.rs", "races.rs"];

type ModulePath = Vec<String>;

/// Returns the text of a token. That of a group would be all the code in it, and is never needed.
fn text_of(token: &TokenTree) -> Option<String> {
    (!matches!(token, TokenTree::Group(_))).then(|| token.to_string())
}

/// Each path that starts at `tokens[*at]`. A `use` with braces has several.
fn read_paths(tokens: &[TokenTree], at: &mut usize, mut prefix: ModulePath) -> Vec<ModulePath> {
    loop {
        match tokens.get(*at) {
            Some(TokenTree::Ident(name)) => prefix.push(name.to_string()),
            Some(TokenTree::Group(list)) if list.delimiter() == Delimiter::Brace => {
                *at += 1;
                let list = Vec::from_iter(list.stream());
                let entries = list.split(|it| it.to_string() == ",").filter(|it| !it.is_empty());
                return entries.flat_map(|it| read_paths(it, &mut 0, prefix.clone())).collect();
            }
            _ => return vec![prefix],
        }
        let leads_on =
            (1..3).all(|it| tokens.get(*at + it).and_then(text_of).as_deref() == Some(":"));
        *at += if leads_on { 3 } else { 1 };
        if !leads_on {
            return vec![prefix];
        }
    }
}

#[derive(Default)]
struct Module {
    /// Every path in it, from the crate's root.
    paths: Vec<ModulePath>,
    /// The paths of its `use` declarations.
    imports: Vec<ModulePath>,
}

impl Module {
    fn read(&mut self, code: TokenStream, here: &[String], all: &BTreeSet<ModulePath>) {
        let tokens = Vec::from_iter(code);
        let text = |at: Option<usize>| at.and_then(|at| text_of(tokens.get(at)?));
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            let before = text(at.checked_sub(1));
            if let TokenTree::Group(group) = token {
                let is_module = text(at.checked_sub(2)).as_deref() == Some("mod");
                let inline = before.filter(|_| is_module);
                let is_visibility = text(at.checked_sub(1)).as_deref() == Some("pub");
                if inline.as_deref() != Some("tests") && !is_visibility {
                    self.read(group.stream(), &[here, inline.as_slice()].concat(), all);
                }
            }
            // A macro's `$crate` is expanded in another crate.
            if !matches!(token, TokenTree::Ident(_))
                || text(at.checked_sub(1)).as_deref() == Some("$")
            {
                at += 1;
                continue;
            }
            let is_import = text(at.checked_sub(1)).as_deref() == Some("use");
            for path in read_paths(&tokens, &mut at, Vec::new()).iter().filter(|it| it.len() > 1) {
                let levels = path.iter().take_while(|it| *it == "super").count();
                let absolute = match path[0].as_str() {
                    "crate" => path[1..].to_vec(),
                    "super" => [&here[..here.len() - levels], &path[levels..]].concat(),
                    _ if all.contains(&[here, &path[..1]].concat()) => [here, path].concat(),
                    _ => continue,
                };
                self.imports.extend(is_import.then(|| absolute.clone()));
                self.paths.push(absolute);
            }
        }
    }
}

/// The module that defines what `path` names.
fn definer(path: &[String], modules: &BTreeMap<ModulePath, Module>) -> ModulePath {
    let len = (0..=path.len()).rfind(|&len| modules.contains_key(&path[..len])).unwrap();
    let imports = &modules[&path[..len]].imports;
    match imports.iter().find(|it| it.last() == path.get(len) && *it != path) {
        Some(import) => definer(&[import, &path[len + 1..]].concat(), modules),
        None => path[..len].to_vec(),
    }
}

/// The imports that are part of a cycle. Each file's path is relative to `src`.
fn cycles(files: &[(&Path, &str)]) -> Vec<String> {
    let module_path = |file: &Path| -> ModulePath {
        let parts =
            Vec::from_iter(file.with_extension("").iter().map(|it| it.display().to_string()));
        parts.into_iter().filter(|it| it != "mod" && it != "lib").collect()
    };
    let all = BTreeSet::from_iter(files.iter().map(|(file, _)| module_path(file)));
    let mut modules = BTreeMap::<ModulePath, Module>::new();
    for (file, code) in files {
        let here = module_path(file);
        modules.entry(here.clone()).or_default().read(code.parse().unwrap(), &here, &all);
    }

    // An edge joins two entries of the directory in which the two modules' paths part.
    let mut edges = BTreeSet::new();
    for (from, module) in &modules {
        for to in module.paths.iter().map(|path| definer(path, &modules)).filter(|to| to != from) {
            let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
            edges.insert([from, &to].map(|it| it[..it.len().min(shared + 1)].join("::")));
        }
    }
    let leads_back = |[from, to]: &&[String; 2]| {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![to]);
        while let Some(next) = pending.pop() {
            pending.extend(
                edges.iter().filter(|it| it[0] == *next && seen.insert(&it[1])).map(|it| &it[1]),
            );
        }
        seen.contains(from)
    };
    edges.iter().filter(leads_back).map(|[from, to]| format!("{from} -> {to}")).collect()
}

#[test]
fn no_directory_has_an_import_cycle() {
    let mut faults = Vec::new();
    for name in CRATES {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(name).join("src");
        let mut files = Vec::new();
        for entry in walkdir::WalkDir::new(&source).into_iter().map(Result::unwrap) {
            let file = entry.path().strip_prefix(&source).unwrap().to_owned();
            if file.extension().is_some_and(|it| it == "rs")
                && !TEST_FILES.iter().any(|it| file.ends_with(it))
            {
                files.push((file, std::fs::read_to_string(entry.path()).unwrap()));
            }
        }
        assert!(files.len() > 3, "{name}");
        let files =
            Vec::from_iter(files.iter().map(|(file, code)| (file.as_path(), code.as_str())));
        faults.extend(cycles(&files).into_iter().map(|edge| format!("{name}: {edge}")));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn every_sort_of_cycle_is_noticed() {
    let with = |a: &str, b: &str, top: &str| {
        let parent = "mod a; mod b; pub use a::A; pub use b::{B, C}; pub fn shared() {}";
        let files = [
            ("lib.rs", "pub use top::T;"),
            ("top.rs", top),
            ("low/mod.rs", parent),
            ("low/a.rs", a),
            ("low/b.rs", b),
        ];
        cycles(&files.map(|(file, code)| (Path::new(file), code))).join(", ")
    };
    let fine = "/// [super::A]\n pub(crate) fn f() {} mod tests { use crate::T; }";
    assert_eq!(with("use super::{B, b::C};", fine, "use crate::low::A;"), "");
    let siblings = "low::a -> low::b, low::b -> low::a";
    assert_eq!(with("use super::B;", "fn f() { g(crate::low::A::new()) }", ""), siblings);
    assert_eq!(with("use super::b;", "mod inner { use super::super::a::*; }", ""), siblings);
    assert_eq!(with("use super::shared;", "", ""), "low -> low::a, low::a -> low");
    assert_eq!(with("use crate::T;", "", "use crate::low::{B};"), "low -> top, top -> low");
}
