//! Tells rustc's profiles from those of other programs, which may use the same words.

use crate::events::{EventRef, Filter, ProfilingData};
use crate::metadata::Metadata;
use crate::strings::UNKNOWN;
use measureme::rustc::QUERY_EVENT_KIND;

/// Nearly every compilation runs one of these queries. One that failed has named none.
const TELLING_QUERIES: [&str; 10] = [
    "eval_to_allocation_raw",
    "evaluate_obligation",
    "hir_crate",
    "layout_of",
    "mir_borrowck",
    "mir_built",
    "optimized_mir",
    "type_of",
    "typeck",
    UNKNOWN,
];
/// This many queries are searched for a key in rustc's spelling.
const KEYS_TRIED: usize = 100;

impl Metadata {
    pub(crate) fn asks_for_self_profile(&self) -> bool {
        [" -Zself-profile", " -Z self-profile"].iter().any(|flag| self.cmd.contains(flag))
    }
}

impl ProfilingData {
    /// Whether rustc, or a tool that is built on it, recorded this. Only then do its labels mean
    /// phases and waits.
    pub fn is_of_rustc(&self) -> bool {
        *self.is_of_rustc.get_or_init(|| {
            let queries = Filter::new().kind(QUERY_EVENT_KIND);
            let telling = TELLING_QUERIES.into_iter().fold(queries.clone(), Filter::label);
            let is_rustcs = |query: EventRef<'_>| {
                self.metadata().compiler_unit().is_some()
                    || query.args().iter().any(|key| key.starts_with("DefId("))
            };
            self.metadata().asks_for_self_profile()
                || self.events(&queries).take(KEYS_TRIED).any(is_rustcs)
                || self.events(&telling).next().is_some()
        })
    }
}
