//! Perfetto's protobuf format.
//!
//! It has begins and ends instead of intervals. The viewer sorts them by time and keeps the file's
//! order among equal times, where ends must precede begins and a parent its children. Writing all
//! ends, and then all begins in the walk's order, achieves that without holding any in memory.

mod proto;

use super::{Cutoff, Process};
use crate::analysis::walk::{Interval, Times, Visitor, walk_once};
use crate::events::NameMatcher;
use crate::strings::{Labels, Strings};
use flate2::write::ZlibEncoder;
use proto::{
    DebugAnnotation, InternedData, InternedText, TracePacket, TrackDescriptor, TrackEvent,
};
use rustc_hash::FxHashMap;
use std::io::{self, Write};

/// A compressed packet must stay under 512 KiB.
const CHUNK_SIZE: usize = 400 * 1024;
/// The interned text to remember before starting afresh.
const MAX_INTERNED_BYTES: usize = 32 << 20;
/// Clear of real process ids, which the viewer keeps in the same space as thread ids.
const FIRST_TID: i32 = 1 << 23;

#[derive(Default)]
struct Interner {
    iids: FxHashMap<String, u64>,
    bytes: usize,
}

impl Interner {
    fn iid(&mut self, text: &str, announced: &mut Vec<InternedText>) -> u64 {
        if let Some(&iid) = self.iids.get(text) {
            return iid;
        }
        let iid = self.iids.len() as u64 + 1;
        self.iids.insert(text.to_owned(), iid);
        self.bytes += text.len() + size_of::<InternedText>();
        announced.push(InternedText { iid, text: text.to_owned() });
        iid
    }
}

#[derive(Default)]
struct Interned {
    categories: Interner,
    names: Interner,
    arg_names: Interner,
    args: Interner,
    is_announced: bool,
}

pub(super) struct PerfettoEncoder<W> {
    output: W,
    chunk: Vec<u8>,
    interned: Interned,
    track_count: u64,
}

impl<W: Write> PerfettoEncoder<W> {
    pub(super) fn new(output: W) -> Self {
        Self { output, chunk: Vec::new(), interned: Interned::default(), track_count: 0 }
    }

    pub(super) fn add(&mut self, process: &Process<'_>, cutoff: &mut Cutoff) -> io::Result<()> {
        let pid = (process.pid & i32::MAX as u32).max(1) as i32;
        let about = proto::ProcessDescriptor { pid, process_name: process.name.to_owned() };
        self.add_track(TrackDescriptor { process: Some(about), ..Default::default() })?;
        let mut tracks = FxHashMap::default();
        for lane in process.lanes.all() {
            let tid = FIRST_TID.wrapping_add(self.track_count as i32);
            let about = proto::ThreadDescriptor { pid, tid, thread_name: format!("thread {lane}") };
            tracks.insert(
                lane,
                self.add_track(TrackDescriptor { thread: Some(about), ..Default::default() })?,
            );
        }

        // Both passes must admit the same intervals, and only one may count them.
        for (writes_begins, cutoff) in [(false, &mut cutoff.clone()), (true, cutoff)] {
            let pass = Pass {
                encoder: self,
                process,
                tracks: &tracks,
                labels: process.data.labels(),
                strings: process.data.strings(),
                matcher: NameMatcher::new(process.filter),
                cutoff,
                writes_begins,
                result: Ok(()),
            };
            walk_once(process.data, process.filter, pass).result?;
        }
        Ok(())
    }

    fn add_track(&mut self, track: TrackDescriptor) -> io::Result<u64> {
        self.track_count += 1;
        let track_descriptor = Some(TrackDescriptor { uuid: self.track_count, ..track });
        self.push(TracePacket { track_descriptor, ..Default::default() })?;
        Ok(self.track_count)
    }

