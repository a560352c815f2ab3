//! Interned labels and kinds.

use super::{INVALID, UNKNOWN};
use measureme::format::kinds;
use measureme::rustc;

/// The activity in which rustc writes the names of its queries.
pub(crate) const NAMING_QUERIES: &str = "self_profile_alloc_query_strings";

/// An interned label or kind. Equal texts have equal numbers, starting at 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label(pub(super) u32);

impl Label {
    pub(crate) const UNKNOWN: Self = Self(0);
    pub(super) const INVALID: Self = Self(1);
    pub(crate) const QUERY: Self = Self(2);
    pub(crate) const GENERIC_ACTIVITY: Self = Self(3);
    pub(crate) const QUERY_BLOCKED: Self = Self(4);
    pub(crate) const INCREMENTAL_LOAD: Self = Self(5);
    pub(crate) const INCREMENTAL_HASHING: Self = Self(6);
    pub(crate) const CACHE_HIT: Self = Self(7);
    pub(crate) const CACHE_HIT_COUNT: Self = Self(8);
    pub(crate) const ARTIFACT_SIZE: Self = Self(9);
    /// The activity in which rustc names its queries.
    pub(crate) const NAMING_QUERIES: Self = Self(10);
    pub(crate) const GAUGE: Self = Self(11);
    pub(crate) const SPAN: Self = Self(12);
    pub(crate) const SPAN_START: Self = Self(13);
    pub(crate) const SPAN_END: Self = Self(14);
    pub(crate) const SPAN_CANCEL: Self = Self(15);
    pub(crate) const SPAN_HOLD: Self = Self(16);
    pub(crate) const SPAN_RELEASE: Self = Self(17);

    /// The texts of the constants above, in their order.
    pub(super) const WELL_KNOWN: [&'static str; 18] = [
        UNKNOWN,
        INVALID,
        rustc::QUERY_EVENT_KIND,
        rustc::GENERIC_ACTIVITY_EVENT_KIND,
        rustc::QUERY_BLOCKED_EVENT_KIND,
        rustc::INCREMENTAL_LOAD_RESULT_EVENT_KIND,
        rustc::INCREMENTAL_RESULT_HASHING_EVENT_KIND,
        rustc::QUERY_CACHE_HIT_EVENT_KIND,
        rustc::QUERY_CACHE_HIT_COUNT_EVENT_KIND,
        rustc::ARTIFACT_SIZE_EVENT_KIND,
        NAMING_QUERIES,
        kinds::GAUGE,
        kinds::SPAN,
        kinds::SPAN_START,
        kinds::SPAN_END,
        kinds::SPAN_CANCEL,
        kinds::SPAN_HOLD,
        kinds::SPAN_RELEASE,
    ];

    #[inline(always)]
    pub(crate) fn number(self) -> usize {
        self.0 as usize
    }

    /// Returns true for `Query` and `GenericActivity`, the kinds of nearly all of rustc's
    /// intervals.
    #[inline(always)]
    pub(crate) fn is_plain_work(self) -> bool {
        matches!(self, Self::QUERY | Self::GENERIC_ACTIVITY)
    }

    #[inline(always)]
    pub(crate) fn is_span_kind(self) -> bool {
        (Self::SPAN.0..=Self::SPAN_RELEASE.0).contains(&self.0)
    }

    pub(crate) fn is_cache_hit(self) -> bool {
        matches!(self, Self::CACHE_HIT | Self::CACHE_HIT_COUNT)
    }

    pub(crate) fn numbered(number: usize) -> Self {
        Self(number as u32)
    }

    /// Returns this label's entry in `table`, and grows the table if necessary.
    #[inline(always)]
    pub(crate) fn slot<T: Default>(self, table: &mut Vec<T>) -> &mut T {
        if self.number() >= table.len() {
            grow(table, self.number());
        }
        &mut table[self.number()]
    }
}

#[cold]
fn grow<T: Default>(table: &mut Vec<T>, index: usize) {
    table.resize_with(index + 1, T::default);
}
