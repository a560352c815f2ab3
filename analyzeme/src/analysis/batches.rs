//! Decodes a profile's events in parallel batches, from last to first.

use super::decode::{Decoder, Found, Interval, LabelPoints, Needs, Points};
use crate::events::{ProfilingData, TimedFilter};
use crate::finding::FindingKind;
use crate::parallel::{Width, in_order};
use measureme::PageTag;
use std::cell::RefCell;
use std::ops::Range;

/// Small enough to fit in the CPU cache, and large enough to be worth a job.
const EVENTS_IN_BATCH: usize = 8 * 1024;

struct Batch {
    indices: Range<usize>,
    intervals: Vec<Interval>,
    points: Vec<LabelPoints>,
}

/// Calls `take` with the intervals of each batch, and adds up each label's points in `totals`.
///
/// `take` is not generic, so that all visitors share one instantiation of the pipeline.
pub(super) fn decode_backwards(
    data: &ProfilingData,
    filter: &TimedFilter<'_, '_>,
    needs: Needs,
    totals: &mut Vec<Points>,
    take: &mut dyn FnMut(&[Interval]),
) -> Found {
    let records = data.container.events();
    let mut releaser = data.container.stream(PageTag::Events).releaser();
    // Reuse the buffers: allocating one costs more than filling it.
    let buffers = RefCell::new(Vec::new());
    let batches = records.ranges(EVENTS_IN_BATCH).rev().map(|indices| Batch {
        indices,
        intervals: buffers.borrow_mut().pop().unwrap_or_default(),
        points: Vec::new(),
    });
    let decode = |decoder: &mut Decoder<'_>, mut batch: Batch| {
        batch.intervals.clear();
        decoder.decode(batch.indices.clone(), &mut batch.intervals);
        batch.points = decoder.take_points();
        batch
    };
    let finish = |Batch { indices, intervals, points }| {
        for LabelPoints { label, points } in points {
            label.slot(totals).add_earlier(points);
        }
        take(&intervals);
        releaser.advance_to(records.addr_of(indices.start));
        buffers.borrow_mut().push(intervals);
    };

    let new_decoder = || Decoder::new(data, filter, needs);
    let mut found = Found::default();
    for decoder in in_order(Width::PIECES, batches, new_decoder, decode, finish) {
        found.add(decoder.found);
    }
    // A few unnamed queries are normal. Report them only if no query has a name.
    if found.has_named_query {
        found.faults.remove(FindingKind::UnnamedQueries);
    }
    found
}
