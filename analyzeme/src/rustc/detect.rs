//! Distinguishes rustc's profiles from those of other programs, which may use the same labels.

use super::arguments::Arguments;
use super::labels::COMMON_QUERIES;
use crate::events::{EventRef, Filter, ProfilingData};
use crate::strings::UNKNOWN;
use measureme::rustc::QUERY_EVENT_KIND;

/// This many queries are searched for a key in rustc's spelling.
const KEYS_TRIED: usize = 100;

impl ProfilingData {
    pub(crate) fn arguments(&self) -> Arguments {
        Arguments::of_command(&self.metadata().cmd)
    }

    /// Returns true if rustc, or a tool that is built on it, recorded this profile. Only then do its
    /// labels mean phases and waits.
    pub fn is_of_rustc(&self) -> bool {
        *self.is_of_rustc.get_or_init(|| {
            let queries = Filter::new().kind(QUERY_EVENT_KIND);
            // A compilation that failed has named no query.
            let common =
                COMMON_QUERIES.into_iter().fold(queries.clone().label(UNKNOWN), Filter::label);
            let arguments = self.arguments();
            let is_rustcs = |query: EventRef<'_>| {
                arguments.crate_name().is_some()
                    || query.args().iter().any(|key| key.starts_with("DefId("))
            };
            arguments.asks_for_self_profile()
                || self.events(&queries).take(KEYS_TRIED).any(is_rustcs)
                || self.events(&common).next().is_some()
        })
    }
}
