//! The impl headers that symbols reveal.

use super::evidence::Evidence;
use analyzeme::unstable::{ImplName, without_library_mark};
use foldhash::HashMap;

/// The impls that symbols have shown, by path.
#[derive(Default)]
pub(super) struct Headers(HashMap<String, ImplName>);

impl Headers {
    pub(super) fn get(&self, path: &str) -> Option<&ImplName> {
        self.0.get(path)
    }

    /// Adds one unit's headers, except those in a program or test, which no other unit can name.
    pub(super) fn share(&mut self, own: &Self, evidence: &Evidence) {
        for (path, header) in own.0.iter().filter(|(path, _)| !evidence.is_unit_local(path)) {
            self.add(&without_library_mark(path), header.clone());
        }
    }

    /// Adds a header. A symbol has the type of one instantiation, so differing types are
    /// generalized.
    pub(super) fn add(&mut self, path: &str, header: ImplName) {
        let Some(known) = self.0.get_mut(path) else {
            return self.0.extend([(path.to_owned(), header)]);
        };
        known.self_type = known.self_type.generalized(&header.self_type);
    }
}
