//! Parses one stored string into parts, without following its references.

use super::SEPARATOR;
use crate::container::Stream;
use measureme::StringId;
use measureme::file_header::FILE_HEADER_SIZE;
use measureme::format::ids::{STRING_REF_TAG, TERMINATOR};

pub(crate) enum Part<'a> {
    /// May end in the middle of a character, at a page boundary.
    Text(&'a [u8]),
    Ref(StringId),
    End,
    /// The stream ends before the string does.
    Unwritten,
}

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    addr: usize,
    /// The bytes from `addr` to the end of its page, once they have been looked up.
    run: &'a [u8],
}

impl<'a> Cursor<'a> {
    #[inline]
    pub(crate) fn at(addr: usize) -> Self {
        Self { addr: if addr < FILE_HEADER_SIZE { usize::MAX } else { addr }, run: &[] }
    }

    /// Returns the address of the next part, or of the terminator.
    pub(crate) fn addr(&self) -> usize {
        self.addr
    }

    #[inline(always)]
    pub(crate) fn next(&mut self, stream: Stream<'a>) -> Part<'a> {
        if self.run.is_empty() {
            self.run = stream.run_at(self.addr);
        }
        match self.run.first() {
            None => Part::Unwritten,
            Some(&TERMINATOR) => Part::End,
            Some(&STRING_REF_TAG) => {
                let id_size = stream.version.id_size();
                let id = if self.run.len() > id_size {
                    stream.version.read_id(self.run, 1)
                } else {
                    let mut id = [0; 8];
                    if stream.read(self.addr + 1, &mut id[..id_size]).is_none() {
                        return Part::Unwritten;
                    }
                    u64::from_le_bytes(id)
                };
                self.skip(1 + id_size);
                Part::Ref(StringId::new(id))
            }
            Some(_) => {
                let len =
                    memchr::memchr2(TERMINATOR, STRING_REF_TAG, self.run).unwrap_or(self.run.len());
                let text = &self.run[..len];
                self.skip(len);
                Part::Text(text)
            }
        }
    }

    /// Skips a separator, if one comes next in the same page.
    #[inline]
    pub(super) fn skip_separator(&mut self) -> Option<()> {
        (self.run.first() == Some(&SEPARATOR)).then(|| self.skip(1))
    }

    #[inline]
    fn skip(&mut self, len: usize) {
        self.addr += len;
        self.run = self.run.get(len..).unwrap_or_default();
    }
}
