//! Perfetto's protobuf format.
//!
//! It has begins and ends instead of intervals. The viewer sorts them by time and keeps the file's
//! order among equal times, where ends must precede begins and a parent its children. Writing all
//! ends, and then all begins in the walk's order, achieves that without holding any in memory.

mod names;
mod packets;
mod proto;

use super::{Cutoff, Process};
use crate::analysis::Needs;
use crate::analysis::walk::{Visit, Visitor, find_tangled_threads, walk_untangling};
use crate::parallel::{Width, with_pipeline};
use foldhash::HashMap;
use names::{Interned, Namer};
use packets::Chunk;
use proto::{InternedData, TracePacket, TrackDescriptor, TrackEvent};
use std::io::{self, Write};

/// Clear of real process ids, which the viewer keeps in the same space as thread ids.
const FIRST_TID: i32 = 1 << 23;
/// The viewer drops a deeper slice's begin, and then takes its end for that of an outer one.
const MAX_DEPTH: usize = 512;

/// The packets so far, whose meaning depends on those before them.
#[derive(Default)]
struct Sequence {
    chunk: Chunk,
    interned: Interned,
    track_count: u64,
}

impl Sequence {
    fn add_track(&mut self, track: TrackDescriptor) -> u64 {
        self.track_count += 1;
        let track_descriptor = Some(TrackDescriptor { uuid: self.track_count, ..track });
        self.push(&mut TracePacket { track_descriptor, ..Default::default() });
        self.track_count
    }

    fn push(&mut self, packet: &mut TracePacket) {
        if !std::mem::replace(&mut self.interned.is_announced, true) {
            *packet.sequence_flags.get_or_insert(0) |= proto::INCREMENTAL_STATE_CLEARED;
        }
        packet.trusted_packet_sequence_id = Some(1);
        self.chunk.push(packet);
    }
}

pub(super) struct PerfettoEncoder<W> {
    output: W,
    sequence: Sequence,
}

impl<W: Write> PerfettoEncoder<W> {
    pub(super) fn new(output: W) -> Self {
        Self { output, sequence: Sequence::default() }
    }

    pub(super) fn add(&mut self, process: &Process<'_>, cutoff: &mut Cutoff) -> io::Result<()> {
        let Self { output, sequence } = self;
        let tangles = find_tangled_threads(process.data, process.filter);
        let compress = |(): &mut (), chunk: Chunk| chunk.compress();
        let written = with_pipeline(
            Width::PIECES,
            || (),
            compress,
            |pipeline| {
                let mut send = |chunk| match pipeline.push(chunk) {
                    Some(compressed) => output.write_all(&compressed?),
                    None => Ok(()),
                };
                let tracks = add_tracks(sequence, process, &mut send)?;
                // Both passes must admit the same intervals, and only one may count them.
                let begins = Some(Namer::new(process.data));
                for (namer, cutoff) in [(None, &mut cutoff.clone()), (begins, cutoff)] {
                    let needs = if namer.is_some() { Needs::LABELS } else { Needs::NOTHING };
                    let pass = Pass {
                        sequence,
                        send: &mut send,
                        process,
                        tracks: &tracks,
                        cutoff,
                        namer,
                        packet: TracePacket::default(),
                        result: Ok(()),
                    };
                    walk_untangling(process.data, process.filter, needs, &tangles, pass)
                        .visitor
                        .result?;
                }
                while let Some(compressed) = pipeline.pop() {
                    output.write_all(&compressed?)?;
                }
                Ok(())
            },
        );
        written.outcome
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.output.write_all(&self.sequence.chunk.compress()?)?;
        self.output.flush()
    }
}

/// Returns the track of each lane.
fn add_tracks(
    sequence: &mut Sequence,
    process: &Process<'_>,
    mut send: impl FnMut(Chunk) -> io::Result<()>,
) -> io::Result<HashMap<u32, u64>> {
    let pid = (process.pid & i32::MAX as u32).max(1) as i32;
    let about = proto::ProcessDescriptor { pid, process_name: process.name.to_owned() };
    sequence.add_track(TrackDescriptor { process: Some(about), ..Default::default() });
    let mut tracks = HashMap::default();
    for lane in process.lanes.all() {
        let tid = FIRST_TID.wrapping_add(sequence.track_count as i32);
        let thread =
            Some(proto::ThreadDescriptor { pid, tid, thread_name: format!("thread {lane}") });
        tracks.insert(lane, sequence.add_track(TrackDescriptor { thread, ..Default::default() }));
        sequence.chunk.take_if_full().map_or(Ok(()), &mut send)?;
    }
    Ok(tracks)
}

struct Pass<'a, 'p> {
    sequence: &'a mut Sequence,
    send: &'a mut dyn FnMut(Chunk) -> io::Result<()>,
    process: &'a Process<'p>,
    tracks: &'a HashMap<u32, u64>,
    cutoff: &'a mut Cutoff,
    /// Present in the pass that writes the begins.
    namer: Option<Namer<'p>>,
    /// Used again and again, as it is large.
    packet: TracePacket,
    result: io::Result<()>,
}

impl Pass<'_, '_> {
    fn write(&mut self, Visit { interval, span, .. }: &Visit<'_>) -> io::Result<()> {
        let packet = &mut self.packet;
        let event = packet.track_event.get_or_insert_with(TrackEvent::default);
        let lane = self.process.lanes.of(interval.thread_id);
        event.track_uuid = self.tracks.get(&lane).copied().unwrap_or(0);
        match &mut self.namer {
            Some(namer) => {
                // An end at the time of its own begin would sort before it.
                event.kind = if span.is_empty() { proto::INSTANT } else { proto::SLICE_BEGIN };
                event.debug_annotations.clear();
                let new = namer.name(interval, event, &mut self.sequence.interned);
                packet.interned_data = Some(new).filter(|new| *new != InternedData::default());
                packet.timestamp = Some(self.process.offset + span.start);
                packet.sequence_flags = Some(proto::NEEDS_INCREMENTAL_STATE);
            }
            None if span.is_empty() => return Ok(()),
            None => {
                event.kind = proto::SLICE_END;
                packet.timestamp = Some(self.process.offset + span.end);
                packet.sequence_flags = None;
            }
        }
        self.sequence.push(packet);
        self.sequence.chunk.take_if_full().map_or(Ok(()), &mut self.send)
    }
}

impl Visitor for Pass<'_, '_> {
    /// How many slices are open, this one included if it was written.
    type Frame = usize;

    fn enter(&mut self, visit: Visit<'_>, parent: Option<&usize>) -> usize {
        let depth = parent.copied().unwrap_or(0);
        let duration = visit.interval.end - visit.interval.start;
        if self.result.is_err() || !visit.is_taken || !self.cutoff.admits(duration) {
            return depth;
        }
        if depth >= MAX_DEPTH {
            self.cutoff.counts.written -= 1;
            self.cutoff.counts.folded += 1;
            return depth;
        }
        self.result = self.write(&visit);
        depth + 1
    }

    fn leave(&mut self, _: usize, _: u64) {}
}
