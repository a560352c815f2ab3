//! What a ring held at one moment.
//!
//! The parts are read one after another while the recorder keeps running. So a snapshot ends at the
//! *cut*, a time that is known to have passed before any part was read. An interval that was open
//! then is either still in its slot or among the events, which are read later: the recorder frees a
//! slot only after it has stored the event. Whatever started after the cut is left out.

use super::layout::*;
use super::log::{Listing, Log, Record};
use super::memory::Memory;
use super::strings::Strings;
use crate::format::ids::{EventId, FIRST_REGULAR_STRING_ID, StringId};
use crate::format::side_file::Started;
use crate::format::wide_event::MAX_TIME;
use byteorder::{ByteOrder, LittleEndian};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::io;

/// The most attempts at a snapshot, if the recorder overwrites what is being read.
const TRIES: usize = 4;

pub struct Snapshot {
    pub(super) metadata: Vec<u8>,
    pub(super) strings: Strings,
    /// The strings that name virtual ids and threads, by the id of their index entry.
    pub(super) names: BTreeMap<u64, Vec<u8>>,
    /// The events that are kept, in the order in which they ended.
    pub(super) records: Vec<Record>,
    pub(super) open_intervals: Vec<Started>,
    pub(super) open_spans: Vec<OpenSpan>,
    /// For each thread id that has events, the time from which it has all of them.
    pub(super) complete_from: FxHashMap<u32, u64>,
    /// The same for every thread.
    pub(super) all_complete_from: u64,
    /// The time up to which the open intervals have lasted.
    pub(super) end: u64,
    pub(super) lost_events: u64,
    pub(super) was_paused: bool,
    pub(super) has_evicted_names: bool,
    is_overtaken: bool,
}

pub(super) struct OpenSpan {
    pub(super) span: Started,
    pub(super) provisional_end: Option<u64>,
}

/// Counts the records that may end what a slot still shows as open.
#[derive(Default)]
struct Ends(BTreeMap<EndKey, usize>);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct EndKey {
    start: u64,
    /// `None` for a span, which may end on any thread.
    thread_id: Option<u32>,
    /// `None` if it ended after the cut, since it may have got another id then.
    id: Option<u64>,
}

impl Ends {
    fn key(sort: Sort, it: &Started, is_after_cut: bool) -> EndKey {
        let thread_id = (sort == Sort::Interval).then_some(it.thread_id);
        EndKey { start: it.start, thread_id, id: (!is_after_cut).then_some(it.id.as_u64()) }
    }

    fn add(&mut self, sort: Sort, ended: &Started, is_after_cut: bool) {
        *self.0.entry(Self::key(sort, ended, is_after_cut)).or_default() += 1;
    }

    /// Uses up an end of `open`. Returns false if there is none.
    fn take(&mut self, sort: Sort, open: &Started) -> bool {
        [false, true].into_iter().any(|is_after_cut| {
            let count = self.0.get_mut(&Self::key(sort, open, is_after_cut));
            count.filter(|it| **it > 0).map(|it| *it -= 1).is_some()
        })
    }
}

fn read_open_intervals(memory: &dyn Memory, layout: &Layout) -> io::Result<Vec<Started>> {
    let words = memory.vector(&layout.slots)?;
    Ok(words.as_chunks().0.iter().filter_map(|&slot| Started::if_open(slot)).collect())
}

/// Reads the slots twice. A span that differs has ended, or has started after the cut.
fn read_open_spans(memory: &dyn Memory, layout: &Layout) -> io::Result<Vec<OpenSpan>> {
    let (before, after) = (memory.vector(&layout.spans)?, memory.vector(&layout.spans)?);
    let mut spans = Vec::new();
    for (before, &after) in before.as_chunks::<SPAN_WORDS>().0.iter().zip(after.as_chunks().0) {
        let [state, end, id, start] = after;
        if before[0] & state & SPAN_OPEN != 0 && before[2..] == [id, start] {
            let (id, thread_id) = (EventId::from_u64(id), (state >> 32) as u32);
            let span = Started { kind: StringId::INVALID, id, thread_id, start };
            let provisional_end = (u64::from(state as u32) >= SPAN_HOLD).then_some(end);
            spans.push(OpenSpan { span, provisional_end });
        }
    }
    Ok(spans)
}

