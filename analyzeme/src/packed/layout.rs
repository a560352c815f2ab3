//! Parses a file's pages incrementally, to find the bytes that are whole events or index entries.

use crate::error::Origin;
use crate::format::Version;
use measureme::PageTag;
use measureme::file_header::FILE_HEADER_SIZE;
use measureme::format::field;
use measureme::format::page::PAGE_HEADER_SIZE;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Content {
    /// Headers, string data, pieces of records, and anything not understood.
    Literal = 0,
    Events = 1,
    Index = 2,
}

impl Content {
    pub(super) const ALL: [Self; 3] = [Self::Literal, Self::Events, Self::Index];
}

#[derive(Clone, Copy)]
enum State {
    FileHeader,
    PageHeader,
    Page { tag: PageTag, left: usize },
    Unparsable,
}

pub(super) struct Layout {
    /// Arbitrary if the file has no valid header, since all its bytes are then literal.
    pub(super) version: Version,
    state: State,
    header: Vec<u8>,
    stream_lens: [u64; 3],
}

impl Layout {
    pub(super) fn new() -> Self {
        Self {
            version: Version::V9,
            state: State::FileHeader,
            header: Vec::new(),
            stream_lens: [0; 3],
        }
    }

    /// Splits `bytes`, the next part of the file, into pieces of one [`Content`] each, and passes
    /// them to `take`.
    pub(super) fn split(
        &mut self,
        mut bytes: &[u8],
        mut take: impl FnMut(Version, Content, &[u8]),
    ) {
        while !bytes.is_empty() {
            let mut content = Content::Literal;
            let len = match self.state {
                State::Unparsable => bytes.len(),
                State::FileHeader => self.gather_header(bytes, FILE_HEADER_SIZE),
                State::PageHeader => self.gather_header(bytes, PAGE_HEADER_SIZE),
                State::Page { tag, left } => {
                    let len = self.next_piece(tag, left.min(bytes.len()), &mut content);
                    self.stream_lens[tag as usize] += len as u64;
                    self.state = if len == left {
                        State::PageHeader
                    } else {
                        State::Page { tag, left: left - len }
                    };
                    len
                }
            };
            take(self.version, content, &bytes[..len]);
            bytes = &bytes[len..];
        }
    }

    fn gather_header(&mut self, bytes: &[u8], size: usize) -> usize {
        let len = bytes.len().min(size - self.header.len());
        self.header.extend_from_slice(&bytes[..len]);
        if self.header.len() == size {
            self.state = self.state_after_header().unwrap_or(State::Unparsable);
            self.header.clear();
        }
        len
    }

    fn state_after_header(&mut self) -> Option<State> {
        if let State::FileHeader = self.state {
            self.version = Version::of_file(&self.header, &Origin::default()).ok()?;
            return Some(State::PageHeader);
        }
        let left =
            Some(u32::from_le_bytes(field(&self.header, 1)) as usize).filter(|&len| len > 0)?;
        Some(State::Page { tag: PageTag::try_from(self.header[0]).ok()?, left })
    }

    fn next_piece(&self, tag: PageTag, available: usize, content: &mut Content) -> usize {
        let (records, size) = match tag {
            PageTag::StringData => return available,
            PageTag::Events => (Content::Events, self.version.event_size()),
            PageTag::StringIndex => (Content::Index, self.version.index_entry_size()),
        };
        let addr = self.stream_lens[tag as usize];
        let after_header = addr.saturating_sub(FILE_HEADER_SIZE as u64);
        let to_next_record =
            (FILE_HEADER_SIZE as u64 + after_header.next_multiple_of(size as u64) - addr) as usize;
        match to_next_record {
            0 if available < size => available,
            0 => {
                *content = records;
                available / size * size
            }
            gap => gap.min(available),
        }
    }
}
