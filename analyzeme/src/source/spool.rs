//! Collects a stream of unknown length: in memory while it is small, then in an unnamed file.

use super::Bytes;
use std::fs::File;
use std::io::{self, Write};

pub(crate) struct Spool {
    memory_limit: u64,
    memory: Vec<u8>,
    file: Option<File>,
    len: u64,
}

impl Default for Spool {
    fn default() -> Self {
        Self::with_memory_limit(32 << 20)
    }
}

impl Spool {
    pub(crate) fn with_memory_limit(memory_limit: u64) -> Self {
        Self { memory_limit, memory: Vec::new(), file: None, len: 0 }
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.len += bytes.len() as u64;
        if self.file.is_none() && self.len > self.memory_limit {
            self.file.insert(tempfile::tempfile()?).write_all(&std::mem::take(&mut self.memory))?;
        }
        match &mut self.file {
            Some(file) => file.write_all(bytes),
            None => self.memory.write_all(bytes),
        }
    }

    /// No other process has the file, so mapping it is safe even when the caller forbade mapping.
    pub(crate) fn finish(self) -> io::Result<Bytes> {
        self.file.as_ref().map_or(Ok(Bytes::Owned(self.memory)), Bytes::map)
    }
}
