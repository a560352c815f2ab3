//! Gives a new file the permissions of another.
#![allow(unsafe_code)]

use std::fs::{File, OpenOptions};
use std::io;

/// Makes `options` create a file that only its owner can open, until [`copy`] has run.
pub(crate) fn make_private(options: &mut OpenOptions) -> &mut OpenOptions {
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(options, 0o600);
    options.write(true).create_new(true)
}

/// Copies the owner, the group, the ACL with the other extended attributes, and the mode.
///
/// The mode comes last, and not at all after an error. With an ACL, its group bits are the ACL's
/// mask, so alone or for another group it would let more users in.
#[cfg(unix)]
pub(crate) fn copy(from: &File, to: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};
    let (old, new) = (from.metadata()?, to.metadata()?);
    if (old.uid(), old.gid()) != (new.uid(), new.gid()) {
        fchown(to, Some(old.uid()), Some(old.gid()))?;
    }
    copy_attributes(from, to)?;
    to.set_permissions(old.permissions())
}

/// Does nothing, since a new file inherits its directory's ACL.
#[cfg(not(unix))]
pub(crate) fn copy(_from: &File, _to: &File) -> io::Result<()> {
    Ok(())
}

#[cfg(all(target_os = "linux", not(miri)))]
fn copy_attributes(from: &File, to: &File) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    /// The kernel's limit for the list of names, and for one value.
    const MAX_SIZE: usize = 64 << 10;

    let length = |result: isize| usize::try_from(result).map_err(|_| io::Error::last_os_error());
    let (from, to) = (from.as_raw_fd(), to.as_raw_fd());
    let (mut names, mut value) = (vec![0_u8; MAX_SIZE], vec![0_u8; MAX_SIZE]);
    // SAFETY: the descriptors are open, each name is terminated, and each buffer has the length
    // that is passed with it.
    unsafe {
        // The new file may have inherited one from its directory.
        libc::fremovexattr(to, c"system.posix_acl_access".as_ptr());
        let len = match length(libc::flistxattr(from, names.as_mut_ptr().cast(), MAX_SIZE)) {
            Err(error) if error.raw_os_error() == Some(libc::ENOTSUP) => 0,
            len => len?,
        };
        for name in names[..len].split_inclusive(|&byte| byte == 0) {
            let (name, value) = (name.as_ptr().cast(), value.as_mut_ptr().cast());
            let len = length(libc::fgetxattr(from, name, value, MAX_SIZE))?;
            length(libc::fsetxattr(to, name, value, len, 0) as isize)?;
        }
    }
    Ok(())
}

#[cfg(all(target_vendor = "apple", not(miri)))]
fn copy_attributes(from: &File, to: &File) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    let flags = libc::COPYFILE_ACL | libc::COPYFILE_XATTR;
    // SAFETY: the descriptors are open, and the state may be null.
    match unsafe { libc::fcopyfile(from.as_raw_fd(), to.as_raw_fd(), std::ptr::null_mut(), flags) }
    {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(all(unix, any(miri, not(any(target_os = "linux", target_vendor = "apple")))))]
fn copy_attributes(_from: &File, _to: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
