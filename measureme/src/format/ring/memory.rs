//! Access to a ring's words.

use crate::sync::{AtomicU64, Words, fence};
use byteorder::{ByteOrder, LittleEndian};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed};

/// The words of a ring, which its recorder may be changing.
pub trait Memory {
    /// Fills `words` from the index `first` on, in any order. Calls are ordered: each reads
    /// only after the previous one has finished.
    fn read(&self, first: usize, words: &mut [u64]) -> io::Result<()>;
}

impl dyn Memory + '_ {
    pub(super) fn array<const N: usize>(&self, first: usize) -> io::Result<[u64; N]> {
        let mut words = [0; N];
        self.read(first, &mut words).map(|()| words)
    }

    pub(super) fn vector(&self, range: &std::ops::Range<usize>) -> io::Result<Vec<u64>> {
        let mut words = with_room_for(range.len())?;
        words.resize(range.len(), 0);
        self.read(range.start, &mut words).map(|()| words)
    }
}

/// Like `Vec::with_capacity`, but fallible: a snapshot can be large, and must not abort the host.
pub(super) fn with_room_for<T>(len: usize) -> io::Result<Vec<T>> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(len)?;
    Ok(vector)
}

impl Memory for Words {
    fn read(&self, first: usize, words: &mut [u64]) -> io::Result<()> {
        for (word, source) in words.iter_mut().zip(&self[first..]) {
            *word = source.get(Relaxed);
        }
        fence(Acquire);
        Ok(())
    }
}

impl Memory for &[u8] {
    fn read(&self, first: usize, words: &mut [u64]) -> io::Result<()> {
        let bytes = self.get(first * 8..(first + words.len()) * 8);
        LittleEndian::read_u64_into(bytes.ok_or(io::ErrorKind::UnexpectedEof)?, words);
        Ok(())
    }
}

/// The file is not mapped, so that truncating it cannot crash its reader.
impl Memory for File {
    fn read(&self, first: usize, words: &mut [u64]) -> io::Result<()> {
        let (mut file, mut buffer) = (self, vec![0; words.len().min(8192) * 8]);
        file.seek(SeekFrom::Start(first as u64 * 8))?;
        for words in words.chunks_mut(8192) {
            let bytes = &mut buffer[..words.len() * 8];
            file.read_exact(bytes)?;
            LittleEndian::read_u64_into(bytes, words);
        }
        std::sync::atomic::fence(Acquire);
        Ok(())
    }
}

/// An atomic word that is stored in little-endian order.
pub(crate) trait Word {
    fn get(&self, ordering: Ordering) -> u64;

    fn set(&self, value: u64, ordering: Ordering);

    /// Like `fetch_update`. Returns the previous value, or `None` if `change` does.
    fn change(&self, change: impl FnMut(u64) -> Option<u64>) -> Option<u64>;
}

impl Word for AtomicU64 {
    #[inline(always)]
    fn get(&self, ordering: Ordering) -> u64 {
        u64::from_le(self.load(ordering))
    }

    #[inline(always)]
    fn set(&self, value: u64, ordering: Ordering) {
        self.store(value.to_le(), ordering);
    }

    #[inline(always)]
    fn change(&self, mut change: impl FnMut(u64) -> Option<u64>) -> Option<u64> {
        let change = |word| change(u64::from_le(word)).map(u64::to_le);
        self.fetch_update(AcqRel, Acquire, change).ok().map(u64::from_le)
    }
}

/// Stores `bytes`, whose length is a multiple of 8, at the start of `words`.
#[inline(always)]
pub(crate) fn store_bytes(words: &[AtomicU64], bytes: &[u8]) {
    for (word, &bytes) in words.iter().zip(bytes.as_chunks().0) {
        word.set(u64::from_le_bytes(bytes), Relaxed);
    }
}
