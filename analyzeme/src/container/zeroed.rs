//! Detects a zero-filled tail, which a crash leaves if the file's length reached the disk but its
//! data did not.
//!
//! The zeros may start inside a page. Intact records also end in a few zeros, so the record in
//! which they start may or may not be complete. It is kept only if its contents are plausible.

use super::Container;
use crate::finding::{Finding, FindingKind};
use measureme::file_header::FILE_HEADER_SIZE;
use measureme::format::ids::TERMINATOR;
use measureme::format::index::MARK_IDS;
use measureme::format::wide_event::Offsets;
use measureme::{PageTag, RawEvent};

impl Container {
    pub(super) fn drop_zeroed_tail(&mut self, pages_end: usize) {
        let zeros_start = self.file.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        let events_before = self.events().len();
        let mut is_zeroed = pages_end < self.file.len() && self.findings.is_empty();

        for tag in PageTag::ALL {
            let extents = &self.extents[tag as usize];
            let (len, nonzero_len) = (extents.len(), extents.len_before(zeros_start));
            let trusted_len = match tag {
                _ if nonzero_len == len => len,
                PageTag::StringData => nonzero_len.max(FILE_HEADER_SIZE),
                _ => self.trusted_records(tag, nonzero_len, is_zeroed),
            };
            if trusted_len < len && !self.has(FindingKind::CutPage) {
                is_zeroed = true;
            }
            self.extents[tag as usize].truncate(trusted_len);
        }

        let lost_events = events_before - self.events().len();
        if is_zeroed || lost_events > 0 {
            self.findings.push(Finding::new(FindingKind::ZeroedTail, zeros_start, lost_events));
        }
    }

    /// Returns the length to keep of a stream whose bytes are zero from `nonzero_len` on.
    fn trusted_records(&self, tag: PageTag, nonzero_len: usize, is_padded: bool) -> usize {
        let stream = self.stream(tag);
        let (records, size) = (stream.records(), self.version.record_size(tag));
        let touched = nonzero_len.saturating_sub(FILE_HEADER_SIZE).div_ceil(size);
        let Some(last) = touched.checked_sub(1) else {
            return FILE_HEADER_SIZE;
        };
        // If no zeros follow the last record, there is no sign that it was damaged.
        let is_last = records.addr_of(touched) == stream.len();
        if touched > records.len() || (is_last && !is_padded) {
            return stream.len();
        }
        let is_plausible = match tag {
            PageTag::Events => self.is_plausible_event(last, is_last),
            _ => self.is_plausible_index_entry(last),
        };
        records.addr_of(if is_plausible { touched } else { last })
    }

    fn is_plausible_event(&self, index: usize, is_last: bool) -> bool {
        let is_interval = |event: &RawEvent| !event.is_instant() && !event.is_integer();
        let event = self.event(index);
        if !is_interval(&event) {
            return true;
        }
        // The zeros began inside this page, perhaps in the high bytes of the end time.
        if !is_last {
            return false;
        }
        let previous = index.checked_sub(1).map(|index| self.event(index));
        let previous =
            previous.filter(|other| other.thread_id == event.thread_id && is_interval(other));
        let earliest_end = previous.map_or(0, |previous| previous.end_value());
        // An instant's or integer's marker looks like an end time if its high bytes were zeroed.
        let lost_marker = [0xFF, 0xFFFF, 0xFF_FFFF, u32::MAX].contains(&(event.payload2_lower | 1));
        !lost_marker && event.end_value() >= event.start_value().max(earliest_end).max(1)
    }

    fn is_plausible_index_entry(&self, index: usize) -> bool {
        let mut records = self.stream(PageTag::StringIndex).records();
        let entry = self.version.read_index_entry(records.copy(index));
        let addr = entry.addr.as_usize();
        let follows_a_string = || {
            addr > 0
                && self.stream(PageTag::StringData).run_at(addr - 1).first() == Some(&TERMINATOR)
        };
        let is_mark = MARK_IDS.contains(&entry.id.as_u64())
            || Offsets::alias_in(entry).is_some()
            || entry.completed_thread().is_some();
        is_mark || addr == FILE_HEADER_SIZE || follows_a_string()
    }
}
