//! Turns string ids into text.

mod cost;
mod index;
mod labels;
mod parts;

pub(crate) use cost::KnownCosts;
pub(crate) use index::StringIndex;
pub(crate) use labels::{Label, Labels};

use crate::FindingKind;
use crate::container::{Container, Stream};
use cost::REF_COST;
use measureme::format::ids::{FIRST_REGULAR_STRING_ID, SEPARATOR_BYTE};
use measureme::{PageTag, StringId};
use parts::{Cursor, Part};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::cell::Cell;
use std::ops::ControlFlow;

pub(crate) const UNKNOWN: &str = "<unknown>";
pub(crate) const INVALID: &str = "<invalid>";
pub(crate) const SEPARATOR: u8 = SEPARATOR_BYTE.as_bytes()[0];

/// A string that costs less is expanded without a look ahead. Nearly all of rustc's do.
const CHEAP_COST: u64 = 8 * 1024;
/// The most that one string may cost beyond what the string data itself holds.
const MAX_STRING_COST: u64 = 16 << 20;
/// The same for all the costly strings of one analysis.
const MAX_TOTAL_COST: u64 = 1 << 30;

/// Why a string has no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Unwritten = 1,
    Invalid = 2,
    Oversize = 3,
}

impl Fault {
    pub(crate) fn placeholder(self) -> &'static str {
        if self == Self::Unwritten { UNKNOWN } else { INVALID }
    }

    pub(crate) fn finding(self) -> FindingKind {
        match self {
            Self::Unwritten => FindingKind::UnwrittenStrings,
            Self::Invalid => FindingKind::InvalidStrings,
            Self::Oversize => FindingKind::OversizeStrings,
        }
    }
}

pub(crate) fn or_placeholder(text: Result<Cow<'_, str>, Fault>) -> Cow<'_, str> {
    text.unwrap_or_else(|fault| Cow::Borrowed(fault.placeholder()))
}

/// An event id's text.
pub(crate) struct Name<'a> {
    pub(crate) label: Cow<'a, str>,
    pub(crate) args: Vec<Cow<'a, str>>,
}

/// The string table, with the budget of one analysis.
pub(crate) struct Strings<'a> {
    stream: Stream<'a>,
    index_stream: Stream<'a>,
    index: &'a StringIndex,
    costs: &'a KnownCosts,
    spent: Cell<u64>,
}

impl<'a> Strings<'a> {
    #[inline]
    pub(crate) fn new(
        container: &'a Container,
        index: &'a StringIndex,
        costs: &'a KnownCosts,
    ) -> Self {
        let (stream, index_stream) =
            (container.stream(PageTag::StringData), container.stream(PageTag::StringIndex));
        Self { stream, index_stream, index, costs, spent: Cell::new(0) }
    }

    /// `None` for an id that has no string, which is no damage.
    #[inline]
    pub(crate) fn addr_of(&self, id: StringId) -> Option<usize> {
        if id.is_virtual() {
            return self.index.addr_of(id.as_u64(), self.index_stream);
        }
        let addr = id.as_u64().checked_sub(FIRST_REGULAR_STRING_ID)?;
        Some(usize::try_from(addr).unwrap_or(usize::MAX))
    }

