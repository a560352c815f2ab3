//! Adds up the intervals of a walk into numbered rows, with rustc's rules for each kind of event.

use super::walk::{SelfTime, Visit};
use super::{Durations, Row};
use crate::strings::Label;
use foldhash::HashMap;

#[inline(always)]
fn add(total: &mut u64, amount: u64) {
    *total = total.saturating_add(amount);
}

/// The earliest time on a thread that is already included in a row's total time.
#[derive(Clone, Copy)]
struct Covered {
    thread_id: u32,
    from: u64,
}

/// One row while it is being summed. `shortest` and `longest` are not `Option`s here, so that
/// updating them needs no branch.
pub(super) struct Totals {
    row: Row<()>,
    shortest: u64,
    longest: u64,
    /// For the thread of the row's latest interval. `None` if the row has no interval yet.
    covered: Option<Covered>,
}

impl Totals {
    /// Counts an interval that has been [entered](Tally::enter).
    #[inline(always)]
    pub(super) fn count(&mut self, visit: &Visit<'_>, is_run: bool) {
        let (row, kind, duration) = (&mut self.row, visit.interval.kind, visit.duration);
        row.count += u64::from(is_run);
        // A time range clips the sums, but the minimum, maximum and histogram use the full length.
        let whole = visit.interval.end - visit.interval.start;
        if visit.keeps_duration && is_run {
            Durations::record(&mut row.durations, whole);
        }
        self.shortest = self.shortest.min(whole);
        self.longest = self.longest.max(whole);
        if kind.is_plain_work() {
            row.cache_misses += 1;
        } else if kind == Label::QUERY_BLOCKED {
            add(&mut row.blocked_time, duration);
        } else if kind == Label::INCREMENTAL_HASHING {
            return;
        }
        add(&mut row.summed_time, duration);
    }
}

#[derive(PartialEq, Eq, Hash)]
struct RowOnThread {
    slot: usize,
    thread_id: u32,
}

#[derive(Default)]
pub(super) struct Tally {
    totals: Vec<Totals>,
    covered_elsewhere: HashMap<RowOnThread, u64>,
}

impl Tally {
    /// Adds the part of the interval that is not yet covered to the total time of row `slot`.
    #[inline(always)]
    pub(super) fn enter(&mut self, slot: usize, visit: &Visit<'_>) -> &mut Totals {
        if slot >= self.totals.len() {
            self.make_room(slot);
        }
        let (thread_id, span) = (visit.interval.thread_id, &visit.span);
        let totals = &mut self.totals[slot];
        let from = match totals.covered {
            Some(covered) if covered.thread_id == thread_id => covered.from,
            latest => switch_thread(&mut self.covered_elsewhere, slot, latest, thread_id),
        };
        add(&mut totals.row.total_time, span.end.min(from).saturating_sub(span.start));
        totals.covered = Some(Covered { thread_id, from: from.min(span.start) });
        totals
    }

    #[inline(always)]
    pub(super) fn account(&mut self, slot: usize, kind: Label, change: SelfTime) {
        let row = &mut self.totals[slot].row;
        change.apply(&mut row.self_time);
        match kind {
            Label::INCREMENTAL_LOAD => change.apply(&mut row.load_time),
            Label::INCREMENTAL_HASHING => change.apply(&mut row.hashing_time),
            _ => {}
        }
    }

    #[cold]
    fn make_room(&mut self, slot: usize) {
        let empty = || Totals { row: Row::new(()), shortest: u64::MAX, longest: 0, covered: None };
        self.totals.resize_with(slot + 1, empty);
    }

    /// Returns the row in `slot`, or `None` if it has no interval.
    pub(super) fn row(&self, slot: usize) -> Option<Row<()>> {
        let totals = self.totals.get(slot).filter(|totals| totals.covered.is_some())?;
        let if_counted = |duration| (totals.shortest <= totals.longest).then_some(duration);
        let (shortest, longest) = (if_counted(totals.shortest), if_counted(totals.longest));
        Some(Row { shortest, longest, ..totals.row.clone() })
    }

    /// Returns the number of slots.
    pub(super) fn len(&self) -> usize {
        self.totals.len()
    }
}

#[cold]
fn switch_thread(
    elsewhere: &mut HashMap<RowOnThread, u64>,
    slot: usize,
    latest: Option<Covered>,
    thread_id: u32,
) -> u64 {
    let Some(latest) = latest else { return u64::MAX };
    elsewhere.insert(RowOnThread { slot, thread_id: latest.thread_id }, latest.from);
    elsewhere.get(&RowOnThread { slot, thread_id }).copied().unwrap_or(u64::MAX)
}
