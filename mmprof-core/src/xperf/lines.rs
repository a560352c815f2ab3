//! A dump's lines, as bytes: names and command lines are in the system's own code page.

use super::Fault;
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use std::io::{BufRead, BufReader, Read};

/// Windows' command lines end at 32,767 characters.
const LONGEST_LINE: u64 = 1 << 20;

pub(super) struct Lines<R> {
    input: BufReader<DecodeReaderBytes<R, Vec<u8>>>,
    line: Vec<u8>,
    number: u64,
}

impl<R: Read> Lines<R> {
    pub(super) fn new(input: R) -> Self {
        // PowerShell's `>` writes UTF-16.
        let decoded =
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
        Self { input: BufReader::with_capacity(128 << 10, decoded), line: Vec::new(), number: 0 }
    }

    pub(super) fn number(&self) -> u64 {
        self.number
    }

    /// Returns the next non-empty line, trimmed.
    pub(super) fn next(&mut self) -> Result<Option<&[u8]>, Fault> {
        loop {
            self.line.clear();
            let len = self.input.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut self.line)?;
            if len == 0 {
                return Ok(None);
            }
            self.number += 1;
            if !self.line.ends_with(b"\n") {
                let is_long = len as u64 == LONGEST_LINE;
                return Err(if is_long { Fault::LongLine } else { Fault::NoLineEnd });
            }
            if !self.line.trim_ascii_end().is_empty() {
                return Ok(Some(self.line.trim_ascii()));
            }
        }
    }

    /// Returns the line that was refused with [`Fault::NoLineEnd`].
    pub(super) fn unended(&self) -> &[u8] {
        self.line.trim_ascii_start()
    }
}
