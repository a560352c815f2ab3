//! Reserves disk space ahead of the writes, which saves the kernel work for each block.

use crate::os::reserve::{gains_from_reserving, reserve};
use std::fs::File;
use std::io::Seek;

/// Smaller profiles are not worth the system calls.
const LEAST_BYTES: u64 = 1 << 20;
/// The most space that a killed process leaves allocated past the end of its profile.
const MOST_AHEAD: u64 = 8 << 20;

#[derive(Clone, Copy)]
pub(super) enum Reservation {
    NotYet {
        bytes_written: u64,
    },
    /// Space is reserved from the file's `end` up to `reserved_end`.
    Held {
        end: u64,
        reserved_end: u64,
    },
    Never,
}

impl Reservation {
    pub(super) const NEW: Self = Self::NotYet { bytes_written: 0 };

    /// Reserves space for the next write, of `len` bytes. A failure is ignored, since the write
    /// reports it.
    pub(super) fn cover(&mut self, file: &File, len: u64) {
        if let Self::NotYet { bytes_written } = self {
            *bytes_written += len;
            if *bytes_written >= LEAST_BYTES {
                *self = Self::start(file).unwrap_or(Self::Never);
            }
        }
        let Self::Held { end, reserved_end } = self else { return };
        *end += len;
        if *end > *reserved_end {
            let wanted_end = *end + (*end).min(MOST_AHEAD);
            match reserve(file, *reserved_end, wanted_end - *reserved_end) {
                Ok(()) => *reserved_end = wanted_end,
                // A disk that is nearly full may have given a part, which the host needs more.
                Err(_) => self.release(file),
            }
        }
    }

    fn start(mut file: &File) -> Option<Self> {
        let metadata = file.metadata().ok()?;
        let end = metadata.len();
        let is_at_end = metadata.is_file() && file.stream_position().ok()? == end;
        (is_at_end && gains_from_reserving(file)).then_some(Self::Held { end, reserved_end: end })
    }

    /// Frees what is reserved, and reserves no more.
    pub(super) fn release(&mut self, file: &File) {
        if let Self::Held { .. } = std::mem::replace(self, Self::Never) {
            let _ = file.metadata().and_then(|metadata| file.set_len(metadata.len()));
        }
    }
}
