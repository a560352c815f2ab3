//! Numbers each distinct label, so that a pass over events handles integers only.

use super::index::for_each_entry;
use super::parts::{Cursor, Part};
use super::{Fault, INVALID, SEPARATOR, Strings, UNKNOWN};

use crate::finding::EventFaults;
use measureme::{StringId, rustc};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

/// The most label text to keep beyond what the string data itself holds.
const MAX_EXTRA_TEXT: usize = 256 << 20;
const RECENT_BITS: u32 = 12;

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

    /// The texts of the constants above, in their order.
    const WELL_KNOWN: [&'static str; 10] = [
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
    ];

    /// This label's place in `table`, which grows to have one.
    #[inline(always)]
    pub(crate) fn slot<T: Default>(self, table: &mut Vec<T>) -> &mut T {
        let index = self.0 as usize;
        if index >= table.len() {
            table.resize_with(index + 1, T::default);
        }
        &mut table[index]
    }
}

/// A label and its fault in one word, of which 0 is an intact `<unknown>`.
#[derive(Clone, Copy)]
struct Answer(u32);

impl Answer {
    const MAX_LABELS: usize = 1 << 30;

    fn new(label: Result<Label, Fault>) -> Self {
        let pack = |label: Label, fault| Self(label.0 << 2 | fault);
        match label {
            Ok(label) => pack(label, 0),
            Err(fault @ Fault::Unwritten) => pack(Label::UNKNOWN, fault as u32),
            Err(fault) => pack(Label::INVALID, fault as u32),
        }
    }

    #[inline(always)]
    fn label(self) -> Label {
        Label(self.0 >> 2)
    }

    #[inline(always)]
    fn fault(self) -> Option<Fault> {
        match self.0 & 3 {
            0 => None,
            1 => Some(Fault::Unwritten),
            2 => Some(Fault::Invalid),
            _ => Some(Fault::Oversize),
        }
    }
}

#[derive(Clone, Copy)]
struct Recent {
    id: StringId,
    answer: Answer,
}

pub(crate) struct Labels<'a> {
    strings: Strings<'a>,
    texts: Vec<Cow<'a, str>>,
    numbers: FxHashMap<Cow<'a, str>, Label>,
    text_budget: usize,
    by_virtual_id: Vec<u32>,
    /// Concrete ids have no bound, so only some are remembered, each in the slot its hash picks.
    recent: Box<[Recent; 1 << RECENT_BITS]>,
    /// The events whose names could not be read.
    pub(crate) faults: EventFaults,
}

impl<'a> Labels<'a> {
    pub(crate) fn new(strings: Strings<'a>) -> Self {
        let texts = Vec::from(Label::WELL_KNOWN.map(Cow::Borrowed));
        let nameless = Recent { id: StringId::INVALID, answer: Answer::new(Ok(Label::UNKNOWN)) };
        let mut labels = Self {
            numbers: texts.iter().cloned().zip((0..).map(Label)).collect(),
            texts,
            text_budget: strings.stream.len().saturating_add(MAX_EXTRA_TEXT),
            by_virtual_id: vec![0; strings.index.dense_len],
            recent: Box::new([nameless; 1 << RECENT_BITS]),
            faults: EventFaults::default(),
            strings,
        };
        // The index is in the order of the string data, and events are not. Reading the labels now
        // spares a cache miss for each, and keeps only a window of the strings in memory.
        let mut follow = labels.strings.stream.follower();
        for_each_entry(labels.strings.index_stream, |entry| {
            if entry.id.as_u64() < labels.by_virtual_id.len() as u64 {
                follow(entry.addr.as_usize());
                let answer = labels.recall_or(StringId::from_addr(entry.addr), Self::look_up);
                labels.by_virtual_id[entry.id.as_u64() as usize] = answer.0;
            }
        });
        labels
    }

    pub(crate) fn text(&self, label: Label) -> &Cow<'a, str> {
        &self.texts[label.0 as usize]
    }

    /// Every text, in the order of [`Label::slot`].
    pub(crate) fn texts(&self) -> &[Cow<'a, str>] {
        &self.texts
    }

    /// The label of `id`. A fault is noted against the event at `event_index`.
    #[inline(always)]
    pub(crate) fn of_event(&mut self, id: StringId, event_index: usize) -> Label {
        let answer = self.answer(id);
        if let Some(fault) = answer.fault() {
            self.faults.note(fault.finding(), event_index);
        }
        answer.label()
    }

    #[inline(always)]
    pub(crate) fn of(&mut self, id: StringId) -> Label {
        self.answer(id).label()
    }

    #[inline(always)]
    fn answer(&mut self, id: StringId) -> Answer {
        if id.as_u64() < self.by_virtual_id.len() as u64 {
            Answer(self.by_virtual_id[id.as_u64() as usize])
        } else {
            self.recall_or(id, Self::look_up)
        }
    }

    #[inline(always)]
    fn recall_or(
        &mut self,
        id: StringId,
        find: impl FnOnce(&mut Self, StringId) -> Answer,
    ) -> Answer {
        let slot = (id.as_u64().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - RECENT_BITS)) as usize;
        if self.recent[slot].id != id {
            self.recent[slot] = Recent { id, answer: find(self, id) };
        }
        self.recent[slot].answer
    }

    /// With query keys, each string is new but starts with a reference to a familiar label.
    #[inline(never)]
    fn look_up(&mut self, id: StringId) -> Answer {
        if let Some(mut cursor) = self.strings.addr_of(id).map(Cursor::at)
            && let Part::Ref(label_id) = cursor.next(self.strings.stream)
            && cursor.peek() == Some(SEPARATOR)
        {
            return self.recall_or(label_id, Self::read);
        }
        self.read(id)
    }

    fn read(&mut self, id: StringId) -> Answer {
        Answer::new(self.strings.label(id).and_then(|text| self.number(text)))
    }

    pub(crate) fn number(&mut self, text: Cow<'a, str>) -> Result<Label, Fault> {
        if let Some(&label) = self.numbers.get(&text) {
            return Ok(label);
        }
        let budget = self
            .text_budget
            .checked_sub(text.len())
            .filter(|_| self.texts.len() < Answer::MAX_LABELS);
        self.text_budget = budget.ok_or(Fault::Oversize)?;
        let label = Label(self.texts.len() as u32);
        self.texts.push(text.clone());
        self.numbers.insert(text, label);
        Ok(label)
    }
}
