//! Writes the descriptors of tracks.

use super::Process;
use super::packets::Packets;
use super::proto::{self, TracePacket, TrackDescriptor};
use crate::strings::Label;
use foldhash::HashMap;
use std::io;

/// Above all real process ids, because the viewer has one namespace for process and thread ids.
const FIRST_TID: i32 = 1 << 23;

/// The tracks of one process.
pub(super) struct Tracks<'a> {
    process: &'a Process<'a>,
    /// The number of tracks in all processes, which is used to assign track ids.
    count: &'a mut u64,
    pid: i32,
    of_process: u64,
    pub(super) by_lane: HashMap<u32, u64>,
}

impl<'a> Tracks<'a> {
    pub(super) fn start(
        process: &'a Process<'a>,
        count: &'a mut u64,
        packets: &mut Packets,
    ) -> io::Result<Self> {
        let pid = (process.pid & i32::MAX as u32).max(1) as i32;
        let mut tracks = Self { process, count, pid, of_process: 0, by_lane: HashMap::default() };
        let about =
            proto::ProcessDescriptor { pid: Some(pid), process_name: process.name.to_owned() };
        let track = TrackDescriptor { process: Some(about), ..Default::default() };
        tracks.of_process = tracks.add(track, packets)?;
        for &lane in &process.lanes.all {
            tracks.of_lane(lane, packets)?;
        }
        Ok(tracks)
    }

    pub(super) fn of_lane(&mut self, lane: u32, packets: &mut Packets) -> io::Result<u64> {
        if let Some(&uuid) = self.by_lane.get(&lane) {
            return Ok(uuid);
        }
        let (tid, thread_name) =
            (FIRST_TID.wrapping_add(*self.count as i32), self.process.lane_name(lane));
        let about = proto::ThreadDescriptor { pid: Some(self.pid), tid: Some(tid), thread_name };
        let uuid =
            self.add(TrackDescriptor { thread: Some(about), ..Default::default() }, packets)?;
        self.by_lane.insert(lane, uuid);
        Ok(uuid)
    }

    /// Adds a track for a counter or for async spans. The viewer shows span tracks of the same name
    /// as rows of one track.
    pub(super) fn add_named(
        &mut self,
        label: Label,
        counter: Option<proto::CounterDescriptor>,
        packets: &mut Packets,
    ) -> io::Result<u64> {
        let name = self.process.data.strings().text_of(label).to_string();
        let parent_uuid = self.of_process;
        self.add(TrackDescriptor { name, parent_uuid, counter, ..Default::default() }, packets)
    }

    fn add(&mut self, track: TrackDescriptor, packets: &mut Packets) -> io::Result<u64> {
        *self.count += 1;
        let track_descriptor = Some(TrackDescriptor { uuid: *self.count, ..track });
        // A sequence must start with this flag, and the first event may come much later.
        let sequence_flags = (self.of_process == 0).then_some(proto::INCREMENTAL_STATE_CLEARED);
        packets.push(&mut TracePacket {
            track_descriptor,
            sequence_flags,
            ..Default::default()
        })?;
        Ok(*self.count)
    }
}
