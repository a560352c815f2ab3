//! Computes the details of items that a profile lacks: names, locations, instantiations and LLVM
//! time.
//!
//! During the build, each shim only reduces its compiler's output to [`Evidence`]. The rest happens
//! here, after the build, so that it does not affect the build's times.

use super::evidence::Evidence;
use super::headers::Headers;
use super::outline::Outline;
use super::survey::Survey;
use super::{align, cfg, functions, macro_stats, outline, source};
use crate::error::BoxError;
use crate::notice::{Notice, Notify};
use crate::os::{Action, OnFile, read_json, write_file};
use crate::recording::{Input, details_path};
use analyzeme::unstable::{
    Definition, Details, Form, Function, LIBRARY_MARK, without_library_mark,
};
use foldhash::HashSet;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The parsers of source and of symbols recurse as deeply as their input nests.
const STACK_BYTES: usize = 256 << 20;

struct Described {
    evidence: Evidence,
    details: Details,
    compiled: Vec<Function>,
    /// The impl headers found in this unit's symbols.
    headers: Headers,
    /// The items that its profile and its symbols name.
    paths: Vec<String>,
    survey: Survey,
}

/// Runs a parser on a thread of its own. That also frees the parser's table of lines, which is
/// thread-local.
pub(crate) fn on_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, BoxError> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        Ok(thread.spawn_scoped(scope, work)?.join().map_err(|_| "a parser failed")?)
    })
}

/// Writes the details of each unit that left evidence in `scratch`. A unit that fails has none.
/// Returns the survey of each unit of the workspace, by the path of its profile.
pub fn describe_all(scratch: &Path, notify: Notify<'_>) -> BTreeMap<PathBuf, Survey> {
    let (mut units, mut headers) = (Vec::<Described>::new(), Headers::default());
    let mut targets = cfg::Targets::default();
    let warn = |error: BoxError| notify(Notice::NoItemNames(error));
    for path in Evidence::files_in(scratch) {
        let described =
            on_large_stack(|| describe(read_json(&path)?, scratch, &mut targets, notify))
                .and_then(|it| it);
        units.extend(described.map_err(warn));
    }
    for unit in &units {
        headers.share(&unit.headers, &unit.evidence);
    }
    for unit in &units {
        let details = completed(unit, &units, &headers);
        let path = details_path(&unit.evidence.profile);
        let written =
            write_file(&path, |out| serde_json::to_writer(out, &details).on(Action::Write, &path));
        written.unwrap_or_else(|error| warn(error.into()));
    }
    units.retain(|unit| unit.evidence.root.is_some());
    units.into_iter().map(|unit| (unit.evidence.profile, unit.survey)).collect()
}

fn describe(
    mut evidence: Evidence,
    scratch: &Path,
    targets: &mut cfg::Targets,
    notify: Notify<'_>,
) -> Result<Described, BoxError> {
    if let Some(fault) = &evidence.trace_fault {
        let crate_name = evidence.crate_name.clone();
        notify(Notice::NoLlvmFunctions { crate_name, cause: fault.as_str().into() });
    }
    let data = Input::file(&evidence.profile).open_verbatim()?;
    let mut headers = Headers::default();
    let compiled =
        functions::group(&std::mem::take(&mut evidence.symbols), &evidence, &mut headers);
    let mut paths = outline::paths_in(&data, &evidence);
    paths.extend(compiled.iter().map(|function| function.path.clone()));
    let outline = Outline::of(&data, &paths, &evidence);
    let survey = RefCell::default();
    let root = source::read(&evidence, &targets.options_of(&evidence), &survey, notify);
    let mut survey = survey.into_inner();
    if evidence.root.is_some() {
        survey.measure(&data);
    }
    let details = Details {
        version: Details::VERSION,
        definitions: align::definitions(&root, &outline, &headers, &evidence),
        functions: Vec::new(),
        largest_macro: macro_stats::if_slow(&data, &evidence, &root, scratch, notify),
    };
    Ok(Described { evidence, details, compiled, headers, paths, survey })
}

/// Adds the definitions from other units, so that an item has the same name in all of them.
fn completed(unit: &Described, all: &[Described], headers: &Headers) -> Details {
    let mut libraries = BTreeMap::<&str, Vec<&Described>>::new();
    for other in all.iter().filter(|other| !std::ptr::eq(*other, unit)) {
        if other.evidence.library.is_some() {
            libraries.entry(&other.evidence.crate_name).or_default().push(other);
        }
    }
    for builds in libraries.values_mut().filter(|builds| builds.len() > 1) {
        builds.retain(|library| unit.evidence.uses(&library.evidence));
    }

    let (mut details, mut seen) = (unit.details.clone(), HashSet::default());
    let (own_name, uses_own_library) =
        (&unit.evidence.crate_name, unit.evidence.args.uses_own_library());
    // Most keys do not say which of two crates of one name they mean.
    let mark = |path: &String| {
        Some(format!(
            "{own_name}{LIBRARY_MARK}::{}",
            path.strip_prefix(own_name)?.strip_prefix("::")?
        ))
    };
    let marked = Vec::from_iter(unit.paths.iter().filter(|_| uses_own_library).filter_map(mark));
    for path in unit.paths.iter().chain(&marked) {
        let krate = path.split([':', '#']).next().unwrap_or_default();
        let library = match libraries.get(krate) {
            Some(builds) if builds.len() == 1 => Some(&builds[0].details.definitions),
            _ => None,
        };
        for prefix in outline::prefixes(path) {
            if !seen.insert(prefix) || details.definitions.contains_key(prefix) {
                continue;
            }
            let (plain, is_own) =
                (without_library_mark(prefix), unit.evidence.is_unit_local(prefix));
            let by_symbol = || {
                let header = if is_own { unit.headers.get(prefix) } else { headers.get(&plain) };
                Some(Definition { form: Form::Impl { name: header?.to_string() }, location: None })
            };
            let in_library = library.and_then(|it| it.get(&plain).cloned());
            let definition = match is_own {
                true => by_symbol().or_else(|| {
                    in_library
                        .filter(|_| uses_own_library)
                        .map(|_| Definition { form: Form::OfLibrary, location: None })
                }),
                false => in_library.or_else(by_symbol),
            };
            details.definitions.extend(definition.map(|it| (prefix.to_owned(), it)));
        }
    }
    details.functions = functions::finish(&unit.compiled, &unit.evidence, &details, &unit.headers);
    details
}
