//! Disk space that is allocated before it is written.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Read};

pub(crate) use platform::{gains_from_reserving, reserve};

/// Extends the empty `file` to `len` bytes of zeros, and allocates disk space for all of them.
pub(crate) fn allocate(mut file: &File, len: u64) -> io::Result<()> {
    match reserve(file, 0, len) {
        Ok(()) => file.set_len(len),
        // If the disk is full, the write says so too.
        Err(_) => io::copy(&mut io::repeat(0).take(len), &mut file).map(drop),
    }
}

#[cfg(all(target_os = "linux", not(miri), not(measureme_portable)))]
mod platform {
    use std::fs::File;
    use std::io;
    use std::mem::MaybeUninit;
    use std::os::fd::AsRawFd;

    /// Returns true if writes to `file` are faster into reserved space. On ext4 they are, by a
    /// fifth. On tmpfs they are slower by half, and on btrfs they would go uncompressed.
    ///
    /// A file opened for appending may have other writers, whom giving the space back could hurt.
    pub(crate) fn gains_from_reserving(file: &File) -> bool {
        const EXT4: i128 = 0xEF53;
        let mut system = MaybeUninit::<libc::statfs>::uninit();
        // SAFETY: the descriptor is open, and `system` is read only after the call has filled it.
        let is_ext4 = unsafe {
            libc::fstatfs(file.as_raw_fd(), system.as_mut_ptr()) == 0
                && i128::from(system.assume_init().f_type) == EXT4
        };
        // SAFETY: the descriptor is open, and this command takes no argument.
        is_ext4 && unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GETFL) } & libc::O_APPEND == 0
    }

    /// Allocates `len` bytes from `start` on, and leaves the file's length as it is.
    pub(crate) fn reserve(file: &File, start: u64, len: u64) -> io::Result<()> {
        let offset = |value: u64| libc::off_t::try_from(value).or(Err(io::ErrorKind::FileTooLarge));
        let (start, len) = (offset(start)?, offset(len)?);
        // SAFETY: the descriptor is open, and the call touches no memory.
        match unsafe { libc::fallocate(file.as_raw_fd(), libc::FALLOC_FL_KEEP_SIZE, start, len) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

#[cfg(not(all(target_os = "linux", not(miri), not(measureme_portable))))]
mod platform {
    use std::fs::File;
    use std::io;

    pub(crate) fn gains_from_reserving(_file: &File) -> bool {
        false
    }

    pub(crate) fn reserve(_file: &File, _start: u64, _len: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
