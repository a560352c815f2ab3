//! Recognises the packages that offer nothing but macros.

use super::manifest::{Document, Manifest};
use crate::items::on_large_stack;
use crate::recording::BuildLog;
use syn::{Attribute, Item, UseTree, Visibility};

/// Returns true if `package` is a procedural macro, or only re-exports some, as `thiserror` does.
/// `log` must be of a build that this process has recorded.
pub(crate) fn has_only_macros(log: &BuildLog, package: usize) -> bool {
    let manifest = |package: usize| {
        let directory = &log.facts.transient.directories[package];
        Manifest::read(directory, directory, &Document::manifest(directory, directory))
    };
    let is_macro =
        |&it: &usize| manifest(it).library_field("proc-macro").is_some_and(|it| it == "true");
    let used = log.packages[package].dependencies.iter().copied().filter(is_macro);
    let macros = Vec::from_iter(used.map(|it| log.packages[it].name.replace('-', "_")));
    let root = manifest(package).library_root();
    let only_reexports = || {
        let file = syn::parse_file(&std::fs::read_to_string(&root).ok()?).ok()?;
        Some(file.items.iter().all(|it| !offers_code(it, &macros)))
    };
    is_macro(&package)
        || (!macros.is_empty() && matches!(on_large_stack(only_reexports), Ok(Some(true))))
}

fn offers_code(item: &Item, macros: &[String]) -> bool {
    let is_offered = |visibility: &Visibility, attributes: &[Attribute]| {
        let is_hidden = |it: &Attribute| {
            it.meta.require_list().is_ok_and(|it| it.tokens.to_string() == "hidden")
        };
        matches!(visibility, Visibility::Public(_)) && !attributes.iter().any(is_hidden)
    };
    match item {
        Item::Use(it) => {
            is_offered(&it.vis, &it.attrs)
                && !matches!(&it.tree, UseTree::Path(path) if macros.iter().any(|it| path.ident == it))
        }
        Item::Mod(it) => is_offered(&it.vis, &it.attrs),
        Item::ExternCrate(it) => is_offered(&it.vis, &it.attrs),
        // Such a file holds what the macros' output calls. Any other macro call may declare modules.
        Item::Macro(it) => {
            !it.mac.path.is_ident("include") && !it.mac.path.is_ident("compile_error")
        }
        _ => true,
    }
}

#[test]
fn only_reexports_of_macros_and_hidden_modules_offer_no_code() {
    let offers = |source| offers_code(&syn::parse_str(source).unwrap(), &["derive".to_owned()]);
    assert!(
        !["pub use derive::*;", "#[doc(hidden)] pub mod private;", "mod inner;"]
            .into_iter()
            .any(offers)
    );
    assert!(
        ["pub use inner::*;", "pub mod rngs;", "pub fn random() {}", "root!();"]
            .into_iter()
            .all(offers)
    );
}
