//! Encodes the contents of a block: its literal bytes and its columns, each compressed separately.

use super::columns::{self, Column};
use super::events::{COLUMN_COUNT, ColumnId, Joiner, Splitter};
use super::layout::{Content, Layout};
use crate::format::Version;
use measureme::format::field;
use std::io;
use zstd::bulk::{Compressor, Decompressor};

pub(super) const BLOCK_SIZE: usize = 8 << 20;
/// Chosen so that packing takes about as long as `zstd -3` of the whole file.
const LITERAL_LEVEL: i32 = 6;
const COLUMN_LEVEL: i32 = 5;

pub(super) struct BlockEncoder {
    layout: Layout,
    splitter: Splitter,
    literal_compressor: Compressor<'static>,
    column_compressor: Compressor<'static>,
    section: Vec<u8>,
    payload: Vec<u8>,
}

fn append_section(
    compressor: &mut Compressor<'_>,
    section: &[u8],
    payload: &mut Vec<u8>,
) -> io::Result<()> {
    let compressed = compressor.compress(section)?;
    payload.extend((compressed.len() as u32).to_le_bytes());
    payload.extend(compressed);
    Ok(())
}

impl BlockEncoder {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self {
            layout: Layout::new(),
            splitter: Splitter::default(),
            literal_compressor: Compressor::new(LITERAL_LEVEL)?,
            column_compressor: Compressor::new(COLUMN_LEVEL)?,
            section: Vec::new(),
            payload: Vec::new(),
        })
    }

    /// Encodes `block`, the next bytes of the file, and returns its payload.
    pub(super) fn encode(&mut self, block: &[u8]) -> io::Result<&[u8]> {
        let Self { layout, splitter, section, payload, .. } = self;
        splitter.reset();
        section.clear();
        layout.split(block, |version, content, piece| {
            match splitter.columns[ColumnId::Layout as usize].last_mut() {
                Some(latest) if *latest & 3 == content as u64 => {
                    *latest += (piece.len() as u64) << 2
                }
                _ => splitter.push(ColumnId::Layout, (piece.len() as u64) << 2 | content as u64),
            }
            match content {
                Content::Literal => section.extend_from_slice(piece),
                Content::Events => piece
                    .chunks_exact(version.event_size())
                    .for_each(|record| splitter.event(record, version)),
                Content::Index => piece
                    .chunks_exact(version.index_entry_size())
                    .for_each(|record| splitter.index_entry(record, version)),
            }
        });

        payload.clear();
        payload.push(layout.version.id_size() as u8);
        append_section(&mut self.literal_compressor, section, payload)?;
        for column in &splitter.columns {
            section.clear();
            columns::write(column, section);
            append_section(&mut self.column_compressor, section, payload)?;
        }
        Ok(payload)
    }
}

#[derive(Default)]
pub(super) struct BlockDecoder {
    decompressor: Decompressor<'static>,
    literals: Vec<u8>,
    section: Vec<u8>,
    columns: [Column; COLUMN_COUNT],
}

fn take_section(
    decompressor: &mut Decompressor<'_>,
    payload: &mut &[u8],
    max_len: usize,
    section: &mut Vec<u8>,
) -> Option<()> {
    let len = u32::from_le_bytes(field(payload.split_off(..4)?, 0));
    section.clear();
    section.reserve(max_len);
    decompressor.decompress_to_buffer(payload.split_off(..len as usize)?, section).ok().map(drop)
}

impl BlockDecoder {
    /// Decodes `payload` and appends its `len` bytes to `block`. Returns `None` if it is malformed.
    pub(super) fn decode(
        &mut self,
        mut payload: &[u8],
        len: usize,
        block: &mut Vec<u8>,
    ) -> Option<()> {
        let version = if *payload.split_off_first()? == 8 { Version::V9 } else { Version::V8 };
        take_section(&mut self.decompressor, &mut payload, len, &mut self.literals)?;
        // An event of 24 bytes yields at most nine numbers, and a page of one record two more.
        let mut numbers_left = len / 2 + COLUMN_COUNT;
        for column in &mut self.columns {
            take_section(&mut self.decompressor, &mut payload, 2 * len + 64, &mut self.section)?;
            *column = Column::new();
            columns::read(&self.section, numbers_left, column)?;
            numbers_left -= column.len();
        }

        let mut joiner = Joiner::new(&self.columns, version);
        let mut literals = self.literals.as_slice();
        while let Some(piece) = joiner.next(ColumnId::Layout) {
            let piece_len = usize::try_from(piece >> 2)
                .ok()
                .filter(|&piece_len| piece_len <= len - block.len())?;
            match Content::ALL.get(piece as usize & 3)? {
                Content::Literal => block.extend_from_slice(literals.split_off(..piece_len)?),
                Content::Events => {
                    (0..piece_len / version.event_size()).try_for_each(|_| joiner.event(block))?
                }
                Content::Index => (0..piece_len / version.index_entry_size())
                    .try_for_each(|_| joiner.index_entry(block))?,
            }
        }
        Some(())
    }
}
