//! Writes a finished version 9 profile.

use crate::metadata::Description;
use measureme::file_header::{FILE_MAGIC_TOP_LEVEL, Header};
use measureme::format::ids::{METADATA_STRING_ID, TERMINATOR};
use measureme::format::index::IndexEntry;
use measureme::format::metadata::MetadataJson;
use measureme::format::page::{MAX_PAGE_SIZE, PageRef};
use measureme::format::raw_event::EVENT_SIZE;
use measureme::format::wide_event::{Offsets, WideEvent, alias_of};
use measureme::{Addr, PageTag, StringId};
use std::io::{self, Write};

struct OpenPage {
    bytes: Vec<u8>,
    stream_len: u64,
}

/// A single-threaded profile writer. Unlike the recorder's sinks, it can borrow its output, and it
/// returns each error immediately.
pub(crate) struct ProfileWriter<W> {
    output: W,
    pages: [OpenPage; 3],
    aliases: foldhash::HashMap<(StringId, Offsets), StringId>,
}

impl<W: Write> ProfileWriter<W> {
    pub(super) fn start(mut output: W, description: &Description) -> io::Result<Self> {
        let Description { metadata, counter, start_nanos, .. } = description;
        output.write_all(&Header::current(FILE_MAGIC_TOP_LEVEL).to_bytes())?;
        let mut writer = Self::resume(output, [0; 3]);
        for tag in PageTag::ALL {
            writer.append(tag, &Header::current(tag.magic()).to_bytes())?;
        }
        let json = MetadataJson {
            start_time_nanos: u128::from(*start_nanos),
            process_id: metadata.process_id,
            cmd: &metadata.cmd,
            counter_name: counter.name(),
            units: &counter.units().collect::<Vec<_>>(),
        };
        let addr = writer.string(&json.to_string())?.to_addr();
        writer.mark(IndexEntry { id: StringId::new(METADATA_STRING_ID), addr })?;
        writer.write_pages()?;
        Ok(writer)
    }

    /// Continues a profile whose pages so far are in `output`, with streams of the given lengths.
    pub(crate) fn resume(output: W, stream_lens: [u64; 3]) -> Self {
        let pages = stream_lens.map(|stream_len| OpenPage { bytes: Vec::new(), stream_len });
        Self { output, pages, aliases: Default::default() }
    }

    pub(crate) fn stream_len(&self, tag: PageTag) -> u64 {
        self.pages[tag as usize].stream_len
    }

    pub(crate) fn event_count(&self) -> u64 {
        self.stream_len(PageTag::Events) / EVENT_SIZE as u64
    }

    pub(super) fn string(&mut self, text: &str) -> io::Result<StringId> {
        let addr = self.append(PageTag::StringData, text.as_bytes())?;
        self.append(PageTag::StringData, &[TERMINATOR])?;
        Ok(StringId::from_addr(addr))
    }

    pub(crate) fn event(&mut self, event: WideEvent) -> io::Result<()> {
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

    pub(super) fn mark(&mut self, mark: IndexEntry) -> io::Result<()> {
        self.append(PageTag::StringIndex, &mark.to_bytes()).map(drop)
    }

    /// Marks the next event as an interval that never ended.
    pub(crate) fn mark_next_as_open(&mut self) -> io::Result<()> {
        self.mark(IndexEntry::open_mark(self.event_count()))
    }

    pub(super) fn name_thread(&mut self, thread_id: u32, name: &str) -> io::Result<()> {
        let mark = IndexEntry::thread_name_mark(thread_id, self.string(name)?.to_addr());
        self.mark(mark)
    }

    /// Ends the profile with `last_mark`, in a page after everything else.
    pub(crate) fn finish(mut self, last_mark: IndexEntry) -> io::Result<W> {
        self.write_pages()?;
        self.mark(last_mark)?;
        self.write_pages()?;
        self.output.flush()?;
        Ok(self.output)
    }

    pub(crate) fn append(&mut self, tag: PageTag, bytes: &[u8]) -> io::Result<Addr> {
        if self.pages[tag as usize].bytes.len() + bytes.len() > MAX_PAGE_SIZE {
            self.write_pages()?;
        }
        let page = &mut self.pages[tag as usize];
        let addr = Addr(page.stream_len);
        page.bytes.extend_from_slice(bytes);
        page.stream_len += bytes.len() as u64;
        Ok(addr)
    }

    /// Writes the buffered pages. Strings go before the records that refer to them.
    fn write_pages(&mut self) -> io::Result<()> {
        for tag in [PageTag::StringData, PageTag::StringIndex, PageTag::Events] {
            let bytes = &mut self.pages[tag as usize].bytes;
            for page in PageRef::split(tag, bytes, MAX_PAGE_SIZE) {
                self.output.write_all(&page.header())?;
                self.output.write_all(page.contents)?;
            }
            bytes.clear();
        }
        Ok(())
    }
}
