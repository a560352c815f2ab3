//! Tells whether a recorder is still writing a file.

use std::fs::File;
use std::path::Path;

/// Tests the recorder's lock on the file, which the system releases when the program ends.
#[cfg(all(unix, not(target_os = "solaris")))]
pub fn is_in_use(file: &File, _path: &Path) -> bool {
    let locked = rustix::fs::flock(file, rustix::fs::FlockOperation::NonBlockingLockShared);
    locked == Err(rustix::io::Errno::WOULDBLOCK)
}

/// Tests whether the recorder has the file open for writing, by opening it without write sharing.
#[cfg(windows)]
pub fn is_in_use(_file: &File, path: &Path) -> bool {
    use std::os::windows::fs::OpenOptionsExt;
    const SHARE_READ_AND_DELETE: u32 = 0b101;
    const SHARING_VIOLATION: i32 = 32;
    let opened = File::options().read(true).share_mode(SHARE_READ_AND_DELETE).open(path);
    opened.is_err_and(|error| error.raw_os_error() == Some(SHARING_VIOLATION))
}

/// Other systems give no way to tell.
#[cfg(not(any(windows, all(unix, not(target_os = "solaris")))))]
pub fn is_in_use(_file: &File, _path: &Path) -> bool {
    false
}
