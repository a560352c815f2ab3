//! Restricts outputs to the users who may read the inputs.
//!
//! A process runs one command, so every file that it writes is limited by all that it has read.

use super::process::is_taken_over;
use std::fs::{File, Metadata};
use std::io;
use std::path::Path;

/// Limits later outputs by the permissions of the file at `path`.
pub fn limit_by_path(path: &Path) {
    if is_taken_over()
        && let Ok(metadata) = path.metadata()
    {
        limit_by(&metadata);
    }
}

/// Like [`limit_by_path`], for a standard input that is redirected from a file.
pub fn limit_by_standard_input() {
    if let Ok(metadata) = same_file::Handle::stdin().and_then(|it| it.as_file().metadata()) {
        limit_by(&metadata);
    }
}

#[cfg(unix)]
pub use unix::{limit_by, mode, restrict};

#[cfg(unix)]
mod unix {
    use super::{File, Metadata, io};
    use std::collections::BTreeSet;
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::sync::{Mutex, MutexGuard, PoisonError};

    const GROUP: u32 = 0o070;
    const OTHERS: u32 = 0o007;
    const READ: u32 = 0o444;

    struct Limit {
        /// The permission bits that outputs may have.
        allowed: u32,
        /// The groups of the inputs that others may not read.
        groups: BTreeSet<u32>,
    }

    fn limit() -> MutexGuard<'static, Limit> {
        static LIMIT: Mutex<Limit> = Mutex::new(Limit { allowed: !0, groups: BTreeSet::new() });
        LIMIT.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn limit_by(input: &Metadata) {
        // The permissions of a pipe or a terminal say nothing about its data.
        if !input.is_file() {
            return;
        }
        let mut limit = limit();
        for class in [GROUP, OTHERS] {
            if input.mode() & class & READ == 0 {
                limit.allowed &= !class;
            }
        }
        if input.mode() & OTHERS & READ == 0 {
            limit.groups.insert(input.gid());
        }
    }

    /// Returns the mode to create an output with.
    pub fn mode() -> Permissions {
        Permissions::from_mode(0o666 & limit().allowed)
    }

    /// Gives `output` its `wanted` permissions, as far as the inputs allow.
    pub fn restrict(output: &File, wanted: &Permissions) -> io::Result<()> {
        let (limit, current) = (limit(), output.metadata()?);
        let mut mode = wanted.mode() & limit.allowed;
        if limit.groups.iter().any(|&group| group != current.gid()) {
            mode &= !GROUP;
        }
        if mode == current.mode() {
            return Ok(());
        }
        output.set_permissions(Permissions::from_mode(mode))
    }
}

/// On Windows, a new file has the access rights of its directory.
#[cfg(not(unix))]
pub fn limit_by(_input: &Metadata) {}

#[cfg(not(unix))]
pub fn restrict(output: &File, wanted: &std::fs::Permissions) -> io::Result<()> {
    output.set_permissions(wanted.clone())
}
