//! `.mmz`, a compression format specialized for profiles. `docs/formats.md` specifies it.

mod block;
mod columns;
mod error;
mod events;
mod frame;
mod layout;

pub use error::PackError;
pub use frame::PackSizes;

use crate::parallel::{Width, with_pipeline};
use block::{BLOCK_SIZE, BlockDecoder, BlockEncoder};
use frame::{Frame, FrameReader, FrameWriter};
use std::io::{Read, Write};

/// Compresses an uncompressed profile to `.mmz`, in bounded memory. [`unpack`] restores any input
/// exactly, even a damaged one.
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

/// Restores the input of [`pack`]. If a block is damaged, `output` has received all blocks before
/// it.
pub fn unpack(input: impl Read, mut output: impl Write) -> Result<PackSizes, PackError> {
    let mut frames = FrameReader::new(input);
    let decode = |decoder: &mut _, Job { frame, block }| frame.decode(decoder, block);
    let unpacked = with_pipeline(Width::BLOCKS, BlockDecoder::default, decode, |pipeline| {
        let mut write = |decoded: Result<Vec<u8>, PackError>| {
            let block = decoded?;
            output.write_all(&block).map_err(PackError::Write)?;
            Ok(block)
        };
        let mut buffer = Vec::new();
        let end = loop {
            let frame = match frames.next() {
                Ok(Some(frame)) => frame,
                end => break end,
            };
            let job = Job { frame, block: std::mem::take(&mut buffer) };
            if let Some(decoded) = pipeline.push(job) {
                buffer = write(decoded)?;
            }
        };
        while let Some(decoded) = pipeline.pop() {
            write(decoded)?;
        }
        end
    });
    unpacked.outcome?;
    output.flush().map_err(PackError::Write)?;
    Ok(frames.sizes)
}

struct Job {
    frame: Frame,
    /// A reused buffer for the result.
    block: Vec<u8>,
}
