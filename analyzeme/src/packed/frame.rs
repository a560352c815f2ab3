//! The outside of a packed file: its header, each block's header and checksums, and the end mark.

use super::block::BLOCK_SIZE;
use super::{PackError, PackSizes};
use measureme::file_header::{FILE_HEADER_SIZE, Header};
use measureme::format::field;
use std::io::{self, Read, Write};

const MAGIC: &[u8; 4] = crate::source::PACKED_MAGIC;
const VERSION: u32 = 1;
const BLOCK_HEADER_SIZE: usize = 28;
/// Far above what any block can grow to, and small enough to allocate.
const MAX_PAYLOAD_SIZE: usize = 4 * BLOCK_SIZE;

/// A block with no bytes is the end mark.
#[derive(PartialEq)]
struct BlockHeader {
    /// Where its bytes belong in the profile, which reveals a missing or misplaced block.
    position: u64,
    len: u32,
    checksum: u32,
    payload_len: u32,
    payload_checksum: u32,
}

impl BlockHeader {
    fn of(position: u64, block: &[u8], payload: &[u8]) -> Self {
        Self {
            position,
            len: block.len() as u32,
            checksum: crc32fast::hash(block),
            payload_len: payload.len() as u32,
            payload_checksum: crc32fast::hash(payload),
        }
    }

    fn to_bytes(&self) -> Vec<u8> {
        let words = [self.len, self.checksum, self.payload_len, self.payload_checksum];
        let mut bytes =
            [&self.position.to_le_bytes(), words.map(u32::to_le_bytes).as_flattened()].concat();
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    fn parse(bytes: &[u8]) -> Option<Self> {
        let [len, checksum, payload_len, payload_checksum] =
            [8, 12, 16, 20].map(|offset| u32::from_le_bytes(field(bytes, offset)));
        let header = Self {
            position: u64::from_le_bytes(field(bytes, 0)),
            len,
            checksum,
            payload_len,
            payload_checksum,
        };
        let fits = len as usize <= BLOCK_SIZE && payload_len as usize <= MAX_PAYLOAD_SIZE;
        (fits && header.to_bytes() == bytes).then_some(header)
    }
}

fn advance(sizes: &mut PackSizes, header: &BlockHeader) {
    sizes.unpacked += u64::from(header.len);
    sizes.packed += BLOCK_HEADER_SIZE as u64 + u64::from(header.payload_len);
}

pub(super) struct FrameWriter<W> {
    output: W,
    sizes: PackSizes,
}

impl<W: Write> FrameWriter<W> {
    pub(super) fn start(mut output: W) -> io::Result<Self> {
        output.write_all(&Header { magic: *MAGIC, version: VERSION }.to_bytes())?;
        Ok(Self { output, sizes: PackSizes { unpacked: 0, packed: FILE_HEADER_SIZE as u64 } })
    }

    pub(super) fn write(&mut self, block: &[u8], payload: &[u8]) -> io::Result<()> {
        let header = BlockHeader::of(self.sizes.unpacked, block, payload);
        advance(&mut self.sizes, &header);
        self.output.write_all(&header.to_bytes())?;
        self.output.write_all(payload)
    }

    pub(super) fn finish(mut self) -> io::Result<PackSizes> {
        self.write(&[], &[])?;
        self.output.flush()?;
        Ok(self.sizes)
    }
}

pub(super) struct FrameReader<R> {
    input: R,
    buffer: Vec<u8>,
    sizes: PackSizes,
    has_ended: bool,
}

impl<R: Read> FrameReader<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, buffer: Vec::new(), sizes: PackSizes::default(), has_ended: false }
    }

    pub(super) fn sizes(&self) -> PackSizes {
        self.sizes
    }

    /// Returns whether there were `len` more bytes to put in the buffer.
    fn fill(&mut self, len: usize) -> Result<bool, PackError> {
        self.buffer.clear();
        Ok(self
            .input
            .by_ref()
            .take(len as u64)
            .read_to_end(&mut self.buffer)
            .map_err(PackError::Read)?
            == len)
    }

    fn read_file_header(&mut self) -> Result<(), PackError> {
        self.fill(FILE_HEADER_SIZE)?;
        if !self.buffer.starts_with(MAGIC) && !MAGIC.starts_with(&self.buffer) {
            return Err(PackError::NotPacked);
        }
        self.sizes.packed = FILE_HEADER_SIZE as u64;
        match Header::parse(&self.buffer) {
            None => Err(PackError::Cut { offset: 0, intact: 0 }),
            Some(Header { version: VERSION, .. }) => Ok(()),
            Some(Header { version, .. }) => Err(PackError::UnknownVersion(version)),
        }
    }

    /// Puts the next block in `block`, and returns whether there was one.
    pub(super) fn read(
        &mut self,
        block: &mut Vec<u8>,
        decode: impl FnOnce(&[u8], usize, &mut Vec<u8>) -> Option<()>,
    ) -> Result<bool, PackError> {
        block.clear();
        if self.has_ended {
            return Ok(false);
        }
        if self.sizes.packed == 0 {
            self.read_file_header()?;
        }
        let PackSizes { packed: offset, unpacked: intact } = self.sizes;
        let (cut, corrupt) =
            (|| PackError::Cut { offset, intact }, || PackError::Corrupt { offset, intact });
        self.fill(BLOCK_HEADER_SIZE)?.then_some(()).ok_or_else(cut)?;
        let header = BlockHeader::parse(&self.buffer).ok_or_else(corrupt)?;
        self.fill(header.payload_len as usize)?.then_some(()).ok_or_else(cut)?;
        if header.len > 0 {
            decode(&self.buffer, header.len as usize, block).ok_or_else(corrupt)?;
        }
        if BlockHeader::of(intact, block, &self.buffer) != header
            || (header.len == 0 && self.fill(1)?)
        {
            return Err(corrupt());
        }
        advance(&mut self.sizes, &header);
        self.has_ended = header.len == 0;
        Ok(!self.has_ended)
    }
}
