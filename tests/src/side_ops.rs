//! Changes the sample side file in any way, and opens its profile.

use crate::exercise;
use analyzeme::{OpenOptions, ProfilingData};
use measureme::format::side_file::{
    CONTROL_SIZE, FILL_WORD, FIRST_SLOT_WORD, Fill, PLACE_WORD, RELEASED_WORD, SLOT_WORDS,
    SLOTS_IN_GROUP, SlotState, Started, checksum, first_word_of_descriptor, with_check,
};
use measureme::{EventId, StringId};
use std::io::Read;
use std::path::{Path, PathBuf};

pub const SAMPLE_PROFILE: &[u8] = include_bytes!("../data/side-v1.mm_profdata");
pub const SAMPLE_PAGE_SIZE: usize = 256;

pub fn sample_side_file() -> Vec<u8> {
    let packed = include_bytes!("../data/side-v1.mm_profdata.buffers.gz");
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
    bytes
}

/// Returns the profile's path.
pub fn write_pair(directory: &Path, profile: &[u8], side_file: &[u8]) -> PathBuf {
    std::fs::write(directory.join("run.mm_profdata.buffers"), side_file).unwrap();
    let path = directory.join("run.mm_profdata");
    std::fs::write(&path, profile).unwrap();
    path
}

/// Each four bytes are an edit. Most keep the checks right, or they would reach nothing behind them.
pub fn open_edited(directory: &Path, edits: &[u8]) -> Option<ProfilingData> {
    let (mut profile, mut side) = (SAMPLE_PROFILE.to_vec(), sample_side_file());
    let mut side_len = side.len();
    let set = |side: &mut [u8], word: usize, value: u64| {
        side[word * 8..][..8].copy_from_slice(&value.to_le_bytes());
    };
    for &[what, which, low, high] in edits.as_chunks().0 {
        let value = u16::from_le_bytes([low, high]);
        let wide = u64::from(value) << (what / 8);
        let buffer = usize::from(which % 8);
        let descriptor = first_word_of_descriptor(buffer);
        let slot = FIRST_SLOT_WORD + (SLOTS_IN_GROUP + usize::from(which % 8)) * SLOT_WORDS;
        match what % 8 {
            0 => set(&mut side, descriptor + PLACE_WORD, with_check(wide)),
            1 => {
                let bytes =
                    &mut side[CONTROL_SIZE + buffer * SAMPLE_PAGE_SIZE..][..SAMPLE_PAGE_SIZE];
                bytes[usize::from(low)] ^= which / 8;
                let bytes = &bytes[..usize::from(high)];
                let fill = Fill { len: high.into(), checksum: checksum(bytes, 0) };
                set(&mut side, descriptor + FILL_WORD, fill.to_word());
            }
            2 => {
                let (kind, id) = (StringId::new(wide), EventId::from_u64(100_000_000 + wide));
                let interval = Started { kind, id, thread_id: which.into(), start: wide << 8 };
                let words = [SlotState::open_word(interval), wide, id.as_u64(), interval.start];
                (slot..).zip(words).for_each(|(word, value)| set(&mut side, word, value));
            }
            3 => set(&mut side, slot, wide),
            4 => set(&mut side, RELEASED_WORD, with_check(wide)),
            5 => side[usize::from(value) % 1200] ^= which,
            6 => side_len = side_len.saturating_sub(wide as usize),
            _ => profile.truncate(profile.len().saturating_sub(which.into())),
        }
    }
    let path = write_pair(directory, &profile, &side[..side_len]);
    let data = OpenOptions::new().max_size(1 << 20).map(false).open(path).ok()?;
    exercise::read_events(&data);
    exercise::analyse(&data);
    data.open_intervals();
    Some(data)
}
