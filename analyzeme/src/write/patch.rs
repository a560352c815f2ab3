//! Shortens a profile's strings where they are stored, so that every address stays valid.

use crate::events::ProfilingData;
use crate::source::{Bytes, copy_all, new_spool};
use crate::strings::{Cursor, Part};
use measureme::file_header::FILE_HEADER_SIZE;
use measureme::format::ids::{STRING_REF_TAG, TERMINATOR};
use measureme::stringtable::METADATA_STRING_ID;
use measureme::{PageTag, StringId};
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

/// Changes to the bytes of an uncompressed profile.
#[derive(Default)]
pub struct Patches(Vec<Patch>);

struct Patch {
    file_offset: usize,
    bytes: Vec<u8>,
}

impl Patches {
    /// Writes the changes into `file`, in the order in which they were made.
    pub fn apply(&self, file: &mut (impl Write + Seek)) -> io::Result<()> {
        for Patch { file_offset, bytes } in &self.0 {
            file.seek(SeekFrom::Start(*file_offset as u64))?;
            file.write_all(bytes)?;
        }
        Ok(())
    }
}

impl ProfilingData {
    /// Calls `shorten` with each run of text in every string except the metadata. It returns a
    /// replacement of at most the same length, or `None` to keep the text.
    #[doc(hidden)]
    pub fn patch_strings(
        &self,
        patches: &mut Patches,
        mut shorten: impl FnMut(&[u8]) -> Option<Vec<u8>>,
    ) {
        let stream = self.container.stream(PageTag::StringData);
        let metadata = self.strings().addr_of(StringId::new(METADATA_STRING_ID));
        let (mut start, mut releaser) = (FILE_HEADER_SIZE, stream.releaser());
        let (mut string, mut text) = (Vec::new(), Vec::new());
        while start < stream.len() {
            let (mut cursor, mut has_changed) = (Cursor::at(start), false);
            string.clear();
            loop {
                let part = cursor.next(stream);
                if let Part::Text(piece) = part {
                    text.extend_from_slice(piece);
                    continue;
                }
                if !text.is_empty() && Some(start) != metadata {
                    let shorter = shorten(&text).filter(|it| it.len() <= text.len());
                    has_changed |= shorter.is_some();
                    string.extend_from_slice(shorter.as_ref().unwrap_or(&text));
                }
                text.clear();
                let Part::Ref(id) = part else { break };
                string.push(STRING_REF_TAG);
                string.extend_from_slice(&id.as_u64().to_le_bytes()[..stream.version.id_size()]);
            }
            if has_changed {
                self.replace(patches, start..cursor.addr(), &mut string);
            }
            start = cursor.addr() + 1;
            releaser.advance_to(start);
        }
    }

    /// Replaces the command in the metadata with the first of `commands` that fits in its place, or
    /// with an empty one if none does.
    #[doc(hidden)]
    pub fn patch_command(&self, patches: &mut Patches, commands: &[&str]) {
        let (strings, id) = (self.strings(), StringId::new(METADATA_STRING_ID));
        let Some((start, json)) = strings.addr_of(id).zip(strings.text(id).ok()) else { return };
        let Some(value) = command_in(&json) else { return };
        let quote = |command: &str| serde_json::Value::from(command).to_string();
        let command =
            commands.iter().copied().find(|it| quote(it).len() <= value.len()).unwrap_or("");
        if command == self.metadata().cmd {
            return;
        }
        let quoted = &quote(command);
        let mut shorter = [&json[..value.start], quoted, &json[value.end..]].concat().into_bytes();
        self.replace(patches, start..start + json.len(), &mut shorter);
    }

    /// Returns this profile with `patches` applied to a copy of its bytes.
    #[doc(hidden)]
    pub fn patched(mut self, patches: &Patches) -> io::Result<Self> {
        if !patches.0.is_empty() {
            let mut copy = new_spool();
            copy_all(self.reader(), &mut copy)?;
            patches.apply(&mut copy)?;
            self.container.file = Arc::new(Bytes::from_spool(copy)?);
        }
        Ok(self)
    }

    /// Sets the command that [`metadata`](Self::metadata) returns. The bytes stay as they are.
    #[doc(hidden)]
    pub fn set_command(&mut self, command: String) {
        self.description.metadata.cmd = command;
    }

    /// Puts `string` at `addrs`, and fills the rest with empty strings.
    fn replace(&self, patches: &mut Patches, addrs: Range<usize>, string: &mut Vec<u8>) {
        let stream = self.container.stream(PageTag::StringData);
        string.resize(addrs.len(), TERMINATOR);
        let mut addr = addrs.start;
        while let Some(file_offset) = stream.file_offset(addr).filter(|_| addr < addrs.end) {
            let len = stream.run_at(addr).len().min(addrs.end - addr);
            let bytes = string[addr - addrs.start..][..len].to_vec();
            patches.0.push(Patch { file_offset, bytes });
            addr += len;
        }
    }
}

/// Returns the range of the value of `cmd`, including its quotes.
fn command_in(json: &str) -> Option<Range<usize>> {
    let after_key = json.find("\"cmd\"")? + "\"cmd\"".len();
    let start = after_key + json[after_key..].find('"')?;
    let mut is_escaped = false;
    let len = json[start + 1..].bytes().position(|byte| {
        let is_end = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_end
    })?;
    Some(start..start + len + 2)
}
