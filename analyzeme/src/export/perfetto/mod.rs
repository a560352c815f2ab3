//! Perfetto's protobuf format.
//!
//! The format has begin and end events instead of intervals. The viewer sorts them by time, and
//! keeps the file's order for equal times. At equal times, ends must precede begins, and a parent
//! must precede its children. Writing all ends first, then all begins in the walk's order, achieves
//! that with only one batch in memory.

mod names;
mod packets;
mod proto;
mod tracks;
mod unnested;
mod wire;

use super::{Cutoff, Process};
use crate::analysis::walk::{Visit, Visitor, find_nesting_fixes, walk_with_fixes};
use crate::analysis::{Interval, Needs};
use crate::parallel::{Pipeline, Width, with_pipeline};
use foldhash::HashMap;
use names::{Named, Namer};
use packets::Packets;
use proto::TracePacket;
use std::io::{self, Write};
use tracks::Tracks;

/// The viewer drops the begin of a deeper slice, and then matches its end to an outer slice.
const MAX_DEPTH: usize = 512;
/// Each batch interns its strings separately, so that batches can be encoded in parallel.
const EVENTS_IN_BATCH: usize = 48 * 1024;

/// Writes one process. `track_count` is the number of tracks in the file so far.
pub(super) fn write(
    process: &Process<'_>,
    cutoff: &mut Cutoff,
    track_count: &mut u64,
    mut output: impl Write,
) -> io::Result<()> {
    let mut packets = Packets::default();
    let tracks = Tracks::start(process, track_count, &mut packets)?;
    output.write_all(&packets.finish()?)?;
    let Process { data, filter, .. } = *process;
    let fixes = find_nesting_fixes(data, filter);
    let encode = |(): &mut (), events: Vec<SliceEvent>| encode(&events, process, &tracks.by_lane);
    let write_slices = |pipeline: &mut Pipeline<'_, _, io::Result<Vec<u8>>>| -> io::Result<()> {
        let mut send = |events| match pipeline.push(events) {
            Some(bytes) => output.write_all(&bytes?),
            None => Ok(()),
        };
        // Both passes must admit the same intervals, but only one may count them.
        for (side, cutoff) in [(Side::End, &mut cutoff.clone()), (Side::Begin, cutoff)] {
            let needs = if side == Side::Begin { Needs::LABELS } else { Needs::NOTHING };
            let pass = Pass { side, cutoff, events: Vec::new(), send: &mut send, result: Ok(()) };
            let Pass { result, events, .. } =
                walk_with_fixes(data, filter, needs, &fixes, pass).visitor;
            result.and_then(|()| send(events))?;
        }
        while let Some(bytes) = pipeline.pop() {
            output.write_all(&bytes?)?;
        }
        Ok(())
    };
    with_pipeline(Width::BLOCKS, || (), encode, write_slices).outcome?;
    unnested::write(process, tracks, cutoff, output)
}

/// A begin, an end or an instant.
struct SliceEvent {
    interval: Interval,
    time: u64,
    kind: i32,
}

fn encode(
    events: &[SliceEvent],
    process: &Process<'_>,
    tracks: &HashMap<u32, u64>,
) -> io::Result<Vec<u8>> {
    let (mut packets, mut namer) = (Packets::default(), Namer::new(process.data));
    // The packet can be reused: a batch has only ends or no ends, so no field is left stale.
    let mut packet = TracePacket::default();
    for SliceEvent { interval, time, kind } in events {
        packet.timestamp = Some(process.offset + time);
        let event = packet.track_event.get_or_insert_default();
        event.kind = *kind;
        event.track_uuid = tracks.get(&process.lanes.of(interval.thread_id)).copied().unwrap_or(0);
        if *kind != proto::SLICE_END {
            let Interval { index, kind, label, .. } = *interval;
            let never_ended = process.data.never_ended(index);
            namer.name(Named { index, kind, label, never_ended }, &mut packet);
        }
        packets.push(&mut packet)?;
    }
    packets.finish()
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Begin,
    End,
}

struct Pass<'a> {
    side: Side,
    cutoff: &'a mut Cutoff,
    events: Vec<SliceEvent>,
    send: &'a mut dyn FnMut(Vec<SliceEvent>) -> io::Result<()>,
    result: io::Result<()>,
}

impl Pass<'_> {
    fn push(&mut self, Visit { interval, span, .. }: Visit<'_>) {
        // An end with the same time as its begin would sort before it, so write an instant.
        let (kind, time) = match (self.side, span.is_empty()) {
            (Side::Begin, true) => (proto::INSTANT, span.start),
            (Side::Begin, false) => (proto::SLICE_BEGIN, span.start),
            (Side::End, true) => return,
            (Side::End, false) => (proto::SLICE_END, span.end),
        };
        self.events.push(SliceEvent { interval: *interval, time, kind });
        if self.events.len() == EVENTS_IN_BATCH {
            let full = std::mem::replace(&mut self.events, Vec::with_capacity(EVENTS_IN_BATCH));
            self.result = (self.send)(full);
        }
    }
}

impl Visitor for Pass<'_> {
    /// The number of open slices, including this one if it was written.
    type Frame = usize;

    fn enter(&mut self, visit: Visit<'_>, parent: Option<&usize>) -> usize {
        let depth = parent.copied().unwrap_or(0);
        let duration = visit.interval.end - visit.interval.start;
        if self.result.is_err() || !visit.is_selected || !self.cutoff.admits(duration) {
            return depth;
        }
        if depth >= MAX_DEPTH {
            self.cutoff.counts.written -= 1;
            self.cutoff.counts.folded += 1;
            return depth;
        }
        self.push(visit);
        depth + 1
    }
}