fn all_open<'a>(
    intervals: &'a [Started],
    spans: &'a [OpenSpan],
) -> impl Iterator<Item = &'a Started> {
    intervals.iter().chain(spans.iter().map(|it| &it.span))
}

/// Returns the latest time in the ring.
fn read_cut(memory: &dyn Memory, layout: &Layout) -> io::Result<u64> {
    let lanes = memory.vector(&layout.lanes)?;
    let ends = lanes.chunks(LANE_WORDS).map(|lane| lane[LANE_LATEST]);
    let intervals = read_open_intervals(memory, layout)?;
    let spans = read_open_spans(memory, layout)?;
    let starts = all_open(&intervals, &spans).map(|it| it.start);
    Ok(ends.chain(starts).max().unwrap_or(0).min(MAX_TIME))
}

impl Snapshot {
    /// Reads a ring of `len` bytes. If its program is running, `now` returns the present time from
    /// the words of [the origin](ORIGIN_WORD).
    pub fn take(
        memory: &dyn Memory,
        len: u64,
        now: &dyn Fn([u64; 2]) -> Option<u64>,
    ) -> io::Result<Self> {
        let header =
            if len < 8 * HEADER_WORDS as u64 { [0; HEADER_WORDS] } else { memory.array(0)? };
        let layout = Layout::parse(header, len)?;
        let mut tries = 1;
        loop {
            let snapshot = Self::read(memory, &layout, now(memory.array(ORIGIN_WORD)?))?;
            if !snapshot.is_overtaken || tries == TRIES {
                return Ok(snapshot);
            }
            tries += 1;
        }
    }

    fn read(memory: &dyn Memory, layout: &Layout, now: Option<u64>) -> io::Result<Self> {
        let cut = read_cut(memory, layout)?;
        let open_intervals = read_open_intervals(memory, layout)?;
        let open_spans = read_open_spans(memory, layout)?;
        let listing = Listing::read(memory, layout)?;
        let control = memory.array::<CONTROL_WORDS>(0)?;
        let name_ids = memory.vector(&layout.names)?;
        let strings = Strings::read(memory, layout)?;
        let Log { records, complete_from } = listing.copy(memory)?;
        let mut metadata = vec![0; layout.metadata.len() * 8];
        LittleEndian::write_u64_into(&memory.vector(&layout.metadata)?, &mut metadata);
        metadata.truncate(control[METADATA_LEN_WORD] as usize);
        let mut snapshot = Self {
            metadata,
            names: names(name_ids, &strings),
            strings,
            records,
            open_intervals,
            open_spans,
            complete_from: FxHashMap::default(),
            all_complete_from: 0,
            end: cut.max(now.unwrap_or(0)).min(MAX_TIME),
            lost_events: 0,
            was_paused: false,
            has_evicted_names: control[EVICTED_WORD] != 0,
            is_overtaken: false,
        };
        snapshot.cut_at(cut);
        let had_events = !snapshot.records.is_empty() || complete_from.iter().any(|&it| it > 0);
        snapshot.keep_what_is_complete(complete_from);
        snapshot.records.sort_unstable_by_key(Record::order);

        let has_lost_all = had_events && snapshot.records.is_empty();
        snapshot.is_overtaken = now.is_some() && (has_lost_all || snapshot.lost_events > 0);
        let first_time = snapshot.complete_from.values().copied().min().unwrap_or(0);
        for (lane, words) in memory.vector(&layout.lanes)?.chunks(LANE_WORDS).enumerate() {
            let threads = snapshot.complete_from.iter().filter(|(id, _)| lane_of(**id) == lane);
            let from = threads.map(|(_, &time)| time).min().unwrap_or(complete_from[lane]);
            if words[LANE_LAST_LOSS] >= from {
                snapshot.lost_events = snapshot.lost_events.saturating_add(words[LANE_LOST]);
            }
        }
        snapshot.was_paused = control[RESUMED_WORD] > first_time;
        Ok(snapshot)
    }