    /// The whole value. It is borrowed if it is one piece of text in one page.
    pub(crate) fn text(&self, id: StringId) -> Result<Cow<'a, str>, Fault> {
        let mut text = Cow::Borrowed(&[][..]);
        self.expand(id, |piece| {
            append(&mut text, piece);
            ControlFlow::Continue(())
        })?;
        into_str(text)
    }

    /// As [`Self::text`], into a buffer that a caller with many long strings keeps.
    pub(crate) fn text_in<'b>(
        &self,
        id: StringId,
        buffer: &'b mut Vec<u8>,
    ) -> Result<&'b str, Fault> {
        buffer.clear();
        self.expand(id, |piece| {
            buffer.extend_from_slice(piece);
            ControlFlow::Continue(())
        })?;
        str::from_utf8(buffer).map_err(|_| Fault::Invalid)
    }

    /// The value up to its first argument, which is never expanded.
    pub(crate) fn label(&self, id: StringId) -> Result<Cow<'a, str>, Fault> {
        let mut label = Cow::Borrowed(&[][..]);
        self.expand(id, |piece| {
            let end = memchr::memchr(SEPARATOR, piece);
            append(&mut label, &piece[..end.unwrap_or(piece.len())]);
            end.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
        })?;
        into_str(label)
    }

    /// The label and the arguments. Damaged arguments become one placeholder and spare the label.
    pub(crate) fn name(&self, id: StringId) -> Name<'a> {
        self.intact_name(id).unwrap_or_else(|fault| {
            let label = self.label(id);
            let args = label.iter().map(|_| Cow::Borrowed(fault.placeholder())).collect();
            Name { label: or_placeholder(label), args }
        })
    }

    fn intact_name(&self, id: StringId) -> Result<Name<'a>, Fault> {
        let mut label = Cow::Borrowed(&[][..]);
        let mut args: Vec<Cow<'a, [u8]>> = Vec::new();
        self.expand(id, |mut piece| {
            while let Some(end) = memchr::memchr(SEPARATOR, piece) {
                append(args.last_mut().unwrap_or(&mut label), &piece[..end]);
                args.push(Cow::Borrowed(&[]));
                piece = &piece[end + 1..];
            }
            append(args.last_mut().unwrap_or(&mut label), piece);
            ControlFlow::Continue(())
        })?;
        let args = args.into_iter().map(into_str).collect::<Result<_, _>>()?;
        Ok(Name { label: into_str(label)?, args })
    }

    /// Hands the value to `take` in pieces, until it has had enough.
    #[inline]
    fn expand(
        &self,
        id: StringId,
        mut take: impl FnMut(&'a [u8]) -> ControlFlow<()>,
    ) -> Result<(), Fault> {
        let Some(root) = self.addr_of(id) else {
            let _ = take(UNKNOWN.as_bytes());
            return Ok(());
        };
        let mut cursor = Cursor::at(root);
        let mut callers = SmallVec::<[Cursor<'a>; 16]>::new();
        let mut allowance = CHEAP_COST;
        loop {
            let mut cost = 0;
            let piece = match cursor.next(self.stream) {
                Part::Text(text) => {
                    cost = text.len() as u64;
                    text
                }
                Part::Ref(id) => {
                    cost = REF_COST;
                    match self.addr_of(id) {
                        Some(addr) => {
                            callers.push(std::mem::replace(&mut cursor, Cursor::at(addr)));
                            &[]
                        }
                        None => UNKNOWN.as_bytes(),
                    }
                }
                Part::End => match callers.pop() {
                    Some(caller) => {
                        cursor = caller;
                        &[]
                    }
                    None => return Ok(()),
                },
                Part::Unwritten => return Err(Fault::Unwritten),
            };
            if !piece.is_empty() && take(piece).is_break() {
                return Ok(());
            }
            allowance = match allowance.checked_sub(cost) {
                Some(left) => left,
                None => self.approve(root)?,
            };
        }
    }

    /// Charges a costly string to the budget, and returns its new allowance.
    #[cold]
    fn approve(&self, addr: usize) -> Result<u64, Fault> {
        // A reference costs at most four times its stored size.
        let stored = (self.stream.len() as u64).saturating_mul(4);
        let has_budget = self.spent.get() <= stored.saturating_add(MAX_TOTAL_COST);
        let cost = has_budget.then(|| self.cost_of(addr)).ok_or(Fault::Oversize)??;
        if cost > stored.saturating_add(MAX_STRING_COST) {
            return Err(Fault::Oversize);
        }
        self.spent.update(|spent| spent + cost);
        Ok(u64::MAX)
    }
}

#[inline]
fn append<'a>(text: &mut Cow<'a, [u8]>, piece: &'a [u8]) {
    /// Spares a query key most of its reallocations.
    const USUAL_LEN: usize = 120;
    match text {
        _ if piece.is_empty() => {}
        Cow::Owned(text) => text.extend_from_slice(piece),
        Cow::Borrowed([]) => *text = Cow::Borrowed(piece),
        Cow::Borrowed(first) => {
            let mut joined = Vec::with_capacity(USUAL_LEN.max(first.len() + piece.len()));
            joined.extend_from_slice(first);
            joined.extend_from_slice(piece);
            *text = Cow::Owned(joined);
        }
    }
}

#[inline]
fn into_str(bytes: Cow<'_, [u8]>) -> Result<Cow<'_, str>, Fault> {
    match bytes {
        Cow::Borrowed(bytes) => {
            str::from_utf8(bytes).map(Cow::Borrowed).map_err(|_| Fault::Invalid)
        }
        Cow::Owned(bytes) => String::from_utf8(bytes).map(Cow::Owned).map_err(|_| Fault::Invalid),
    }
}
