//! Expands string ids into text.

use super::cost::{Budget, REF_COST, References};
use super::parts::{Cursor, Part};
use super::{
    Dictionary, Fault, Label, SEPARATOR, StringIndex, UNKNOWN, VirtualIdTable, or_placeholder,
};
use crate::container::{Container, Stream};
use crate::parallel::lock;
use measureme::{PageTag, StringId};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

/// Strings up to this cost are expanded without checking their cost first. Nearly all of rustc's
/// are.
pub(super) const CHEAP_COST: u64 = 8 * 1024;

/// An event id's text.
pub(crate) struct Name<'a> {
    pub(crate) label: Cow<'a, str>,
    pub(crate) args: Vec<Cow<'a, str>>,
}

/// The parts of an event id that joins two strings, as rustc's ids with a query key do.
#[derive(Clone, Copy)]
pub(super) struct Joined {
    pub(super) label: StringId,
    pub(super) argument: StringId,
}

/// A profile's string index and caches, shared by all its analyses.
pub(crate) struct StringTable {
    pub(crate) index: StringIndex,
    budget: Mutex<Budget>,
    pub(crate) labels: Dictionary,
    pub(crate) items: Dictionary,
    /// The name of the compiled crate, if it also uses a library of that name. This affects item
    /// paths.
    pub(crate) own_library: std::sync::OnceLock<Option<String>>,
    pub(super) faults: VirtualIdTable,
}

impl StringTable {
    pub(crate) fn read(container: &Container) -> Self {
        let text_len = container.stream(PageTag::StringData).len();
        Self {
            index: StringIndex::read(container.stream(PageTag::StringIndex)),
            budget: Mutex::default(),
            labels: Dictionary::new(text_len, &Label::WELL_KNOWN),
            items: Dictionary::new(text_len, &[]),
            own_library: Default::default(),
            faults: VirtualIdTable::default(),
        }
    }
}

/// A profile's strings.
#[derive(Clone, Copy)]
pub(crate) struct Strings<'a> {
    pub(super) stream: Stream<'a>,
    pub(super) index_stream: Stream<'a>,
    container: &'a Container,
    pub(crate) table: &'a StringTable,
    is_budgeted: bool,
}

impl<'a> Strings<'a> {
    #[inline]
    pub(crate) fn new(container: &'a Container, table: &'a StringTable) -> Self {
        let stream = container.stream(PageTag::StringData);
        let index_stream = container.stream(PageTag::StringIndex);
        Self { stream, index_stream, container, table, is_budgeted: true }
    }

    /// Applies only the limit for a single string, for callers that read strings one at a time.
    #[inline]
    pub(crate) fn without_budget(self) -> Self {
        Self { is_budgeted: false, ..self }
    }

    /// Returns the string's address, or `None` if the id has no string. That is not damage.
    #[inline]
    pub(crate) fn addr_of(&self, id: StringId) -> Option<usize> {
        self.table.index.resolve(id, self.index_stream)
    }

