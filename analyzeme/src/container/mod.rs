//! Locates the three streams in a file, up to the first damaged page.

mod stream;
mod zeroed;

pub(crate) use stream::{Block, Records, Stream, StreamReleaser};

use crate::finding::{Finding, FindingKind};
use crate::format::Version;
use crate::source::{Bytes, Releaser};
use measureme::file_header::{FILE_HEADER_SIZE, Header};
use measureme::format::page::{BadPage, PAGE_HEADER_SIZE, PageRef};
use measureme::{PageTag, RawEvent};
use std::sync::Arc;
use stream::Extents;

pub(crate) struct Container {
    pub(crate) file: Arc<Bytes>,
    pub(crate) version: Version,
    pub(crate) page_count: usize,
    pub(crate) findings: Vec<Finding>,
    extents: [Extents; 3],
    /// Whether bytes follow the last whole page.
    has_tail: bool,
}

impl Container {
    pub(crate) fn scan(file: Arc<Bytes>, version: Version) -> Self {
        let mut container = Self {
            file,
            version,
            page_count: 0,
            findings: Vec::new(),
            extents: Default::default(),
            has_tail: false,
        };
        let pages_end = container.index_pages();
        container.has_tail = pages_end < container.file.len();
        container.drop_zeroed_tail(pages_end);
        container.check_streams();
        container
    }

    #[inline]
    pub(crate) fn stream(&self, tag: PageTag) -> Stream<'_> {
        Stream {
            file: &self.file,
            extents: &self.extents[tag as usize],
            version: self.version,
            tag,
        }
    }

    pub(crate) fn events(&self) -> Records<'_> {
        self.stream(PageTag::Events).records()
    }

    /// Returns the event at `index`, which must exist.
    #[inline]
    pub(crate) fn event(&self, index: usize) -> RawEvent {
        self.version.read_event(self.events().copy(index))
    }

    pub(crate) fn event_offset(&self, index: usize) -> usize {
        let addr = self.events().addr_of(index);
        self.stream(PageTag::Events).file_offset(addr).unwrap_or(self.file.len())
    }

    pub(crate) fn has_pages(&self) -> bool {
        self.extents.iter().any(|extents| extents.len() > 0)
    }

    /// Records the location of each page, and returns the offset at which the pages end.
    fn index_pages(&mut self) -> usize {
        let mut releaser = Releaser::new(&self.file);
        let mut offset = FILE_HEADER_SIZE;
        while let Some(rest) = self.file.get(offset..).filter(|rest| !rest.is_empty()) {
            releaser.advance_to(offset);
            let mut lost_events = 0;
            let kind = match PageRef::parse(rest) {
                Ok(page) => {
                    self.extents[page.tag as usize]
                        .push(offset + PAGE_HEADER_SIZE, page.contents.len());
                    self.page_count += 1;
                    offset += page.stored_len();
                    continue;
                }
                Err(BadPage::CutContents { left, missing_bytes }) => {
                    let trusted = trusted_len(left, missing_bytes);
                    self.extents[left.tag as usize]
                        .push(offset + PAGE_HEADER_SIZE, trusted.unwrap_or(0));
                    if trusted.is_none() {
                        FindingKind::InvalidPage
                    } else {
                        if left.tag == PageTag::Events {
                            lost_events = missing_bytes.div_ceil(self.version.event_size());
                        }
                        offset = self.file.len();
                        FindingKind::CutPage
                    }
                }
                // The zeros may start just after the tag.
                Err(_)
                    if rest.len() >= PAGE_HEADER_SIZE
                        && rest[1..].iter().all(|&byte| byte == 0) =>
                {
                    break;
                }
                Err(BadPage::InvalidHeader) => FindingKind::InvalidPage,
                Err(BadPage::CutHeader) => {
                    self.findings.push(Finding::new(FindingKind::CutPage, self.file.len(), 0));
                    break;
                }
            };
            self.findings.push(Finding::new(kind, offset, lost_events));
            break;
        }
        offset
    }

    fn check_streams(&mut self) {
        let end = self.file.len();
        for tag in PageTag::ALL {
            let expected = Header { magic: *tag.magic(), version: self.version as u32 };
            let mut header = [0; FILE_HEADER_SIZE];
            let finding = match self.stream(tag).read(0, &mut header) {
                Some(()) if header == expected.to_bytes() => continue,
                Some(()) => {
                    let offset = self.stream(tag).file_offset(0).unwrap_or(end);
                    Finding::new(FindingKind::InvalidStreamHeader, offset, 0)
                }
                None => match tag {
                    PageTag::Events => Finding::new(FindingKind::MissingEvents, end, 0),
                    PageTag::StringData => {
                        Finding::new(FindingKind::MissingStrings, end, self.events().len())
                    }
                    // Missing strings already explain a missing index.
                    PageTag::StringIndex if self.has(FindingKind::MissingStrings) => continue,
                    PageTag::StringIndex => Finding::new(FindingKind::MissingIndex, end, 0),
                },
            };
            self.findings.push(finding);
        }

        let whole_events = self.events().len();
        let is_explained = self.has(FindingKind::CutPage) || self.has(FindingKind::ZeroedTail);
        if self.stream(PageTag::Events).len() > self.events().addr_of(whole_events) && !is_explained
        {
            let offset = self.event_offset(whole_events);
            self.findings.push(Finding::new(FindingKind::CutEvent, offset, 1));
        }
    }

    /// Returns the first finding for which upstream's reader fails or panics when it opens the
    /// file.
    pub(crate) fn missing_data(&self) -> Option<Finding> {
        self.findings.iter().copied().find(|finding| match finding.kind {
            FindingKind::DamagedCompression
            | FindingKind::CutPage
            | FindingKind::InvalidPage
            | FindingKind::CutEvent
            | FindingKind::InvalidStreamHeader
            | FindingKind::MissingEvents
            | FindingKind::MissingStrings
            | FindingKind::MissingIndex
            | FindingKind::InvalidMetadata => true,
            // Upstream reads zeros inside the last page as records.
            FindingKind::ZeroedTail => self.has_tail,
            _ => false,
        })
    }

    pub(crate) fn has(&self, kind: FindingKind) -> bool {
        self.findings.iter().any(|finding| finding.kind == kind)
    }
}

/// Returns the usable length of a page that runs past the end of the file. Returns `None` if no
/// writer would use the stated length: then the header is damaged, and the bytes after it belong to
/// other pages.
fn trusted_len(left: PageRef<'_>, missing_bytes: usize) -> Option<usize> {
    let len = left.contents.len();
    (len.saturating_add(missing_bytes) <= measureme::format::page::MAX_PAGE_SIZE).then_some(len)
}
