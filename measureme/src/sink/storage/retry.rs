//! Holds pages while writes fail, so that the file can resume at its last byte once they work.
//!
//! Events can be left out of a profile, but string data cannot: each id that the host holds is an
//! address in it. So events are the first to be dropped. If the strings do not fit either, the file
//! gets as many bytes of empty strings in their place, and all later addresses stay valid.

use crate::format::ids::TERMINATOR;
use crate::format::page::{MAX_PAGE_SIZE, PageRef, PageTag};
use crate::sink::buffer::{Buffer, Demand};

/// Events are held until the queue is this long.
const EVENT_LIMIT: usize = 8 << 20;
/// Only the part that is used takes memory.
const CAPACITY: usize = 64 << 20;

pub(super) struct RetryQueue {
    /// Pages with their headers. Those before `front` are written.
    pages: Buffer,
    front: usize,
    /// How much of the first page the target has taken already.
    pub(super) accepted: usize,
    is_full: bool,
    missing_string_bytes: u64,
}

impl RetryQueue {
    pub(super) fn new(accepted: usize) -> Option<Self> {
        let pages = Buffer::new(CAPACITY, Demand::Unknown).ok()?;
        Some(Self { pages, front: 0, accepted, is_full: false, missing_string_bytes: 0 })
    }

    /// Holds `page`. Returns false if there is no room for it.
    pub(super) fn push(&mut self, page: PageRef<'_>) -> bool {
        if page.tag == PageTag::Events && self.pages.len() >= EVENT_LIMIT {
            return false;
        }
        self.is_full |= page.stored_len() > self.pages.room();
        if !self.is_full {
            self.pages.append_parts(&page.header(), page.contents);
        } else if page.tag == PageTag::StringData {
            self.missing_string_bytes += page.contents.len() as u64;
        }
        !self.is_full
    }

    /// Returns the pages that are still to be written, with their headers.
    pub(super) fn bytes(&self) -> &[u8] {
        &self.pages.bytes()[self.front..]
    }

    pub(super) fn pop(&mut self, stored_len: usize) {
        self.front += stored_len;
        self.accepted = 0;
    }

    /// Once the queue is empty, adds the next page of padding for dropped strings, if any is due.
    pub(super) fn refill(&mut self) -> Option<PageRef<'_>> {
        let len = self.missing_string_bytes.min(MAX_PAGE_SIZE as u64) as usize;
        if len == 0 || !self.bytes().is_empty() {
            return None;
        }
        self.missing_string_bytes -= len as u64;
        self.front = 0;
        self.pages.clear();
        self.pages.append_parts(&PageRef::header_for(PageTag::StringData, len), &[]);
        self.pages.append(len, |contents| contents.fill(TERMINATOR));
        PageRef::parse(self.bytes()).ok()
    }
}
