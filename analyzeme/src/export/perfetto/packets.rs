//! Encodes packets, and compresses them in chunks.

use super::proto::{self, TracePacket};
use super::wire::Field;
use flate2::write::ZlibEncoder;
use std::io::{self, Write};

/// A compressed packet must stay under 512 KiB.
const CHUNK_SIZE: usize = 400 * 1024;
/// The default level is several times slower, and its output is only a seventh smaller.
const LEVEL: u32 = 2;

/// A part of the file.
#[derive(Default)]
pub(super) struct Packets {
    chunk: Vec<u8>,
    compressed: Vec<u8>,
}

impl Packets {
    pub(super) fn push(&mut self, packet: &mut TracePacket) -> io::Result<()> {
        packet.trusted_packet_sequence_id = Some(1);
        packet.encode(proto::TRACE_PACKET_FIELD, &mut self.chunk);
        if self.chunk.len() >= CHUNK_SIZE { self.compress_chunk() } else { Ok(()) }
    }

    /// Writes the chunks that have been compressed so far.
    pub(super) fn drain_to(&mut self, output: &mut impl Write) -> io::Result<()> {
        output.write_all(&std::mem::take(&mut self.compressed))
    }

    pub(super) fn finish(mut self) -> io::Result<Vec<u8>> {
        if !self.chunk.is_empty() {
            self.compress_chunk()?;
        }
        Ok(self.compressed)
    }

    fn compress_chunk(&mut self) -> io::Result<()> {
        let mut compressor = ZlibEncoder::new(Vec::new(), flate2::Compression::new(LEVEL));
        compressor.write_all(&self.chunk)?;
        self.chunk.clear();
        let compressed_packets = Some(compressor.finish()?.into());
        let packet = TracePacket { compressed_packets, ..Default::default() };
        packet.encode(proto::TRACE_PACKET_FIELD, &mut self.compressed);
        Ok(())
    }
}
