//! `.mmz`, a compressed form that knows where a profile's events are. `docs/formats.md` specifies it.

mod block;
mod columns;
mod error;
mod events;
mod frame;
mod layout;

pub use error::PackError;

use block::{BLOCK_SIZE, BlockDecoder, BlockEncoder};
use frame::{FrameReader, FrameWriter};
use std::io::{self, Read, Write};

/// The sizes of both forms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PackSizes {
    /// The profile's bytes.
    pub unpacked: u64,
    /// The `.mmz` file's bytes.
    pub packed: u64,
}

/// Compresses an uncompressed profile to `.mmz`, in bounded memory. Any bytes, however damaged,
/// come back the same from [`unpack`].
///
/// ```
/// # let profile = analyzeme::ProfilingDataBuilder::new().into_profiling_data().as_bytes().to_vec();
/// let (mut packed, mut restored) = (Vec::new(), Vec::new());
/// analyzeme::pack(profile.as_slice(), &mut packed)?;
/// analyzeme::unpack(packed.as_slice(), &mut restored)?;
/// assert_eq!(restored, profile);
/// # Ok::<(), analyzeme::PackError>(())
/// ```
pub fn pack(mut input: impl Read, output: impl Write) -> Result<PackSizes, PackError> {
    let mut frames = FrameWriter::start(output).map_err(PackError::Write)?;
    let mut encoder = BlockEncoder::new().map_err(PackError::Write)?;
    let mut block = Vec::new();
    loop {
        block.clear();
        input.by_ref().take(BLOCK_SIZE as u64).read_to_end(&mut block).map_err(PackError::Read)?;
        if block.is_empty() {
            return frames.finish().map_err(PackError::Write);
        }
        encoder
            .encode(&block)
            .and_then(|payload| frames.write(&block, payload))
            .map_err(PackError::Write)?;
    }
}

/// Restores what [`pack`] was given. On damage, `output` has received every block before it.
pub fn unpack(input: impl Read, mut output: impl Write) -> Result<PackSizes, PackError> {
    let mut unpacker = Unpacker::new(input);
    while unpacker.advance()? {
        output.write_all(&unpacker.block).map_err(PackError::Write)?;
    }
    output.flush().map_err(PackError::Write)?;
    Ok(unpacker.frames.sizes())
}

/// Gives out only blocks whose checksums have passed.
pub(crate) struct Unpacker<R> {
    frames: FrameReader<R>,
    decoder: BlockDecoder,
    block: Vec<u8>,
    position: usize,
}

impl<R: Read> Unpacker<R> {
    pub(crate) fn new(input: R) -> Self {
        Self {
            frames: FrameReader::new(input),
            decoder: BlockDecoder::default(),
            block: Vec::new(),
            position: 0,
        }
    }

    /// Returns whether there was another block.
    fn advance(&mut self) -> Result<bool, PackError> {
        self.position = 0;
        let decoder = &mut self.decoder;
        self.frames
            .read(&mut self.block, |payload, len, block| decoder.decode(payload, len, block))
            .inspect_err(|_| self.block.clear())
    }
}

impl<R: Read> Read for Unpacker<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position == self.block.len() {
            self.advance().map_err(io::Error::other)?;
        }
        let len = (&self.block[self.position..]).read(buffer)?;
        self.position += len;
        Ok(len)
    }
}
