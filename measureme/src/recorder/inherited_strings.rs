//! Keeps the ids that a host has from the process-wide profiler valid in a forked child.
//!
//! An id is an address in the string data, and the child writes a new file. So the strings that the
//! host has stored itself are also logged here, and the child's string data begins with them, each
//! at its address and with empty strings between. The recorder's own caches need none of it: they
//! start over in a child.

use crate::format::file_header::FILE_HEADER_SIZE;
use crate::format::ids::{StringId, TERMINATOR};
use crate::format::page::MAX_PAGE_SIZE;
use crate::stringtable::SerializableString;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// A string that finds the log full reads as empty in a child.
const LOG_WORDS: usize = 1 << 17;

/// Each entry is a length, an address and the bytes. They are atomics, because a fork could leave a
/// lock held. The address comes last, and is 0 in an entry that a fork has interrupted.
static LOG: [AtomicU64; LOG_WORDS] = [const { AtomicU64::new(0) }; LOG_WORDS];
static NEXT_WORD: AtomicUsize = AtomicUsize::new(0);
/// The address after the last string whose id the host has.
static END: AtomicU64 = AtomicU64::new(FILE_HEADER_SIZE as u64);

#[inline(never)]
pub(crate) fn keep<STR: SerializableString + ?Sized>(id: StringId, string: &STR) {
    let (addr, len) = (id.to_addr().0, string.serialized_size());
    if id == StringId::INVALID || len == 0 {
        return;
    }
    END.fetch_max(addr + len as u64, Relaxed);
    let words = 2 + len.div_ceil(8);
    let reserve = |next: usize| Some(next + words).filter(|&end| end <= LOG_WORDS);
    let Ok(first) = NEXT_WORD.fetch_update(Relaxed, Relaxed, reserve) else { return };
    LOG[first].store(len as u64, Relaxed);
    let mut bytes = vec![0; len.next_multiple_of(8)];
    string.serialize(&mut bytes[..len]);
    for (word, &chunk) in LOG[first + 2..].iter().zip(bytes.as_chunks().0) {
        word.store(u64::from_ne_bytes(chunk), Relaxed);
    }
    LOG[first + 1].store(addr, Release);
}

struct KeptString {
    addr: u64,
    bytes: Vec<u8>,
}

/// What follows the header in the string data of a new profiler. The default is nothing.
#[derive(Default)]
pub(super) struct InheritedStrings {
    /// In order. The last is empty, and marks the end.
    strings: Vec<KeptString>,
    filler: Vec<u8>,
}

impl InheritedStrings {
    pub(super) fn from_log() -> Self {
        let (mut strings, mut rest) = (Vec::new(), &LOG[..NEXT_WORD.load(Relaxed)]);
        while let [len, after_len @ ..] = rest {
            // The words of an entry that was only reserved are all 0.
            let len = len.load(Relaxed) as usize;
            let (entry, after) = after_len.split_at(if len == 0 { 0 } else { 1 + len.div_ceil(8) });
            if let [addr, words @ ..] = entry
                && let addr @ 1.. = addr.load(Acquire)
            {
                let words = Vec::from_iter(words.iter().map(|it| it.load(Relaxed).to_ne_bytes()));
                strings.push(KeptString { addr, bytes: words.as_flattened()[..len].to_vec() });
            }
            rest = after;
        }
        strings.sort_unstable_by_key(|string| string.addr);
        let end = END.load(Relaxed);
        strings.push(KeptString { addr: end, bytes: Vec::new() });
        Self { strings, filler: vec![TERMINATOR; end.min(MAX_PAGE_SIZE as u64) as usize] }
    }

    /// Returns the bytes, in pieces. Nothing as large as the gaps is ever in memory.
    pub(super) fn pieces(&self) -> Vec<&[u8]> {
        let (mut pieces, mut end) = (Vec::new(), FILE_HEADER_SIZE as u64);
        for KeptString { addr, bytes } in &self.strings {
            for start in (end..*addr).step_by(MAX_PAGE_SIZE) {
                pieces.push(&self.filler[..(addr - start).min(MAX_PAGE_SIZE as u64) as usize]);
            }
            pieces.push(bytes);
            end = addr + bytes.len() as u64;
        }
        pieces
    }
}
