//! The structure of a crate after macro expansion, as far as its profile shows it.

use super::evidence::Evidence;
use analyzeme::unstable::{labels, last_segment};
use analyzeme::{Filter, ProfilingData};
use foldhash::{HashMap, HashSet};

/// Returns `a`, `a::b` and `a::b::c` for the path `a::b::c`.
pub(super) fn prefixes(path: &str) -> impl Iterator<Item = &str> {
    let colons = memchr::memchr_iter(b':', path.as_bytes());
    colons.filter(|&end| path[end..].starts_with("::")).map(|end| &path[..end]).chain([path])
}

/// Returns the items that the compiler worked on. Reading every key would cost 5% of a small build,
/// so that is done only if the incremental cache may have answered the usual queries.
pub(super) fn paths_in(data: &ProfilingData, evidence: &Evidence) -> Vec<String> {
    if evidence.args.option("incremental").is_some() {
        return data.rows_by_item(&Filter::new()).into_iter().filter_map(|row| row.key).collect();
    }
    let filter = labels::FOR_ANY_ITEM.into_iter().fold(Filter::new(), Filter::label);
    HashSet::from_iter(data.events(&filter).filter_map(|event| event.item())).into_iter().collect()
}

/// The structure of the expanded crate. All maps are keyed by item path.
#[derive(Default)]
pub(super) struct Outline {
    /// The paths of an item's children, in order. An incremental compilation has only some.
    ordered: HashMap<String, Vec<String>>,
    /// The impls and `const _` that are known to be an item's children.
    unnamed: HashMap<String, HashSet<String>>,
    /// The last segment of an impl's trait.
    traits: HashMap<String, String>,
}

pub(super) fn is_impl(path: &str) -> bool {
    last_segment(path).starts_with("{impl#")
}

/// Returns true if `path` names a `const _`.
pub(super) fn is_wrapper(path: &str) -> bool {
    last_segment(path).split('#').next() == Some("_")
}

impl Outline {
    pub(super) fn of(data: &ProfilingData, paths: &[String], evidence: &Evidence) -> Self {
        let mut outline = Self::default();
        let own = format!("{}::", evidence.crate_name);
        let has_order = evidence.args.option("threads").is_none();
        let labels = labels::IN_SOURCE_ORDER
            .into_iter()
            .chain(labels::CHECK_TRAIT)
            .chain([labels::CHECK_IMPL]);
        let filter =
            labels.fold(Filter::new(), Filter::label).kind(measureme::rustc::QUERY_EVENT_KIND);
        // An interval is stored after those inside it.
        let mut waiting = Vec::new();
        for event in data.events(&filter) {
            let (Some(path), analyzeme::EventValue::Interval { start, .. }) =
                (event.item(), event.value())
            else {
                continue;
            };
            let label = event.label();
            if label == labels::CHECK_IMPL {
                waiting.push((start, path));
            } else if labels::CHECK_TRAIT.contains(&&*label) {
                while let Some((_, inner)) =
                    waiting.pop_if(|(inner_start, _)| *inner_start >= start)
                {
                    outline.traits.insert(inner, last_segment(&path).to_owned());
                }
            } else if let Some((parent, name)) = path.rsplit_once("::")
                && (!name.starts_with('{') || is_impl(name))
                && has_order
            {
                outline.ordered.entry(parent.to_owned()).or_default().push(path);
            }
        }
        if !has_order {
            outline.traits.clear();
        }
        let own_prefixes =
            paths.iter().filter(|it| it.starts_with(&own)).flat_map(|it| prefixes(it));
        for path in own_prefixes.filter(|path| is_impl(path) || is_wrapper(path)) {
            let parent = path.rsplit_once("::").map_or("", |(parent, _)| parent);
            outline.unnamed.entry(parent.to_owned()).or_default().insert(path.to_owned());
        }
        outline
    }

    pub(super) fn children(&self, path: &str) -> &[String] {
        self.ordered.get(path).map_or(&[], Vec::as_slice)
    }

    pub(super) fn unnamed_children(&self, path: &str) -> impl Iterator<Item = &String> {
        self.unnamed.get(path).into_iter().flatten()
    }

    pub(super) fn trait_of(&self, path: &str) -> Option<&str> {
        self.traits.get(path).map(String::as_str)
    }
}
