use crate::os::fork::Process;
use crate::sync::Lock;
use std::io::{self, Write};
use std::sync::Arc;

/// Storage in memory. Clones share the bytes: give one to the profiler and keep another.
///
/// ```
/// let memory = measureme::MemoryBuffer::new();
/// let profiler = measureme::Profiler::builder().write_to(memory.clone())?;
/// drop(profiler);
/// assert!(memory.to_vec().starts_with(b"MMPD"));
/// # Ok::<(), measureme::CreateError>(())
/// ```
#[derive(Clone, Debug)]
pub struct MemoryBuffer {
    bytes: Arc<Lock<Vec<u8>>>,
    owner: Process,
}

impl MemoryBuffer {
    /// Creates an empty buffer.
    pub fn new() -> Self {
        Self { bytes: Arc::default(), owner: Process::current() }
    }

    /// Returns a copy of everything written so far.
    pub fn to_vec(&self) -> Vec<u8> {
        // The copy is allocated under no lock, since the allocator may record into this buffer.
        let len = self.bytes.lock(self.owner).map_or(0, |bytes| bytes.len());
        let mut copy = Vec::with_capacity(len);
        if let Some(bytes) = self.bytes.lock(self.owner) {
            copy.extend_from_slice(&bytes[..len]);
        }
        copy
    }
}

impl Default for MemoryBuffer {
    fn default() -> Self {
        Self::new()
    }
}

impl Write for MemoryBuffer {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        let mut bytes = self.bytes.lock(self.owner).ok_or(io::ErrorKind::Deadlock)?;
        // Running out of memory is a full disk here, not a reason to abort the host.
        bytes.try_reserve(more.len())?;
        bytes.extend_from_slice(more);
        Ok(more.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
