//! Writes a finished version 9 profile.

use super::file_header::{FILE_HEADER_SIZE, FILE_MAGIC_TOP_LEVEL, Header};
use super::ids::{Addr, METADATA_STRING_ID, StringId, TERMINATOR};
use super::index::IndexEntry;
use super::page::{MAX_PAGE_SIZE, PageRef, PageTag};
use super::raw_event::EVENT_SIZE;
use super::wide_event::{Offsets, WideEvent, alias_of};
use std::io::{self, Write};

struct OpenPage {
    bytes: Vec<u8>,
    stream_len: u64,
}

/// A single-threaded profile writer. Unlike the recorder's sinks, it can borrow its output, and it
/// returns each error immediately.
pub struct ProfileWriter<W> {
    output: W,
    /// How much this writer has written.
    pub(super) bytes: u64,
    pub(super) pages: u64,
    open_pages: [OpenPage; 3],
    aliases: rustc_hash::FxHashMap<(StringId, Offsets), StringId>,
}

impl<W: Write> ProfileWriter<W> {
    /// Starts a profile whose metadata is the JSON text `metadata`.
    pub fn start(mut output: W, metadata: &[u8]) -> io::Result<Self> {
        output.write_all(&Header::current(FILE_MAGIC_TOP_LEVEL).to_bytes())?;
        let mut writer = Self::resume(output, [0; 3]);
        for tag in PageTag::ALL {
            writer.append(tag, &Header::current(tag.magic()).to_bytes())?;
        }
        writer.bytes = FILE_HEADER_SIZE as u64;
        let addr = writer.string(metadata)?.to_addr();
        writer.mark(IndexEntry { id: StringId::new(METADATA_STRING_ID), addr })?;
        writer.write_pages()?;
        Ok(writer)
    }

    /// Continues a profile whose pages so far are in `output`, with streams of the given lengths.
    pub fn resume(output: W, stream_lens: [u64; 3]) -> Self {
        let open_pages = stream_lens.map(|stream_len| OpenPage { bytes: Vec::new(), stream_len });
        Self { output, bytes: 0, pages: 0, open_pages, aliases: Default::default() }
    }

    pub fn stream_len(&self, tag: PageTag) -> u64 {
        self.open_pages[tag as usize].stream_len
    }

    pub fn event_count(&self) -> u64 {
        self.stream_len(PageTag::Events) / EVENT_SIZE as u64
    }

    pub fn string(&mut self, text: &[u8]) -> io::Result<StringId> {
        let addr = self.append(PageTag::StringData, text)?;
        self.append(PageTag::StringData, &[TERMINATOR])?;
        Ok(StringId::from_addr(addr))
    }

    pub fn event(&mut self, event: WideEvent) -> io::Result<()> {
        let (mut record, kind) = ([0; EVENT_SIZE], self.stored_kind(event.kind, event.offsets())?);
        event.record(kind).serialize(&mut record);
        self.append(PageTag::Events, &record).map(drop)
    }

    fn stored_kind(&mut self, kind: StringId, offsets: Offsets) -> io::Result<StringId> {
        if offsets == Offsets::NONE {
            return Ok(kind);
        }
        if let Some(&alias) = self.aliases.get(&(kind, offsets)) {
            return Ok(alias);
        }
        let addr = self.append(PageTag::StringData, &alias_of(kind))?;
        offsets.marks(addr).into_iter().try_for_each(|mark| self.mark(mark))?;
        self.aliases.insert((kind, offsets), StringId::from_addr(addr));
        Ok(StringId::from_addr(addr))
    }

    pub fn mark(&mut self, mark: IndexEntry) -> io::Result<()> {
        self.append(PageTag::StringIndex, &mark.to_bytes()).map(drop)
    }

    /// Marks the next event as an interval that never ended.
    pub fn mark_next_as_open(&mut self) -> io::Result<()> {
        self.mark(IndexEntry::open_mark(self.event_count()))
    }

    pub fn name_thread(&mut self, thread_id: u32, name: &str) -> io::Result<()> {
        let mark = IndexEntry::thread_name_mark(thread_id, self.string(name.as_bytes())?.to_addr());
        self.mark(mark)
    }

    /// Ends the profile with `last_mark`, in a page after everything else.
    pub fn finish(mut self, last_mark: IndexEntry) -> io::Result<W> {
        self.end_with(last_mark).map(|()| self.output)
    }

    pub(super) fn end_with(&mut self, last_mark: IndexEntry) -> io::Result<()> {
        self.write_pages()?;
        self.mark(last_mark)?;
        self.write_pages()?;
        self.output.flush()
    }

    pub fn append(&mut self, tag: PageTag, bytes: &[u8]) -> io::Result<Addr> {
        if self.open_pages[tag as usize].bytes.len() + bytes.len() > MAX_PAGE_SIZE {
            self.write_pages()?;
        }
        let page = &mut self.open_pages[tag as usize];
        let addr = Addr(page.stream_len);
        page.bytes.extend_from_slice(bytes);
        page.stream_len += bytes.len() as u64;
        Ok(addr)
    }

    /// Writes the buffered pages. Strings go before the records that refer to them.
    fn write_pages(&mut self) -> io::Result<()> {
        for tag in [PageTag::StringData, PageTag::StringIndex, PageTag::Events] {
            let bytes = &mut self.open_pages[tag as usize].bytes;
            for page in PageRef::split(tag, bytes, MAX_PAGE_SIZE) {
                self.output.write_all(&page.header())?;
                self.output.write_all(page.contents)?;
                self.bytes += page.stored_len() as u64;
                self.pages += 1;
            }
            bytes.clear();
        }
        Ok(())
    }
}