    /// Makes each interval and span appear once: as ended if it ended by `cut`, or else as open.
    fn cut_at(&mut self, cut: u64) {
        let Self { records, open_intervals, open_spans, .. } = self;
        let starts = FxHashSet::from_iter(all_open(open_intervals, open_spans).map(|it| it.start));
        let (mut ends, mut later) = (Ends::default(), Vec::new());
        records.retain(|record| {
            let Record { kind, id, thread_id, first: start, time, .. } = *record;
            let sort = record.sort();
            if let Some(sort @ (Sort::Interval | Sort::Span)) = sort
                && start <= cut
            {
                let (kind, id) = (StringId::new(kind), EventId::from_u64(id));
                let started = Started { kind, id, thread_id, start };
                if starts.contains(&start) {
                    ends.add(sort, &started, time > cut);
                }
                if time > cut {
                    later.push((sort, started));
                }
            }
            time <= cut && sort.is_some()
        });
        open_intervals.retain(|it| it.start <= cut && !ends.take(Sort::Interval, it));
        open_spans.retain(|it| it.span.start <= cut && !ends.take(Sort::Span, &it.span));
        for (sort, started) in later {
            match sort {
                Sort::Span => open_spans.push(OpenSpan { span: started, provisional_end: None }),
                _ => open_intervals.push(started),
            }
        }
    }

    /// Drops each thread's events up to the last one whose record or string has been overwritten.
    fn keep_what_is_complete(&mut self, lanes: [u64; LANES]) {
        let Self { records, open_intervals, open_spans, strings, complete_from, end, .. } = self;
        let mut is_whole = strings.checker();
        let mut has_name = |id: u64| {
            let id = StringId::new(id).stored().as_u64();
            id < FIRST_REGULAR_STRING_ID || is_whole(id)
        };
        let of_lane = |thread_id| lanes[lane_of(thread_id)].min(*end);
        for Record { kind, id, thread_id, time, .. } in records.iter() {
            let from = complete_from.entry(*thread_id).or_insert_with(|| of_lane(*thread_id));
            if !(has_name(*kind) && has_name(*id)) {
                *from = (time + 1).max(*from);
            }
        }
        records.retain(|it| it.time >= complete_from[&it.thread_id]);

        let open = open_intervals.len() + open_spans.len();
        open_intervals.retain(|it| has_name(it.kind.as_u64()) && has_name(it.id.as_u64()));
        open_spans.retain(|it| has_name(it.span.id.as_u64()));
        self.lost_events = (open - open_intervals.len() - open_spans.len()) as u64;
        for Started { thread_id, .. } in all_open(open_intervals, open_spans) {
            complete_from.entry(*thread_id).or_insert_with(|| of_lane(*thread_id));
        }
        let all = complete_from.values().chain(&lanes).max();
        self.all_complete_from = all.map_or(0, |&time| time.min(*end));
    }
}

fn names(mut ids: Vec<u64>, strings: &Strings) -> BTreeMap<u64, Vec<u8>> {
    // Of two names for one key, the later has the higher id.
    ids.sort_unstable();
    ids.dedup();
    let mut is_whole = strings.checker();
    let mut names = BTreeMap::new();
    for id in ids {
        if is_whole(id)
            && let Some(text) = strings.text(id)
            && let Some((&key, name)) = text.split_first_chunk::<KEY_LEN>()
        {
            names.insert(u64::from_le_bytes(key), name.to_vec());
        }
    }
    names
}