    /// Returns the full text. It is borrowed if it is stored in one piece in one page.
    pub(crate) fn text(&self, id: StringId) -> Result<Cow<'a, str>, Fault> {
        let mut text = Cow::Borrowed(&[][..]);
        self.expand(id, |piece| {
            append(&mut text, piece);
            ControlFlow::Continue(())
        })?;
        into_str(text)
    }

    /// Like [`Self::text`], but returns `None` for a text over 1 KiB.
    pub(crate) fn short_text(&self, id: StringId) -> Option<Cow<'a, str>> {
        const LONGEST: usize = 1024;
        let (mut text, mut len) = (Cow::Borrowed(&[][..]), 0);
        let take = |piece: &'a [u8]| {
            len += piece.len();
            if len > LONGEST {
                return ControlFlow::Break(());
            }
            append(&mut text, piece);
            ControlFlow::Continue(())
        };
        self.expand(id, take).ok().filter(|_| len <= LONGEST)?;
        into_str(text).ok()
    }

    /// Like [`Self::text`], but reuses `buffer` instead of allocating.
    pub(crate) fn text_in<'b>(
        &self,
        id: StringId,
        buffer: &'b mut Vec<u8>,
    ) -> Result<&'b str, Fault> {
        self.expand_into(id, buffer)?;
        str::from_utf8(buffer).map_err(|_| Fault::Invalid)
    }

    /// Replaces the contents of `buffer` with the text, and returns the cost of the expansion.
    #[inline]
    pub(super) fn expand_into(&self, id: StringId, buffer: &mut Vec<u8>) -> Result<u64, Fault> {
        buffer.clear();
        self.expand(id, |piece| {
            buffer.extend_from_slice(piece);
            ControlFlow::Continue(())
        })
    }

    /// Returns the same arguments as [`Self::name`], but reuses `buffer` instead of allocating.
    pub(crate) fn args_in<'b>(
        &self,
        id: StringId,
        buffer: &'b mut Vec<u8>,
    ) -> impl Iterator<Item = &'b str> + use<'b> {
        let (text, placeholder) = match self.text_in(id, buffer) {
            Ok(text) => (text, None),
            Err(fault) => ("", self.label(id).is_ok().then(|| fault.placeholder())),
        };
        text.split(char::from(SEPARATOR)).skip(1).chain(placeholder)
    }

    /// Returns the text before the first argument, without expanding the arguments.
    pub(crate) fn label(&self, id: StringId) -> Result<Cow<'a, str>, Fault> {
        let mut label = Cow::Borrowed(&[][..]);
        self.expand(id, |piece| {
            let end = memchr::memchr(SEPARATOR, piece);
            append(&mut label, &piece[..end.unwrap_or(piece.len())]);
            end.map_or(ControlFlow::Continue(()), |_| ControlFlow::Break(()))
        })?;
        into_str(label)
    }

    /// Returns the parts of `id`, if it consists of two references with a separator between them.
    #[inline]
    pub(super) fn joined(&self, id: StringId) -> Option<Joined> {
        let mut cursor = Cursor::at(self.addr_of(id)?);
        let Part::Ref(label) = cursor.next(self.stream) else { return None };
        cursor.skip_separator()?;
        let Part::Ref(argument) = cursor.next(self.stream) else { return None };
        matches!(cursor.next(self.stream), Part::End).then_some(Joined { label, argument })
    }

    /// Returns the label and the arguments. Damaged arguments become one placeholder, and the label
    /// is kept.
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

    pub(crate) fn text_of(&self, label: Label) -> Arc<str> {
        self.table.labels.text(label.number() as u32)
    }

    /// Checks that the costly string at `addr` may be expanded.
    #[cold]
    fn approve(&self, addr: usize) -> Result<(), Fault> {
        let references = References { container: self.container, index: &self.table.index };
        references.approve(addr, &mut lock(&self.table.budget), self.is_budgeted)
    }

    /// Passes the text to `take` in pieces, until `take` breaks. Returns the cost of the expansion.
    #[inline]
    fn expand(
        &self,
        id: StringId,
        mut take: impl FnMut(&'a [u8]) -> ControlFlow<()>,
    ) -> Result<u64, Fault> {
        let Some(root) = self.addr_of(id) else {
            let _ = take(UNKNOWN.as_bytes());
            return Ok(0);
        };
        let mut cursor = Cursor::at(root);
        let mut callers = SmallVec::<[Cursor<'a>; 16]>::new();
        let (mut cost, mut allowance) = (0, CHEAP_COST);
        loop {
            let piece = match cursor.next(self.stream) {
                Part::Text(text) => {
                    cost += text.len() as u64;
                    text
                }
                Part::Ref(id) => {
                    cost += REF_COST;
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
                    None => return Ok(cost),
                },
                Part::Unwritten => return Err(Fault::Unwritten),
            };
            if !piece.is_empty() && take(piece).is_break() {
                return Ok(cost);
            }
            if cost > allowance {
                self.approve(root)?;
                allowance = u64::MAX;
            }
        }
    }
}

#[inline]
fn append<'a>(text: &mut Cow<'a, [u8]>, piece: &'a [u8]) {
    /// Avoids most reallocations for a query key.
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
