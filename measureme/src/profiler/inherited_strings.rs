//! Keeps the ids that a host has from the process-wide profiler valid in a forked child.
//!
//! An id is an address in the string data, and the child writes a new file. So the strings that
//! the host has stored itself are also kept here, each at its address, and the child's string data
//! begins with this copy. The recorder's own caches need none of it: they start afresh in a child.

use crate::format::file_header::FILE_HEADER_SIZE;
use crate::format::ids::StringId;
use crate::stringtable::SerializableString;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicUsize};

/// It bounds what each child has to write. Ids that are kept are mostly made at the start.
const CAPACITY: usize = 1 << 20;

/// Atomics, because a fork could leave a lock held. The bytes are inverted, so that the untouched
/// zeros, which take no memory, read as empty strings.
static BYTES: [AtomicU8; CAPACITY] = [const { AtomicU8::new(0) }; CAPACITY];
static END: AtomicUsize = AtomicUsize::new(FILE_HEADER_SIZE);

#[inline(never)]
pub(super) fn keep<STR: SerializableString + ?Sized>(id: StringId, string: &STR) {
    let start = id.to_addr().as_usize();
    let end = start.saturating_add(string.serialized_size());
    if let Some(places) = BYTES.get(start..end).filter(|_| id != StringId::INVALID) {
        let mut bytes = vec![0; places.len()];
        string.serialize(&mut bytes);
        places.iter().zip(bytes).for_each(|(place, byte)| place.store(!byte, Relaxed));
        END.fetch_max(end, Release);
    }
}

/// What follows the header in the string data of a new process-wide profiler.
pub(super) fn string_data() -> Vec<u8> {
    BYTES[FILE_HEADER_SIZE..END.load(Acquire)].iter().map(|byte| !byte.load(Relaxed)).collect()
}
