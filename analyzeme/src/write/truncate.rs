//! Truncates a profile to a small sample.

use crate::events::ProfilingData;
use measureme::PageTag;
use measureme::file_header::FILE_HEADER_SIZE;
use measureme::format::page::PageRef;
use std::io::{self, Write};

impl ProfilingData {
    /// Writes this profile with all its strings, but only its first page of events. The format
    /// version stays the same.
    pub fn write_truncated(&self, mut output: impl Write) -> io::Result<()> {
        let event_size = self.container.version.event_size();
        let enough = FILE_HEADER_SIZE + event_size;
        let (header, mut rest) = self.as_bytes().split_at(FILE_HEADER_SIZE);
        output.write_all(header)?;
        let mut event_bytes = 0;
        while let Ok(mut page) = PageRef::parse(rest) {
            rest = &rest[page.stored_len()..];
            if page.tag == PageTag::Events {
                if event_bytes >= enough {
                    continue;
                }
                event_bytes += page.contents.len();
                if event_bytes >= enough {
                    // The last page kept must end on a whole event.
                    let excess = (event_bytes - FILE_HEADER_SIZE) % event_size;
                    page.contents = &page.contents[..page.contents.len() - excess];
                }
            }
            output.write_all(&page.header())?;
            output.write_all(page.contents)?;
        }
        output.flush()
    }
}
