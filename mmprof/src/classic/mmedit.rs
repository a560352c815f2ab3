use super::{Opened, open, renamed};
use crate::outcome::Outcome;
use crate::output::Output;
use anyhow::Result;
use clap::Parser;
use measureme::PageTag;
use measureme::file_header::FILE_HEADER_SIZE;
use measureme::format::page::PageRef;
use std::path::PathBuf;

/// Edits profiles
#[derive(Parser)]
#[command(name = "mmedit", version)]
enum Command {
    /// Write <stem>.truncated.mm_profdata, with all strings and the first page of events
    Truncate {
        /// The profile, or its name without the extension
        file: PathBuf,
    },
}

pub fn run() -> Result<Outcome> {
    let Command::Truncate { file } = Command::parse();
    let Opened { input, data } = open(&file)?;
    let event_size =
        if data.file_info().version < 9 { 24 } else { size_of::<measureme::RawEvent>() };
    Output::to(renamed(input.path(), "truncated.mm_profdata")).write([&input], |out| {
        let (header, mut rest) = data.as_bytes().split_at(FILE_HEADER_SIZE);
        out.write_all(header)?;
        let mut event_bytes = 0;
        while let Ok(mut page) = PageRef::parse(rest) {
            rest = &rest[page.stored_len()..];
            if page.tag == PageTag::Events {
                if event_bytes >= FILE_HEADER_SIZE + event_size {
                    continue;
                }
                event_bytes += page.contents.len();
                if event_bytes >= FILE_HEADER_SIZE + event_size {
                    // The last page kept must end on a whole event.
                    page.contents = &page.contents
                        [..page.contents.len() - (event_bytes - FILE_HEADER_SIZE) % event_size];
                }
            }
            out.write_all(&page.header())?;
            out.write_all(page.contents)?;
        }
        Ok(())
    })?;
    Ok(Outcome::Done)
}
