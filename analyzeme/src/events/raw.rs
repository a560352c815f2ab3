//! Steps through the stored events from either end.

use super::{EventRef, ProfilingData};
use crate::container::{Block, Records, StreamReleaser};
use measureme::PageTag;
use std::ops::Range;

pub(crate) struct RawEvents<'a> {
    data: &'a ProfilingData,
    indices: Range<usize>,
    front: Side<'a>,
    back: Side<'a>,
}

/// One end of the iterator, with its current page.
struct Side<'a> {
    records: Records<'a>,
    releaser: StreamReleaser<'a>,
    block: Block<'a>,
}

impl<'a> Side<'a> {
    #[inline(always)]
    fn event(&mut self, data: &'a ProfilingData, index: usize) -> EventRef<'a> {
        let version = data.container.version;
        let size = version.event_size();
        let position = index.checked_sub(self.block.first).map(|position| position * size);
        let raw =
            match position.and_then(|position| self.block.bytes.get(position..position + size)) {
                Some(record) => version.read_event(record),
                None => {
                    if let Some(block) = self.records.in_place(index) {
                        self.block = block;
                        self.releaser.advance_to(self.records.addr_of(index));
                    }
                    version.read_event(self.records.copy(index))
                }
            };
        EventRef { data, index, raw }
    }
}

impl<'a> RawEvents<'a> {
    pub(crate) fn new(data: &'a ProfilingData) -> Self {
        let side = || Side {
            records: data.container.events(),
            releaser: data.container.stream(PageTag::Events).releaser(),
            block: Block { first: 0, bytes: &[] },
        };
        Self { data, indices: 0..data.num_events(), front: side(), back: side() }
    }
}

impl<'a> Iterator for RawEvents<'a> {
    type Item = EventRef<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<EventRef<'a>> {
        let index = self.indices.next()?;
        Some(self.front.event(self.data, index))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indices.size_hint()
    }
}

impl DoubleEndedIterator for RawEvents<'_> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Self::Item> {
        let index = self.indices.next_back()?;
        Some(self.back.event(self.data, index))
    }
}

impl ExactSizeIterator for RawEvents<'_> {}
