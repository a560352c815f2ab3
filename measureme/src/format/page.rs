//! Pages: the tagged pieces in which three streams share one file.

use super::file_header::{
    FILE_MAGIC_EVENT_STREAM, FILE_MAGIC_STRINGTABLE_DATA, FILE_MAGIC_STRINGTABLE_INDEX,
};
use super::index::INDEX_ENTRY_SIZE;
use super::raw_event::EVENT_SIZE;
use byteorder::{ByteOrder, LittleEndian};
use rustc_hash::FxHashMap;

pub use super::ids::Addr;

pub const PAGE_HEADER_SIZE: usize = 5;
/// The most contents that a writer puts in one page.
pub const MAX_PAGE_SIZE: usize = 256 * 1024;

/// The stream that a page belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum PageTag {
    /// Fixed-size event records.
    Events = 0,
    /// The text of strings.
    StringData = 1,
    /// Virtual string ids and their addresses.
    StringIndex = 2,
}

impl PageTag {
    #[doc(hidden)]
    pub const ALL: [Self; 3] = [Self::Events, Self::StringData, Self::StringIndex];

    /// Returns the size of this stream's records in version 9. A page holds a whole number of them.
    #[doc(hidden)]
    pub fn record_size(self) -> usize {
        match self {
            Self::Events => EVENT_SIZE,
            Self::StringData => 1,
            Self::StringIndex => INDEX_ENTRY_SIZE,
        }
    }

    /// Returns the magic that starts this stream.
    #[doc(hidden)]
    pub fn magic(self) -> &'static [u8; 4] {
        match self {
            Self::Events => FILE_MAGIC_EVENT_STREAM,
            Self::StringData => FILE_MAGIC_STRINGTABLE_DATA,
            Self::StringIndex => FILE_MAGIC_STRINGTABLE_INDEX,
        }
    }
}

impl TryFrom<u8> for PageTag {
    type Error = String;

    fn try_from(value: u8) -> Result<Self, String> {
        let tag = Self::ALL.get(usize::from(value)).copied();
        tag.ok_or_else(|| format!("{value} is not a page tag"))
    }
}

/// A page whose contents live elsewhere.
#[derive(Clone, Copy, Debug)]
pub struct PageRef<'a> {
    pub tag: PageTag,
    pub contents: &'a [u8],
}

/// Why some bytes do not start with a whole page.
#[derive(Clone, Copy, Debug)]
pub enum BadPage<'a> {
    /// The bytes end inside the header.
    CutHeader,
    /// The tag is unknown or the length is zero.
    InvalidHeader,
    /// The bytes end inside the contents.
    CutContents { left: PageRef<'a>, missing_bytes: usize },
}

impl<'a> PageRef<'a> {
    /// Returns the page at the start of `bytes`.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, BadPage<'a>> {
        let (header, rest) = bytes.split_at_checked(PAGE_HEADER_SIZE).ok_or(BadPage::CutHeader)?;
        let len = LittleEndian::read_u32(&header[1..]) as usize;
        let tag = PageTag::try_from(header[0]).ok().filter(|_| len > 0);
        let tag = tag.ok_or(BadPage::InvalidHeader)?;
        match rest.get(..len) {
            Some(contents) => Ok(Self { tag, contents }),
            None => Err(BadPage::CutContents {
                left: Self { tag, contents: rest },
                missing_bytes: len - rest.len(),
            }),
        }
    }

    /// Splits `bytes` into pages of at most `page_size`.
    pub fn split(tag: PageTag, bytes: &'a [u8], page_size: usize) -> impl Iterator<Item = Self> {
        bytes.chunks(page_size).map(move |contents| Self { tag, contents })
    }

    pub fn header(self) -> [u8; PAGE_HEADER_SIZE] {
        Self::header_for(self.tag, self.contents.len())
    }

    pub fn header_for(tag: PageTag, len: usize) -> [u8; PAGE_HEADER_SIZE] {
        let mut header = [tag as u8; PAGE_HEADER_SIZE];
        LittleEndian::write_u32(&mut header[1..], len as u32);
        header
    }

    /// Returns the bytes that the page takes in a file.
    pub fn stored_len(self) -> usize {
        PAGE_HEADER_SIZE + self.contents.len()
    }
}

/// Joins the pages in `paged_data`, the bytes after the file header, into their streams.
///
/// It stops at the first page that is truncated or invalid.
pub fn split_streams(paged_data: &[u8]) -> FxHashMap<PageTag, Vec<u8>> {
    let mut streams = FxHashMap::<PageTag, Vec<u8>>::default();
    let mut rest = paged_data;
    while let Ok(page) = PageRef::parse(rest) {
        streams.entry(page.tag).or_default().extend_from_slice(page.contents);
        rest = &rest[page.stored_len()..];
    }
    streams
}
