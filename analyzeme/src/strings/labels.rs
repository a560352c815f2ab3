//! The label of each string, as a number.

use super::parts::{Cursor, Part};
use super::{Answers, Fault, INVALID, Question, Recent, Strings, UNKNOWN};
use measureme::format::kinds;
use measureme::{StringId, rustc};
use std::sync::Arc;

/// The activity in which rustc writes the names of its queries.
pub(crate) const NAMING_QUERIES: &str = "self_profile_alloc_query_strings";

/// A label or a kind. Equal texts have equal numbers, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Label(u32);

impl Label {
    pub(crate) const UNKNOWN: Self = Self(0);
    const INVALID: Self = Self(1);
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

    /// Whether this kind is one of the two that nearly all of rustc's intervals have.
    #[inline(always)]
    pub(crate) fn is_plain_work(self) -> bool {
        matches!(self, Self::QUERY | Self::GENERIC_ACTIVITY)
    }

    #[inline(always)]
    pub(crate) fn is_of_span(self) -> bool {
        (Self::SPAN.0..=Self::SPAN_RELEASE.0).contains(&self.0)
    }

    pub(crate) fn is_cache_hit(self) -> bool {
        matches!(self, Self::CACHE_HIT | Self::CACHE_HIT_COUNT)
    }

    pub(crate) fn numbered(number: usize) -> Self {
        Self(number as u32)
    }

    /// This label's place in `table`, which grows to have one.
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

impl Strings<'_> {
    pub(crate) fn text_of(&self, label: Label) -> Arc<str> {
        self.table.labels.text(label.0)
    }
}

/// A label above the two bits of its fault. 0 is an intact `<unknown>`.
#[derive(Clone, Copy)]
pub(crate) struct Reading(u32);

impl Reading {
    fn new(label: Result<Label, Fault>) -> Self {
        match label {
            Ok(label) => Self(label.0 << 2),
            Err(fault @ Fault::Unwritten) => Self(Label::UNKNOWN.0 << 2 | fault as u32),
            Err(fault) => Self(Label::INVALID.0 << 2 | fault as u32),
        }
    }

    #[inline(always)]
    pub(crate) fn label(self) -> Label {
        Label(self.0 >> 2)
    }

    #[inline(always)]
    pub(crate) fn fault(self) -> Option<Fault> {
        Fault::from_bits(self.0)
    }
}

pub(crate) struct Labels<'a>(Answers<'a, WhichLabel<'a>>);

impl<'a> Labels<'a> {
    pub(crate) fn new(strings: Strings<'a>) -> Self {
        Self(Answers::new(strings, &strings.table.labels.by_virtual_id))
    }

    #[inline(always)]
    pub(crate) fn read(&mut self, id: StringId) -> Reading {
        Reading(self.0.of(id))
    }

    #[inline(always)]
    pub(crate) fn of(&mut self, id: StringId) -> Label {
        self.read(id).label()
    }
}

struct WhichLabel<'a> {
    strings: Strings<'a>,
    referred_to: Recent,
}

impl<'a> Question<'a> for WhichLabel<'a> {
    fn new(strings: Strings<'a>) -> Self {
        Self { strings, referred_to: Recent::few() }
    }

    /// With query keys, each string is new but starts with a reference to a familiar label.
    #[inline(never)]
    fn answer(&mut self, id: StringId) -> u32 {
        let strings = &self.strings;
        if let Some(mut cursor) = strings.addr_of(id).map(Cursor::at)
            && let Part::Ref(label) = cursor.next(strings.stream)
            && (cursor.skip_separator().is_some()
                || matches!(cursor.next(strings.stream), Part::End))
        {
            return self.referred_to.get_or(label, || read(strings, label).0);
        }
        read(strings, id).0
    }
}

#[cold]
fn read(strings: &Strings<'_>, id: StringId) -> Reading {
    let number = |text: &str| strings.table.labels.number(text).ok_or(Fault::Oversize);
    Reading::new(strings.label(id).and_then(|text| number(&text)).map(Label))
}
