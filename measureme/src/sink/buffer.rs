//! The memory of one page.

use super::descriptor::Descriptor;
use crate::format::raw_event::{EVENT_SIZE, RawEvent};
use crate::format::side_file::{EventPosition, Place, checksum};
use crate::os::mapping::prefetch_for_write;
use std::io;

/// A busy host evicts a buffer from the cache between two events, and releasing a lock waits for
/// the stores under it. Fetching this far ahead takes that wait out of the next few calls.
const PREFETCH_DISTANCE: usize = 256;
const CACHE_LINE: usize = 64;

/// A buffer's memory. It is mapped, so that getting a buffer neither aborts nor calls an allocator
/// that may be recording.
#[cfg(any(unix, windows))]
type Memory = memmap2::MmapMut;
#[cfg(not(any(unix, windows)))]
type Memory = Vec<u8>;

#[cfg(any(unix, windows))]
fn allocate(len: usize, demand: Demand) -> io::Result<Memory> {
    let mut options = memmap2::MmapOptions::new();
    if demand == Demand::WholePage {
        // Faulting all of it in at once is several times cheaper.
        options.populate();
    }
    options.len(len).map_anon()
}

#[cfg(not(any(unix, windows)))]
fn allocate(len: usize, _demand: Demand) -> io::Result<Memory> {
    let mut memory = Vec::new();
    memory.try_reserve_exact(len)?;
    memory.resize(len, 0);
    Ok(memory)
}

/// Bytes with a fixed capacity. The default has none.
#[derive(Default)]
pub(crate) struct Buffer {
    memory: Option<Memory>,
    len: usize,
    demand: Demand,
    /// `Some` if the memory lies in a side file.
    descriptor: Option<Descriptor>,
}

/// How much of its next buffer a producer will probably use.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Demand {
    #[default]
    Unknown,
    WholePage,
}

impl Buffer {
    pub(super) fn new(capacity: usize, demand: Demand) -> io::Result<Self> {
        let memory = allocate(capacity, demand)?;
        Ok(Self { memory: Some(memory), ..Self::default() })
    }

    /// Creates a buffer in `memory` that other processes read, and publishes it in `descriptor`.
    #[cfg(any(unix, windows))]
    pub(super) fn shared(memory: memmap2::MmapMut, descriptor: Descriptor) -> io::Result<Self> {
        Ok(Self { memory: Some(memory), descriptor: Some(descriptor), ..Self::default() })
    }

    #[cfg(not(any(unix, windows)))]
    pub(super) fn shared(_: memmap2::MmapMut, _: Descriptor) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// Returns the empty buffer that the producer holds after sealing this one.
    pub(super) fn placeholder(&self) -> Self {
        let demand = if self.room() < self.len { Demand::WholePage } else { Demand::Unknown };
        Self { demand, ..Self::default() }
    }

    /// Takes the hint for the next buffer. Of several threads that fetch one for a producer, only
    /// the first gets it.
    pub(crate) fn take_demand(&mut self) -> Demand {
        std::mem::take(&mut self.demand)
    }

    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub(crate) fn room(&self) -> usize {
        self.memory.as_ref().map_or(0, |memory| memory.len() - self.len)
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.memory.as_ref().map_or(&[], |memory| &memory[..self.len])
    }

    /// Appends `len` bytes, for which there must be room. `fill` gets them as the last page left
    /// them. If it panics, nothing is appended.
    #[inline(always)]
    pub(crate) fn append(&mut self, len: usize, fill: impl FnOnce(&mut [u8])) {
        let start = self.len;
        let bytes = next_bytes(&mut self.memory, start, len);
        fill(bytes);
        self.len = start + len;
        if let Some(descriptor) = &mut self.descriptor {
            descriptor.commit(checksum(bytes, start), self.len);
        }
    }

    /// Like [`Self::append`], without reading the bytes back for their checksum, which would wait
    /// for the stores to finish.
    #[inline(always)]
    pub(crate) fn append_parts(&mut self, body: &[u8], suffix: &[u8]) {
        let (start, len) = (self.len, body.len() + suffix.len());
        let (front, back) = next_bytes(&mut self.memory, start, len).split_at_mut(body.len());
        front.copy_from_slice(body);
        back.copy_from_slice(suffix);
        self.len = start + len;
        if let Some(descriptor) = &mut self.descriptor {
            descriptor
                .commit(checksum(body, start) ^ checksum(suffix, start + body.len()), self.len);
        }
    }

    /// Appends to a page of events. In a side file, `announce` is told where the event will be,
    /// just before it is published.
    #[inline(always)]
    pub(crate) fn append_event(&mut self, event: RawEvent, announce: impl FnOnce(EventPosition)) {
        let (start, record) = (self.len, event.to_bytes());
        next_bytes(&mut self.memory, start, EVENT_SIZE).copy_from_slice(&record);
        self.len = start + EVENT_SIZE;
        if let Some(descriptor) = &mut self.descriptor {
            announce(descriptor.position(start));
            // Events start on whole words, where the offset does not change their checksum.
            descriptor.commit(checksum(&record, 0), start + EVENT_SIZE);
        }
    }

    /// Tells the reader of a side file where these bytes belong.
    pub(super) fn set_place(&self, place: Place) {
        if let Some(descriptor) = &self.descriptor {
            descriptor.set_place(place);
        }
    }

    pub(super) fn clear(&mut self) {
        self.len = 0;
        if let Some(descriptor) = &mut self.descriptor {
            descriptor.release();
        }
    }
}

#[inline(always)]
fn next_bytes(memory: &mut Option<Memory>, start: usize, len: usize) -> &mut [u8] {
    let memory = memory.as_deref_mut().unwrap_or_default();
    let end = start + len;
    prefetch_for_write(memory, end + PREFETCH_DISTANCE);
    if len > CACHE_LINE {
        for line in 1..PREFETCH_DISTANCE / CACHE_LINE {
            prefetch_for_write(memory, end + line * CACHE_LINE);
        }
    }
    &mut memory[start..][..len]
}
