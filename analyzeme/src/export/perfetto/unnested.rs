//! Instants, counters and async spans.

use super::names::{Named, Namer};
use super::packets::Packets;
use super::proto::{self, TracePacket, TrackEvent};
use super::tracks::Tracks;
use super::{Cutoff, Process};
use crate::analysis::{AsyncSpan, Point, Unnested};
use crate::events::EventRef;
use crate::strings::Label;
use foldhash::HashMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;
use std::io::{self, Write};

struct Slice {
    named: Named,
    start: u64,
    end: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct BusyTrack {
    until: u64,
    uuid: u64,
}

struct Encoder<'a, W> {
    process: &'a Process<'a>,
    tracks: Tracks<'a>,
    namer: Namer<'a>,
    counters: HashMap<[Label; 2], u64>,
    packets: Packets,
    output: W,
}

pub(super) fn write<'a>(
    process: &'a Process<'a>,
    tracks: Tracks<'a>,
    cutoff: &mut Cutoff,
    output: impl Write,
) -> io::Result<()> {
    let (namer, packets) = (Namer::new(process.data), Packets::default());
    let mut encoder =
        Encoder { process, tracks, namer, counters: HashMap::default(), packets, output };
    let (mut slices, mut labels) = (Vec::new(), process.data.labels());
    let mut label_of = |event: EventRef<'_>| labels.of(event.id());
    process.data.for_each_unnested(process.filter, process.kinds, |unnested| match unnested {
        _ if !cutoff.admits_unnested(&unnested) => Ok(()),
        Unnested::Instant(point) => encoder.instant(point, label_of(point.event)),
        Unnested::Integer { point, value } => encoder.counter(point, label_of(point.event), value),
        Unnested::Span(AsyncSpan { event, start, end, never_ended }) => {
            let named = Named {
                index: event.index,
                kind: Label::SPAN,
                label: label_of(event),
                never_ended,
            };
            slices.push(Slice { named, start, end });
            Ok(())
        }
    })?;
    encoder.spans(slices)?;
    encoder.output.write_all(&encoder.packets.finish()?)
}

impl<W: Write> Encoder<'_, W> {
    fn instant(&mut self, Point { event, kind, time }: Point<'_>, label: Label) -> io::Result<()> {
        let lane = self.process.lanes.of(event.thread_id());
        let track = self.tracks.of_lane(lane, &mut self.packets)?;
        let named = Named { index: event.index, kind, label, never_ended: false };
        self.push(time, TrackEvent::on(track, proto::INSTANT), Some(named))
    }

    fn counter(&mut self, point: Point<'_>, label: Label, value: u64) -> io::Result<()> {
        let track = match self.counters.entry([point.kind, label]) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                let counter = Some(proto::CounterDescriptor {});
                *new.insert(self.tracks.add_named(label, counter, &mut self.packets)?)
            }
        };
        let counter_value = Some(value as i64);
        let event = TrackEvent { counter_value, ..TrackEvent::on(track, proto::COUNTER) };
        self.push(point.time, event, None)
    }

    /// Writes the spans. Slices on a track must nest, so each span goes on a track of its label
    /// that is free at its start.
    fn spans(&mut self, mut slices: Vec<Slice>) -> io::Result<()> {
        slices.sort_unstable_by_key(|slice| (slice.start, slice.named.index));
        let mut by_label = HashMap::<Label, BinaryHeap<Reverse<BusyTrack>>>::default();
        for Slice { named, start, end } in slices {
            let busy = by_label.entry(named.label).or_default();
            let is_free = busy.peek().is_some_and(|Reverse(track)| track.until <= start);
            let uuid = match if is_free { busy.pop() } else { None } {
                Some(Reverse(track)) => track.uuid,
                None => self.tracks.add_named(named.label, None, &mut self.packets)?,
            };
            busy.push(Reverse(BusyTrack { until: end, uuid }));
            self.push(start, TrackEvent::on(uuid, proto::SLICE_BEGIN), Some(named))?;
            self.push(end, TrackEvent::on(uuid, proto::SLICE_END), None)?;
        }
        Ok(())
    }

    fn push(&mut self, time: u64, event: TrackEvent, named: Option<Named>) -> io::Result<()> {
        let timestamp = Some(self.process.offset + time);
        let mut packet = TracePacket { timestamp, track_event: Some(event), ..Default::default() };
        if let Some(named) = named {
            self.namer.name(named, &mut packet);
        }
        self.packets.push(&mut packet)?;
        self.packets.drain_to(&mut self.output)
    }
}
