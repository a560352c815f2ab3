//! What the names of a recording's files and directories mean.

use analyzeme::find_side_file;
use analyzeme::unstable::without_compressor;
use std::path::{Path, PathBuf};

/// The subdirectory in which a recording is staged until it is complete. Searches skip it.
pub const UNFINISHED_DIRECTORY: &str = ".mmprof-unfinished";

/// The file that marks a subdirectory as made by a recording. If the recording packed its profile,
/// the marker holds that file's name, since any other `.mmz` there is the user's.
pub const UNIT_MARKER: &str = ".mmprof";

/// The file that marks a recording which a later `mmprof record` was to replace, and has not.
pub const OUTDATED_MARKER: &str = "mmprof-outdated";

/// The subdirectory of a recording that has a directory for each run but the last.
pub const RUNS_DIRECTORY: &str = "mmprof-runs";

/// Returns true if `relative`, a path inside a recording, is in [`RUNS_DIRECTORY`].
pub fn is_of_earlier_run(relative: &Path) -> bool {
    relative.iter().any(|name| name == RUNS_DIRECTORY)
}

/// Returns the number of the earlier run that a file belongs to, if it belongs to one.
pub(crate) fn earlier_run_of(path: &Path) -> Option<u32> {
    let directories = Vec::from_iter(path.parent()?);
    let pair = directories.windows(2).rfind(|pair| pair[0] == RUNS_DIRECTORY)?;
    pair[1].to_str()?.parse().ok()
}

/// Returns the profile whose [side file](find_side_file) is `path`, if there is one.
pub fn profile_of_side_file(path: &Path) -> Option<PathBuf> {
    let profile = path.with_extension("");
    let is_its_own = find_side_file(&profile)?.canonicalize().ok()? == path.canonicalize().ok()?;
    is_its_own.then_some(profile)
}

/// Returns true if `path` names a plain, compressed or packed profile, except the `___-PID` ones
/// that cargo's probes of rustc leave.
pub fn is_profile_name(path: &Path) -> bool {
    let plain = without_compressor(path).unwrap_or(path.to_owned());
    let name = plain.file_name().unwrap_or_default().to_string_lossy();
    (name.ends_with(".mm_profdata") || name.ends_with(".mmz")) && !name.starts_with("___-")
}

/// Returns the path without a profile's extensions. Packing and compressing do not change it.
pub(crate) fn stem_of(profile: &Path) -> PathBuf {
    let mut stem = without_compressor(profile).unwrap_or(profile.to_owned());
    for extension in ["mmz", "mm_profdata"] {
        if stem.extension().is_some_and(|found| found == extension) {
            stem.set_extension("");
        }
    }
    stem
}

/// Returns the last two components of a profile's [stem](stem_of).
pub(crate) fn identity(profile: &Path) -> PathBuf {
    let stem = stem_of(profile);
    let mut names = stem.iter().rev();
    let name = names.next().unwrap_or_default();
    Path::new(names.next().unwrap_or_default()).join(name)
}

/// Returns the path of the file with this extension that belongs to `profile`.
pub(crate) fn beside(profile: &Path, extension: &str) -> PathBuf {
    without_compressor(profile).as_deref().unwrap_or(profile).with_extension(extension)
}

pub(crate) fn is_details_name(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b".items.json")
}

/// Returns the path of the file that describes the items of `profile`.
pub(crate) fn details_path(profile: &Path) -> PathBuf {
    beside(profile, "items.json")
}
