//! Files that are shared with their readers through memory.
//!
//! What is stored in a shared mapping is in the page cache at once, and outlives the process.
#![allow(unsafe_code)]

use memmap2::{MmapMut, MmapOptions, MmapRaw};
use std::fs::File;
use std::io;
use std::ops::{Deref, Range};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

/// Maps `len` bytes of `file`, which the caller has made and maps no part of twice.
pub(crate) fn map_bytes(file: &File, offset: u64, len: usize) -> io::Result<MmapMut> {
    // SAFETY: the file is new and this process is its only writer. A forked child does not touch
    // it, and readers only read.
    let bytes = unsafe { MmapOptions::new().offset(offset).len(len).map_mut(file) }?;
    // Reading ahead would fill the cache with zeros that are never used.
    #[cfg(target_os = "linux")]
    let _ = bytes.advise(memmap2::Advice::Random);
    Ok(bytes)
}

/// Words in a shared mapping, which lives as long as any part of it.
#[derive(Clone, Debug)]
pub(crate) struct SharedWords {
    words: NonNull<[AtomicU64]>,
    mapping: Arc<MmapRaw>,
}

// SAFETY: this is a shared reference to atomics, together with the owner of their memory.
unsafe impl Send for SharedWords {}
// SAFETY: as for `Send`.
unsafe impl Sync for SharedWords {}

impl SharedWords {
    /// Returns the first `count` words of `file`, which must be that long.
    pub(crate) fn map(file: &File, count: usize) -> io::Result<Self> {
        let mapping = MmapOptions::new().len(count * size_of::<u64>()).map_raw(file)?;
        #[cfg(target_os = "linux")]
        let _ = mapping.advise(memmap2::Advice::Random);
        Self::all_of(mapping)
    }

    /// Maps `count` zeroed words that belong to no file.
    pub(crate) fn anonymous(count: usize) -> io::Result<Self> {
        Self::all_of(MmapMut::map_anon(count * size_of::<u64>())?.into())
    }

    fn all_of(mapping: MmapRaw) -> io::Result<Self> {
        let first = NonNull::new(mapping.as_mut_ptr().cast()).ok_or(io::ErrorKind::OutOfMemory)?;
        let words = NonNull::slice_from_raw_parts(first, mapping.len() / size_of::<u64>());
        Ok(Self { words, mapping: Arc::new(mapping) })
    }

    pub(crate) fn part(&self, range: Range<usize>) -> Self {
        Self { words: NonNull::from(&self[range]), mapping: Arc::clone(&self.mapping) }
    }
}

impl Deref for SharedWords {
    type Target = [AtomicU64];

    #[inline(always)]
    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the words lie in `self.mapping`, which starts on a page boundary. Any bits are
        // a valid atomic, and nothing reaches them in any other way.
        unsafe { self.words.as_ref() }
    }
}

/// Asks the CPU to get ready for a store at `index` in `items`, which may be past their end.
#[inline(always)]
pub(crate) fn prefetch_for_write<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(all(target_arch = "x86_64", not(any(miri, measureme_portable))))]
    // SAFETY: the instruction is a hint, which neither reads, writes nor faults at any address.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) address, options(readonly, nostack, preserves_flags));
    }
    let _ = address;
}
