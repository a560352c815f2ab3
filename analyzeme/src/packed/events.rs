//! Turns events and index entries into columns of small numbers, and back.
//!
//! An interval is stored after its children, so its bounds lie just outside theirs. Storing those
//! two gaps takes fewer bits than storing its end and its duration:
//!
//! ```text
//! |head|--- child ---|  |-- child --|tail|        ... previous |head|----- tail -----|
//! |-------------- parent ----------------|                          |----- leaf -----|
//! ```

use super::columns::{Column, apply_difference, difference};
use crate::format::Version;
use foldhash::HashMap;
use measureme::format::index::IndexEntry;
use measureme::format::raw_event::{INSTANT_MARKER, INTEGER_MARKER, record};
use measureme::{Addr, EventId, MAX_INTERVAL_VALUE, StringId};

#[derive(Clone, Copy)]
pub(super) enum ColumnId {
    Layout,
    Shapes,
    NewKinds,
    NewThreads,
    IntervalIds,
    InstantIds,
    IntegerIds,
    Children,
    Heads,
    Tails,
    Instants,
    Integers,
    IndexIds,
    IndexAddrs,
}

pub(super) const COLUMN_COUNT: usize = ColumnId::IndexAddrs as usize + 1;

const INTERVAL: u64 = 0;
const INTEGER: u64 = 1;
const INSTANT: u64 = 2;
const NEW_THREAD: u64 = 3;

fn id_column(event_type: u64) -> ColumnId {
    match event_type {
        INTERVAL => ColumnId::IntervalIds,
        INTEGER => ColumnId::IntegerIds,
        _ => ColumnId::InstantIds,
    }
}

#[derive(Clone, Copy)]
struct Kind {
    id: u64,
    latest_event_id: u64,
}

/// The prediction state within a block, which the encoder and the decoder update identically.
#[derive(Default)]
struct History {
    kinds: Vec<Kind>,
    thread_id: u32,
    /// The starts of the intervals and instants that have no parent yet.
    orphans: Vec<u64>,
    latest_time: u64,
    latest_entry: [u64; 2],
}

impl History {
    #[inline(always)]
    fn record(&mut self, start: u64, end: u64) {
        self.orphans.push(start);
        self.latest_time = end;
    }
}

#[derive(Default)]
pub(super) struct Splitter {
    pub(super) columns: [Column; COLUMN_COUNT],
    history: History,
    kind_numbers: HashMap<u64, usize>,
}

impl Splitter {
    pub(super) fn reset(&mut self) {
        self.columns.iter_mut().for_each(Vec::clear);
        self.history = History::default();
        self.kind_numbers.clear();
    }

    #[inline(always)]
    pub(super) fn push(&mut self, name: ColumnId, value: u64) {
        self.columns[name as usize].push(value);
    }

    #[inline(always)]
    pub(super) fn event(&mut self, record: &[u8], version: Version) {
        let raw = version.read_event_as_stored(record);
        let (kind, id) = (raw.event_kind.as_u64(), raw.event_id.as_u64());
        let (start, end) = (raw.start_value(), raw.end_value());
        if raw.thread_id != self.history.thread_id {
            self.history.thread_id = raw.thread_id;
            self.push(ColumnId::Shapes, NEW_THREAD);
            self.push(ColumnId::NewThreads, raw.thread_id.into());
        }

        let number = *self.kind_numbers.entry(kind).or_insert_with(|| {
            self.columns[ColumnId::NewKinds as usize].push(kind);
            self.history.kinds.push(Kind { id: kind, latest_event_id: 0 });
            self.history.kinds.len() - 1
        });
        let event_type = end.saturating_sub(MAX_INTERVAL_VALUE);
        self.push(ColumnId::Shapes, (number as u64) << 2 | event_type);
        let latest_id = std::mem::replace(&mut self.history.kinds[number].latest_event_id, id);
        self.push(id_column(event_type), difference(id, latest_id));

        let latest_time = self.history.latest_time;
        match event_type {
            INTEGER => self.push(ColumnId::Integers, start),
            INSTANT => {
                self.push(ColumnId::Instants, difference(start, latest_time));
                self.history.record(start, start);
            }
            _ => {
                let (mut children, mut first_start) = (0, None);
                while let Some(child) = self.history.orphans.pop_if(|child| *child >= start) {
                    (children, first_start) = (children + 1, Some(child));
                }
                self.push(ColumnId::Children, children);
                self.push(
                    ColumnId::Heads,
                    first_start
                        .map_or(difference(start, latest_time), |first| difference(first, start)),
                );
                self.push(
                    ColumnId::Tails,
                    difference(end, if children > 0 { latest_time } else { start }),
                );
                self.history.record(start, end);
            }
        }
    }

