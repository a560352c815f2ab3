//! The words in shared memory through which another process can follow a buffer.

use crate::format::side_file::{
    DESCRIPTOR_WORDS, EventPosition, FILL_WORD, Fill, PLACE_WORD, Place, RELEASES_WORD,
    first_word_of_descriptor,
};
use crate::os::mapping::SharedWords;
use std::sync::atomic::Ordering::Release;

/// Publishes a buffer's length, checksum and place. Only the buffer's owner changes it.
///
/// Every store is `Release`, so that neither the compiler nor the CPU moves it ahead of the bytes
/// that it describes. This is a concrete type, and not a method of `Sink`, because each event uses
/// it.
pub(super) struct Descriptor {
    words: SharedWords,
    buffer: usize,
    checksum: u32,
    releases: u64,
}

impl Descriptor {
    /// Returns the descriptor of buffer number `buffer` in the `control` words of a side file.
    pub(super) fn new(control: &SharedWords, buffer: usize) -> Self {
        let first = first_word_of_descriptor(buffer);
        let words = control.part(first..first + DESCRIPTOR_WORDS);
        Self { words, buffer, checksum: 0, releases: 0 }
    }

    #[inline(always)]
    fn store(&self, word: usize, value: u64) {
        self.words[word].store(value.to_le(), Release);
    }

    /// Publishes the first `len` bytes. `added` is the checksum of those that are new.
    #[inline(always)]
    pub(super) fn commit(&mut self, added: u32, len: usize) {
        self.checksum ^= added;
        let fill = Fill { len: len as u32, checksum: self.checksum };
        self.store(FILL_WORD, fill.to_word());
    }

    #[inline(always)]
    pub(super) fn position(&self, offset: usize) -> EventPosition {
        EventPosition { buffer: self.buffer, offset }
    }

    pub(super) fn set_place(&self, place: Place) {
        self.store(PLACE_WORD, place.to_word());
    }

    /// Marks the buffer as empty. The count of releases tells the reader of a running program that
    /// the buffer was reused while it read.
    pub(super) fn release(&mut self) {
        self.checksum = 0;
        self.releases += 1;
        self.store(FILL_WORD, Fill::default().to_word());
        self.store(RELEASES_WORD, self.releases);
    }
}
