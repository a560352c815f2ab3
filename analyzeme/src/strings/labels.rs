//! Looks up the interned label of a string id.

use super::parts::{Cursor, Part};
use super::{CachedLookup, Fault, IdCache, Label, Lookup, Strings};
use measureme::StringId;

/// A label in the high 30 bits and its fault in the low two. 0 is `<unknown>` with no fault.
#[derive(Clone, Copy)]
pub(crate) struct LabelResult(u32);

impl LabelResult {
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

pub(crate) struct Labels<'a>(CachedLookup<'a, LabelLookup<'a>>);

impl<'a> Labels<'a> {
    pub(crate) fn new(strings: Strings<'a>) -> Self {
        Self(CachedLookup::new(strings, &strings.table.labels.by_virtual_id))
    }

    #[inline(always)]
    pub(crate) fn read(&mut self, id: StringId) -> LabelResult {
        LabelResult(self.0.of(id))
    }

    #[inline(always)]
    pub(crate) fn of(&mut self, id: StringId) -> Label {
        self.read(id).label()
    }
}

struct LabelLookup<'a> {
    strings: Strings<'a>,
    referred_to: IdCache,
}

impl<'a> Lookup<'a> for LabelLookup<'a> {
    fn new(strings: Strings<'a>) -> Self {
        Self { strings, referred_to: IdCache::few() }
    }

    /// With query keys, each string is unique, but starts with a reference to a label that is
    /// cached.
    #[inline(never)]
    fn compute(&mut self, id: StringId) -> u32 {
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
fn read(strings: &Strings<'_>, id: StringId) -> LabelResult {
    let number = |text: &str| strings.table.labels.number(text).ok_or(Fault::Oversize);
    LabelResult::new(strings.label(id).and_then(|text| number(&text)).map(Label))
}
