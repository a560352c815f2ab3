//! Gathers packets into chunks, and compresses those.

use super::proto::{self, TracePacket};
use flate2::write::ZlibEncoder;
use std::io::{self, Write};

/// A compressed packet must stay under 512 KiB.
const CHUNK_SIZE: usize = 400 * 1024;
/// Higher levels take twice the time, for a tenth less.
const LEVEL: u32 = 2;

#[derive(Default)]
pub(super) struct Chunk(Vec<u8>);

impl Chunk {
    pub(super) fn push(&mut self, packet: &TracePacket) {
        prost::encoding::message::encode(proto::TRACE_PACKET_FIELD, packet, &mut self.0);
    }

    /// Takes the packets out, if there are enough.
    pub(super) fn take_if_full(&mut self) -> Option<Self> {
        let fresh = || Self(Vec::with_capacity(CHUNK_SIZE + CHUNK_SIZE / 8));
        (self.0.len() >= CHUNK_SIZE).then(|| std::mem::replace(self, fresh()))
    }

    /// The bytes of one packet that holds all of these.
    pub(super) fn compress(self) -> io::Result<Vec<u8>> {
        let mut compressor = ZlibEncoder::new(Vec::new(), flate2::Compression::new(LEVEL));
        compressor.write_all(&self.0)?;
        let mut outer = Self::default();
        let compressed_packets = Some(compressor.finish()?);
        outer.push(&TracePacket { compressed_packets, ..Default::default() });
        Ok(outer.0)
    }
}
