//! Changes the sample ring in any way, and opens it.

use crate::exercise;
use std::io::Read;
use std::sync::LazyLock;

static SAMPLE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let packed = include_bytes!("../data/ring-v1.mm_profdata.gz");
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
    bytes
});

/// The indices of the sample's words that are not 0.
static USED_WORDS: LazyLock<Vec<usize>> = LazyLock::new(|| {
    let words = SAMPLE.as_chunks::<8>().0;
    (0..words.len()).filter(|&index| words[index] != [0; 8]).collect()
});

pub fn sample() -> Vec<u8> {
    SAMPLE.clone()
}

/// Each eight bytes are an edit. Most of a ring is zeros, so it goes near a word that is in use.
pub fn open_edited(edits: &[u8]) {
    let mut bytes = sample();
    let words = bytes.as_chunks_mut::<8>().0;
    let used = |number: u32| USED_WORDS[number as usize % USED_WORDS.len()];
    for &[low, high, distance, how, value @ ..] in edits.as_chunks::<8>().0 {
        let index = used(u16::from_le_bytes([low, high]).into());
        let index = index + usize::from(distance.saturating_sub(224));
        let (old, value) = (u64::from_le_bytes(words[index]), u32::from_le_bytes(value));
        let wide = u64::from(value) << (how / 4);
        let new = match how % 4 {
            0 => wide,
            1 => old ^ wide,
            2 => old.wrapping_add_signed((value as i8).into()),
            _ => u64::from_le_bytes(words[used(value)]),
        };
        words[index] = new.to_le_bytes();
    }
    if let Some(data) = exercise::open(&bytes) {
        exercise::read_events(&data);
        exercise::analyse(&data);
        data.open_intervals();
    }
}
