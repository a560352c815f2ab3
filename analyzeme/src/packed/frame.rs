//! The framing of a packed file: its header, each block's header and checksums, and the end mark.

use super::PackError;
use super::block::{BLOCK_SIZE, BlockDecoder};
use crate::compression::PACKED_MAGIC as MAGIC;
use measureme::file_header::{FILE_HEADER_SIZE, Header};
use measureme::format::field;
use std::io::{self, Read, Write};

/// The size of a profile before and after packing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PackSizes {
    /// The size of the profile in bytes.
    pub unpacked: u64,
    /// The size of the `.mmz` file in bytes.
    pub packed: u64,
}

const VERSION: u32 = 1;
const BLOCK_HEADER_SIZE: usize = 28;
/// Far larger than any real payload, but small enough to allocate.
const MAX_PAYLOAD_SIZE: usize = 4 * BLOCK_SIZE;

/// A block with no bytes is the end mark.
#[derive(PartialEq)]
struct BlockHeader {
    /// The block's offset in the profile, which reveals a missing or misplaced block.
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

/// A stored block. Only its header has been verified.
pub(super) struct Frame {
    header: BlockHeader,
    payload: Vec<u8>,
    /// The block's offset in the packed and the unpacked file.
    before: PackSizes,
}

impl Frame {
    /// Decodes the block into the reused buffer `block`, and verifies the checksums.
    pub(super) fn decode(
        &self,
        decoder: &mut BlockDecoder,
        mut block: Vec<u8>,
    ) -> Result<Vec<u8>, PackError> {
        block.clear();
        let PackSizes { packed: offset, unpacked: intact } = self.before;
        let is_decoded =
            decoder.decode(&self.payload, self.header.len as usize, &mut block).is_some();
        if is_decoded && BlockHeader::of(intact, &block, &self.payload) == self.header {
            Ok(block)
        } else {
            Err(PackError::Corrupt { offset, intact })
        }
    }
}

pub(super) struct FrameReader<R> {
    input: R,
    buffer: Vec<u8>,
    pub(super) sizes: PackSizes,
}

impl<R: Read> FrameReader<R> {
    pub(super) fn new(input: R) -> Self {
        Self { input, buffer: Vec::new(), sizes: PackSizes::default() }
    }

    /// Reads up to `len` bytes into the buffer. Returns false if the input ended first.
    fn fill(&mut self, len: usize) -> Result<bool, PackError> {
        self.buffer.clear();
        let read = self.input.by_ref().take(len as u64).read_to_end(&mut self.buffer);
        Ok(read.map_err(PackError::Read)? == len)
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

    /// Returns the next block, or `None` at a valid end mark.
    pub(super) fn next(&mut self) -> Result<Option<Frame>, PackError> {
        if self.sizes.packed == 0 {
            self.read_file_header()?;
        }
        let before = self.sizes;
        let PackSizes { packed: offset, unpacked: intact } = before;
        if !self.fill(BLOCK_HEADER_SIZE)? {
            return Err(PackError::Cut { offset, intact });
        }
        let header = BlockHeader::parse(&self.buffer);
        let header = header.ok_or(PackError::Corrupt { offset, intact })?;
        if !self.fill(header.payload_len as usize)? {
            return Err(PackError::Cut { offset, intact });
        }
        advance(&mut self.sizes, &header);
        if header.len > 0 {
            return Ok(Some(Frame { header, payload: std::mem::take(&mut self.buffer), before }));
        }
        if BlockHeader::of(intact, &[], &self.buffer) != header || self.fill(1)? {
            return Err(PackError::Corrupt { offset, intact });
        }
        Ok(None)
    }
}