    #[inline(always)]
    pub(super) fn index_entry(&mut self, record: &[u8], version: Version) {
        let entry = [0, version.id_size()].map(|offset| version.read_id(record, offset));
        let [id, addr] = std::mem::replace(&mut self.history.latest_entry, entry);
        self.push(ColumnId::IndexIds, difference(entry[0], id));
        self.push(ColumnId::IndexAddrs, difference(entry[1], addr));
    }
}

/// Rebuilds records from columns. Every method returns `None` if the columns are inconsistent.
pub(super) struct Joiner<'a> {
    columns: [std::slice::Iter<'a, u64>; COLUMN_COUNT],
    history: History,
    version: Version,
}

impl<'a> Joiner<'a> {
    pub(super) fn new(columns: &'a [Column; COLUMN_COUNT], version: Version) -> Self {
        Self {
            columns: columns.each_ref().map(|column| column.iter()),
            history: History::default(),
            version,
        }
    }

    #[inline(always)]
    pub(super) fn next(&mut self, name: ColumnId) -> Option<u64> {
        self.columns[name as usize].next().copied()
    }

    #[inline(always)]
    pub(super) fn event(&mut self, output: &mut Vec<u8>) -> Option<()> {
        let mut shape = self.next(ColumnId::Shapes)?;
        if shape == NEW_THREAD {
            self.history.thread_id = self.next(ColumnId::NewThreads)? as u32;
            shape = self.next(ColumnId::Shapes)?;
        }
        let (number, event_type) = (usize::try_from(shape >> 2).ok()?, shape & 3);
        if number == self.history.kinds.len() {
            let id = self.next(ColumnId::NewKinds)?;
            self.history.kinds.push(Kind { id, latest_event_id: 0 });
        }
        let id_difference = self.next(id_column(event_type))?;
        let kind = self.history.kinds.get_mut(number)?;
        kind.latest_event_id = apply_difference(id_difference, kind.latest_event_id);
        let (kind, id) = (StringId::new(kind.id), EventId::from_u64(kind.latest_event_id));

        let latest_time = self.history.latest_time;
        let [a, b] = match event_type {
            INTEGER => [self.next(ColumnId::Integers)?, INTEGER_MARKER],
            INSTANT => {
                let time = apply_difference(self.next(ColumnId::Instants)?, latest_time);
                self.history.record(time, time);
                [time, INSTANT_MARKER]
            }
            _ => {
                let children = usize::try_from(self.next(ColumnId::Children)?).ok()?;
                let first = self.history.orphans.len().checked_sub(children)?;
                let head = apply_difference(self.next(ColumnId::Heads)?, 0);
                let start = self
                    .history
                    .orphans
                    .get(first)
                    .map_or(latest_time.wrapping_add(head), |child| child.wrapping_sub(head));
                let end = apply_difference(
                    self.next(ColumnId::Tails)?,
                    if children > 0 { latest_time } else { start },
                );
                self.history.orphans.truncate(first);
                self.history.record(start, end);
                [start, end]
            }
        };
        self.version.append_record(&record(kind, id, self.history.thread_id, a, b), output);
        Some(())
    }

    #[inline(always)]
    pub(super) fn index_entry(&mut self, output: &mut Vec<u8>) -> Option<()> {
        let [id, addr] = self.history.latest_entry;
        let id = apply_difference(self.next(ColumnId::IndexIds)?, id);
        let addr = apply_difference(self.next(ColumnId::IndexAddrs)?, addr);
        self.history.latest_entry = [id, addr];
        let entry = IndexEntry { id: StringId::new(id), addr: Addr(addr) };
        self.version.append_record(&entry.to_bytes(), output);
        Some(())
    }
}
