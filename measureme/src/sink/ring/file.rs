//! Creates a ring's file, and puts a profile in its place.

use crate::format::ring::layout::Layout;
use crate::format::ring::{Snapshot, Written};
use crate::os::mapping::SharedWords;
use crate::os::own_file::{Identity, OwnFile};
use crate::os::permissions;
use crate::os::reserve::allocate;
use crate::os::signals::without_write_signals;
use crate::sink::storage::{self, Claim, OldProfile};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

const PAGE_WORDS: usize = 512;

pub(super) struct RingFile {
    /// Canonical, so that it depends neither on links nor on the current directory.
    path: PathBuf,
    identity: Option<Identity>,
    /// Holds the lock that tells readers that the program is running. A lock on the mapped
    /// descriptor would be carried into a forked child.
    _in_use: OwnFile,
}

/// Creates a draft with the permissions of `model`, lets `fill` write it, and renames it to `path`.
/// The caller holds the lock on `path`, so nobody else uses the draft's name.
fn replace<T>(
    path: &Path,
    model: Option<&Path>,
    fill: impl FnOnce(File, &Path) -> io::Result<T>,
) -> io::Result<T> {
    let name = [".".as_ref(), path.file_name().unwrap_or_default(), ".tmp".as_ref()];
    let draft = path.with_file_name(OsString::from_iter(name));
    let _ = fs::remove_file(&draft);
    let file = permissions::make_private(File::options().read(true)).open(&draft)?;
    let _ = model.map(|it| File::open(it).and_then(|old| permissions::copy(&old, &file)));
    let replaced = without_write_signals(|| fill(file, &draft)).and_then(|value| {
        let renamed = fs::rename(&draft, path);
        // Windows may refuse to replace a file that is open.
        if cfg!(windows) && renamed.is_err() && storage::remove(path).is_ok() {
            return fs::rename(&draft, path).map(|()| value);
        }
        renamed.map(|()| value)
    });
    // If nothing is at the path, the draft may be all that is left.
    if replaced.is_err() && path.exists() {
        let _ = fs::remove_file(&draft);
    }
    replaced
}

fn replace_by_profile(
    path: &Path,
    model: Option<&Path>,
    snapshot: &Snapshot,
) -> io::Result<Written> {
    replace(path, model, |mut file, _| snapshot.write_profile(&mut file))
}

impl RingFile {
    /// Puts an empty ring at the claimed path, with all its space allocated so that no store can
    /// fail. After an error, an old profile there is intact.
    pub(super) fn create(claim: &Claim, size: u64) -> io::Result<(Self, SharedWords)> {
        let path = claim.path().canonicalize()?;
        replace(&path, Some(&path), |mut file, draft| {
            allocate(&file, size)?;
            file.rewind()?;
            file.write_all(Layout::header(size).map(u64::to_le_bytes).as_flattened())?;
            let len = usize::try_from(size).or(Err(io::ErrorKind::OutOfMemory))?;
            let words = SharedWords::map(&file, len / 8)?;
            // Take the page faults now, and not inside the first lap's intervals.
            for index in (PAGE_WORDS..words.len()).step_by(PAGE_WORDS) {
                words[index].store(0, Relaxed);
            }
            let identity = Identity::of(file.metadata());
            // On Windows, readers detect a running program by its handle with write access.
            let in_use = if cfg!(windows) { file } else { File::open(draft)? };
            let _in_use = OwnFile::opened(in_use, &path).locked();
            Ok((Self { path: path.clone(), identity, _in_use }, words))
        })
    }

    /// Returns the ring's path, unless the ring has been moved or deleted.
    fn own_path(&self) -> Option<&Path> {
        Some(&*self.path).filter(|it| it.exists() && Identity::of(it.metadata()) == self.identity)
    }

    /// Replaces the ring by its last snapshot. It never replaces another file.
    pub(super) fn replace_by(&self, snapshot: &Snapshot) -> io::Result<Written> {
        if self.own_path().is_some() {
            return replace_by_profile(&self.path, Some(&self.path), snapshot);
        }
        self.write_beside(snapshot, &self.path, OldProfile::Keep).map(|(_, written)| written)
    }

    /// Writes `snapshot` to `path`, or to a numbered name if a ring or a live profile is there.
    /// After an error, an earlier snapshot there is intact.
    pub(super) fn write_beside(
        &self,
        snapshot: &Snapshot,
        path: &Path,
        old: OldProfile,
    ) -> io::Result<(PathBuf, Written)> {
        let claim = Claim::take(path, old)?;
        let path = claim.path().to_owned();
        if !path.is_file() {
            return Ok((
                path,
                without_write_signals(|| snapshot.write_profile(&mut claim.file()))?,
            ));
        }
        let write = |real: PathBuf| replace_by_profile(&real, self.own_path(), snapshot);
        let written = path.canonicalize().and_then(write).inspect_err(|_| claim.abandon())?;
        Ok((path, written))
    }
}