    fn push(&mut self, packet: TracePacket) -> io::Result<()> {
        let is_first = !std::mem::replace(&mut self.interned.is_announced, true);
        let cleared = if is_first { proto::INCREMENTAL_STATE_CLEARED } else { 0 };
        let sequence_flags =
            Some(packet.sequence_flags.unwrap_or(0) | cleared).filter(|&flags| flags != 0);
        let packet = TracePacket { trusted_packet_sequence_id: Some(1), sequence_flags, ..packet };
        prost::encoding::message::encode(proto::TRACE_PACKET_FIELD, &packet, &mut self.chunk);
        if self.interned.args.bytes + self.interned.names.bytes > MAX_INTERNED_BYTES {
            self.interned = Interned::default();
        }
        if self.chunk.len() >= CHUNK_SIZE { self.write_chunk() } else { Ok(()) }
    }

    fn write_chunk(&mut self) -> io::Result<()> {
        let mut compressor = ZlibEncoder::new(Vec::new(), flate2::Compression::default());
        compressor.write_all(&self.chunk)?;
        let packet =
            TracePacket { compressed_packets: Some(compressor.finish()?), ..Default::default() };
        self.chunk.clear();
        prost::encoding::message::encode(proto::TRACE_PACKET_FIELD, &packet, &mut self.chunk);
        self.output.write_all(&self.chunk)?;
        self.chunk.clear();
        Ok(())
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.write_chunk()?;
        self.output.flush()
    }
}

struct Pass<'a, W> {
    encoder: &'a mut PerfettoEncoder<W>,
    process: &'a Process<'a>,
    tracks: &'a FxHashMap<u32, u64>,
    labels: Labels<'a>,
    strings: Strings<'a>,
    matcher: NameMatcher<'a>,
    cutoff: &'a mut Cutoff,
    writes_begins: bool,
    result: io::Result<()>,
}

impl<W: Write> Pass<'_, W> {
    fn write(&mut self, interval: &Interval, times: &Times) -> io::Result<()> {
        let id = interval.raw.event_id.to_string_id();
        let (kind, label) = (self.labels.of(interval.raw.event_kind), self.labels.of(id));
        let duration = interval.raw.end_value().saturating_sub(interval.start);
        if !self.matcher.takes(&self.labels, kind, label) || !self.cutoff.admits(duration) {
            return Ok(());
        }
        let lane = self.process.lanes.of(interval.raw.thread_id);
        let mut event = TrackEvent {
            track_uuid: self.tracks.get(&lane).copied().unwrap_or(0),
            ..Default::default()
        };
        let mut packet = TracePacket::default();
        if self.writes_begins {
            let (interned, mut new) = (&mut self.encoder.interned, InternedData::default());
            // An end at the time of its own begin would sort before it.
            event.kind = if times.span.is_empty() { proto::INSTANT } else { proto::SLICE_BEGIN };
            event
                .category_iids
                .push(interned.categories.iid(self.labels.text(kind), &mut new.event_categories));
            event.name_iid = interned.names.iid(self.labels.text(label), &mut new.event_names);
            let mut annotate = |name: &str, value: &str| {
                event.debug_annotations.push(DebugAnnotation {
                    name_iid: interned.arg_names.iid(name, &mut new.debug_annotation_names),
                    string_value_iid: interned
                        .args
                        .iid(value, &mut new.debug_annotation_string_values),
                });
            };
            for (position, arg) in self.strings.name(id).args.iter().enumerate() {
                annotate(&format!("arg{position}"), arg);
            }
            if self.process.data.never_ended(interval.index) {
                annotate("never_ended", "true");
            }
            packet.timestamp = Some(self.process.offset + times.span.start);
            packet.sequence_flags = Some(proto::NEEDS_INCREMENTAL_STATE);
            packet.interned_data = Some(new).filter(|new| *new != InternedData::default());
        } else if times.span.is_empty() {
            return Ok(());
        } else {
            event.kind = proto::SLICE_END;
            packet.timestamp = Some(self.process.offset + times.span.end);
        }
        self.encoder.push(TracePacket { track_event: Some(event), ..packet })
    }
}

impl<W: Write> Visitor for Pass<'_, W> {
    type Frame = ();

    fn enter(&mut self, interval: &Interval, times: Times, _: Option<&()>) {
        if self.result.is_ok() {
            self.result = self.write(interval, &times);
        }
    }

    fn leave(&mut self, (): (), _: u64) {}
}
