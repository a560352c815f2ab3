//! Writes a snapshot as a version 9 profile.

use super::layout::Sort;
use super::log::Record;
use super::snapshot::{OpenSpan, Snapshot};
use crate::format::ids::{
    Addr, EventId, FIRST_REGULAR_STRING_ID, MAX_USER_VIRTUAL_STRING_ID, StringId,
};
use crate::format::index::{ALL_THREADS, IndexEntry};
use crate::format::kinds;
use crate::format::side_file::Started;
use crate::format::wide_event::{Values, WideEvent};
use crate::format::writer::ProfileWriter;
use rustc_hash::FxHashMap;
use std::io::{self, Write};

/// The size of a written profile.
#[derive(Clone, Copy, Debug, Default)]
pub struct Written {
    pub events: u64,
    pub bytes: u64,
    pub pages: u64,
}

struct Copier<'a> {
    snapshot: &'a Snapshot,
    writer: ProfileWriter<&'a mut dyn Write>,
    /// The profile's id for each of the ring's.
    ids: FxHashMap<u64, StringId>,
    /// The same for the few kinds and labels that only the profile has.
    own_ids: Vec<(&'static str, StringId)>,
}

impl Snapshot {
    pub fn write_profile(&self, output: &mut dyn Write) -> io::Result<Written> {
        let writer = ProfileWriter::start(output as &mut dyn Write, &self.metadata)?;
        let mut copier =
            Copier { snapshot: self, writer, ids: FxHashMap::default(), own_ids: Vec::new() };
        copier.marks()?;
        copier.gaps()?;
        self.records.iter().try_for_each(|it| copier.record(it))?;
        copier.open_events()?;
        let events = copier.writer.event_count();
        copier.writer.end_with(IndexEntry::close_mark())?;
        Ok(Written { events, bytes: copier.writer.bytes, pages: copier.writer.pages })
    }
}

impl Copier<'_> {
    fn marks(&mut self) -> io::Result<()> {
        let Snapshot { names, complete_from, all_complete_from, lost_events, was_paused, .. } =
            self.snapshot;
        for (&key, name) in names {
            let mut entry = IndexEntry { id: StringId::new(key), addr: Addr(0) };
            if key <= MAX_USER_VIRTUAL_STRING_ID
                || entry.named_thread().is_some_and(|it| complete_from.contains_key(&it))
            {
                entry.addr = self.writer.string(name)?.to_addr();
                self.writer.mark(entry)?;
            }
        }
        let mut threads = Vec::from_iter(complete_from.iter().map(|(&id, &time)| (id, time)));
        threads.sort_unstable();
        threads.pop_if(|(thread_id, _)| *thread_id == ALL_THREADS);
        threads.push((ALL_THREADS, *all_complete_from));
        for (thread_id, time) in threads {
            self.writer.mark(IndexEntry::complete_from_mark(thread_id, time))?;
        }
        self.writer.mark(IndexEntry::last_time_mark(self.snapshot.end))?;
        if *lost_events > 0 {
            self.writer.mark(IndexEntry::lost_mark(*lost_events))?;
        }
        if *was_paused {
            self.writer.mark(IndexEntry::pause_mark())?;
        }
        Ok(())
    }

    /// Adds a placeholder child to each interval that began before its thread's events are
    /// complete. Readers would otherwise count the overwritten children as its self time.
    fn gaps(&mut self) -> io::Result<()> {
        let Snapshot { records, open_intervals, complete_from, end, .. } = self.snapshot;
        let ended = records.iter().filter(|it| it.sort() == Some(Sort::Interval));
        let ended = ended.map(|it| (it.thread_id, it.first));
        let all = ended.chain(open_intervals.iter().map(|it| (it.thread_id, it.start)));
        let mut starts = Vec::from_iter(all.filter(|(id, start)| *start < complete_from[id]));
        starts.sort_unstable();
        starts.dedup();
        for (position, &(thread_id, start)) in starts.iter().enumerate() {
            let inner = starts.get(position + 1).filter(|it| it.0 == thread_id);
            let end = inner.map_or(complete_from[&thread_id].min(*end), |it| it.1);
            let (kind, label) = (self.own(kinds::GAP)?, self.own(kinds::OVERWRITTEN)?);
            let (id, values) = (EventId::from_label(label), Values::Interval { start, end });
            self.writer.event(WideEvent { kind, id, thread_id, values })?;
        }
        Ok(())
    }

    fn record(&mut self, record: &Record) -> io::Result<()> {
        let Record { kind, id, thread_id, first, time, .. } = *record;
        let values = match record.sort() {
            Some(Sort::Interval) => Values::Interval { start: first.min(time), end: time },
            Some(Sort::Instant) => Values::Instant(time),
            Some(Sort::Integer) => Values::Integer(first),
            Some(Sort::Span) | None => {
                self.span_step(kinds::SPAN_START, id, thread_id, first)?;
                self.span_step(kinds::SPAN_END, id, thread_id, time)?;
                return self.span_step(kinds::SPAN, id, thread_id, first);
            }
        };
        let (kind, id) = (self.copy(kind)?, EventId::from_label(self.copy(id)?));
        self.writer.event(WideEvent { kind, id, thread_id, values })
    }

    fn open_events(&mut self) -> io::Result<()> {
        let Snapshot { open_intervals, open_spans, end, .. } = self.snapshot;
        for OpenSpan { span: Started { id, thread_id, start, .. }, provisional_end } in open_spans {
            self.span_step(kinds::SPAN_START, id.as_u64(), *thread_id, *start)?;
            if let Some(end) = provisional_end {
                self.span_step(kinds::SPAN_END, id.as_u64(), *thread_id, *end)?;
                self.span_step(kinds::SPAN_HOLD, id.as_u64(), *thread_id, *start)?;
            }
        }
        let mut open = open_intervals.clone();
        Started::sort_outer_first(&mut open);
        // In a profile, children come before their parents.
        for mut interval in open.into_iter().rev() {
            interval.kind = self.copy(interval.kind.as_u64())?;
            interval.id = EventId::from_label(self.copy(interval.id.as_u64())?);
            self.writer.mark_next_as_open()?;
            self.writer.event(interval.ended_at(*end))?;
        }
        Ok(())
    }

    fn span_step(
        &mut self,
        kind: &'static str,
        id: u64,
        thread_id: u32,
        time: u64,
    ) -> io::Result<()> {
        let (kind, id) = (self.own(kind)?, EventId::from_label(self.copy(id)?));
        self.writer.event(WideEvent { kind, id, thread_id, values: Values::Integer(time) })
    }

    fn own(&mut self, text: &'static str) -> io::Result<StringId> {
        if let Some(&(_, id)) = self.own_ids.iter().find(|(known, _)| *known == text) {
            return Ok(id);
        }
        self.writer.string(text.as_bytes()).inspect(|&id| self.own_ids.push((text, id)))
    }

    fn copy(&mut self, id: u64) -> io::Result<StringId> {
        let Snapshot { names, has_evicted_names, .. } = self.snapshot;
        if id <= MAX_USER_VIRTUAL_STRING_ID && *has_evicted_names && !names.contains_key(&id) {
            return self.own(kinds::OVERWRITTEN);
        }
        if id < FIRST_REGULAR_STRING_ID {
            return Ok(StringId::new(id));
        }
        if let Some(&copy) = self.ids.get(&id) {
            return Ok(copy);
        }
        let text = self.snapshot.strings.text(id);
        let copy = text.map_or(Ok(StringId::INVALID), |text| self.writer.string(&text))?;
        self.ids.insert(id, copy);
        Ok(copy)
    }
}
