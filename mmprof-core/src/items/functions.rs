//! Groups the symbols that are instantiations of one function.

use super::evidence::Evidence;
use super::headers::Headers;
use super::llvm_trace::Totals;
use super::rows::ItemRow;
use super::sizes;
use super::symbol::{OwnLibrary, item_path};
use crate::redact;
use analyzeme::export::shortened;
use analyzeme::unstable::{Details, Form, Function, GenericCopy, demangled_path, last_segment};
use foldhash::HashMap;
use std::cmp::Reverse;
use std::collections::BTreeMap;

const MAX_NAME_CHARS: usize = 400;

pub(super) fn group(
    symbols: &[Totals],
    evidence: &Evidence,
    headers: &mut Headers,
) -> Vec<Function> {
    let time = |copy: &Totals| copy.optimizing.saturating_add(copy.emitting);
    let mut by_path = BTreeMap::<String, Vec<&Totals>>::new();
    let names = symbols.iter().map(|totals| &*totals.symbol);
    let own_library = evidence
        .args
        .uses_own_library()
        .then(|| OwnLibrary::among(&evidence.crate_name, names))
        .flatten();
    for totals in symbols {
        let symbol = &totals.symbol;
        let path = item_path(symbol, own_library, &mut |path, header| headers.add(path, header))
            .or_else(|| {
                match rustc_demangle::try_demangle(symbol) {
                    Ok(name) => demangled_path(&format!("{name:#}")),
                    // Loops have names of this form too, but no time outside their functions.
                    Err(_) => (time(totals) > 0).then(|| unmangled(symbol, evidence)),
                }
            });
        if let Some(path) = path {
            by_path.entry(path).or_default().push(totals);
        }
    }
    let function = |(path, mut copies): (String, Vec<&Totals>)| {
        // The C entry point `main` is not an instantiation of the program's `main`.
        if copies.len() > 1 {
            copies.retain(|copy| copy.symbol != "main");
        }
        copies.sort_by_key(|copy| Reverse(time(copy)));
        let listed = if copies.len() > 1 { ItemRow::COPIES_KEPT } else { 0 };
        let listed = copies.iter().take(listed).map(|totals| {
            let mut copy = GenericCopy::default();
            let mut name = format!("{:#}", rustc_demangle::demangle(&totals.symbol));
            // A nightly allows strings as const arguments.
            if name.contains('"') {
                redact::key_in(&mut name);
            }
            (copy.name, copy.llvm_time) = (shortened(name, MAX_NAME_CHARS), time(totals));
            copy
        });
        let sum = |part: fn(&Totals) -> u64| {
            copies.iter().copied().map(part).fold(0, u64::saturating_add)
        };
        Function {
            path,
            copies: copies.len() as u64,
            size: None,
            optimizing: sum(|copy| copy.optimizing),
            emitting: sum(|copy| copy.emitting),
            largest_copies: listed.collect(),
        }
    };
    by_path.into_iter().map(function).collect()
}

/// Returns a path for a `#[no_mangle]` function, whose symbol does not include its module.
fn unmangled(symbol: &str, evidence: &Evidence) -> String {
    format!("{}::{symbol}", evidence.crate_name)
}

/// Adds the functions' sizes, and restores the modules of those with unmangled names.
pub(super) fn finish(
    compiled: &[Function],
    evidence: &Evidence,
    details: &Details,
    headers: &Headers,
) -> Vec<Function> {
    let mut by_name = HashMap::<String, Vec<&str>>::default();
    for (path, _) in details.definitions.iter().filter(|(_, it)| it.form == Form::Item) {
        by_name.entry(unmangled(last_segment(path), evidence)).or_default().push(path);
    }
    let mut functions = compiled.to_vec();
    for function in &mut functions {
        if let Some([only]) = by_name.get(&function.path).map(Vec::as_slice) {
            function.path = (*only).to_owned();
        }
    }
    sizes::add(&mut functions, evidence, headers);
    functions
}
