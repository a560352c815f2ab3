//! From a path to the profiles that it stands for.

use super::{Build, BuildError, BuildLog, CompilerStats, Input};
use crate::recover::find_side_file;
use crate::source::{complete_stem, first_bytes, without_compressor};
use foldhash::HashMap;
use measureme::file_header::FILE_HEADER_SIZE;
use std::io;
use std::path::{Path, PathBuf};

/// The subfolder in which a recording grows until it is whole. Searches leave it out.
pub const UNFINISHED_FOLDER: &str = ".mmprof-unfinished";

/// The subfolder of a recording that has a folder for each run but the last.
pub const RUNS_FOLDER: &str = "mmprof-runs";

/// Whether a file, by its path inside a recording, is in [`RUNS_FOLDER`].
pub fn is_of_earlier_run(relative: &Path) -> bool {
    relative.iter().any(|name| name == RUNS_FOLDER)
}

/// The number of the earlier run that a file belongs to, if it belongs to one.
pub(super) fn earlier_run_of(path: &Path) -> Option<u32> {
    let directories = Vec::from_iter(path.parent()?);
    let pair = directories.windows(2).rfind(|pair| pair[0] == RUNS_FOLDER)?;
    pair[1].to_str()?.parse().ok()
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    LastRun,
    AllRuns,
}

pub(super) fn build_at(path: &Path, extent: Extent) -> Result<Build, BuildError> {
    if path.is_dir() {
        return build_under(path, extent);
    }
    let input = if !path.exists() {
        Input::file(complete_stem(path))
    } else if path.is_file() {
        Input::file(profile_of_side_file(path).unwrap_or(path.to_owned()))
    } else {
        Input::from_reader(path, Input::file(path).reader()?)?
    };
    Ok(Build::from_iter([input]))
}

fn build_under(folder: &Path, extent: Extent) -> Result<Build, BuildError> {
    let (mut build, mut stats) = (Build::default(), Vec::new());
    let entries = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != UNFINISHED_FOLDER) {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_profile_name(entry.path()) => {
                build.inputs.push(Input::file(entry.into_path()));
            }
            Ok(entry) if CompilerStats::is_file_name(entry.path()) => {
                stats.push(Input::file(entry.into_path()));
            }
            Ok(_) => {}
            Err(error) => {
                let path = error.path().unwrap_or(folder).to_owned();
                let is_loop = || io::Error::other("it links to a folder above itself");
                let cause = error.into_io_error().unwrap_or_else(is_loop);
                build.unlisted.push(BuildError::Unlisted { path, cause });
            }
        }
    }
    let is_earlier = |input: &Input| input.path().strip_prefix(folder).is_ok_and(is_of_earlier_run);
    if extent == Extent::LastRun {
        build.inputs.retain(|input| !is_earlier(input));
    } else if build.inputs.is_empty() {
        build.inputs = stats;
    }
    build.inputs = without_duplicates(build.inputs);
    build.log =
        Some(folder.join(BuildLog::FILE_NAME)).filter(|path| path.exists()).map(Input::file);
    if build.inputs.is_empty() && build.log.is_none() {
        let no_profiles = || BuildError::NoProfiles { folder: folder.to_owned() };
        return Err(build.unlisted.pop().unwrap_or_else(no_profiles));
    }
    Ok(build)
}

/// The profile that `path` is the [side file](find_side_file) of, if it is one.
pub fn profile_of_side_file(path: &Path) -> Option<PathBuf> {
    let profile = path.with_extension("");
    let is_its_own = find_side_file(&profile)?.canonicalize().ok()? == path.canonicalize().ok()?;
    is_its_own.then_some(profile)
}

/// Whether [`Build::open`] takes a file of this name from a folder: a profile, plain, compressed
/// or packed, unless it is one of the `___-PID` that cargo's questions to rustc leave.
pub fn is_profile_name(path: &Path) -> bool {
    let plain = without_compressor(path).unwrap_or(path.to_owned());
    let name = plain.file_name().unwrap_or_default().to_string_lossy();
    (name.ends_with(".mm_profdata") || name.ends_with(".mmz")) && !name.starts_with("___-")
}

/// The path without the extensions of a profile, which packing and compressing leave as it is.
pub(super) fn stem_of(profile: &Path) -> PathBuf {
    let mut stem = without_compressor(profile).unwrap_or(profile.to_owned());
    for extension in ["mmz", "mm_profdata"] {
        if stem.extension().is_some_and(|found| found == extension) {
            stem.set_extension("");
        }
    }
    stem
}

/// The last directory and the name of a profile's [stem](stem_of).
pub(super) fn identity(profile: &Path) -> PathBuf {
    let stem = stem_of(profile);
    let mut names = stem.iter().rev();
    let name = names.next().unwrap_or_default();
    Path::new(names.next().unwrap_or_default()).join(name)
}

/// Keeps one input for each profile: a file that is reached by several paths, or that lies beside
/// packed or compressed forms of itself.
///
/// A stem may also be shared with an older recording, so the first bytes must agree too. They hold
/// the metadata or the times of the first events.
pub(super) fn without_duplicates(inputs: Vec<Input>) -> Vec<Input> {
    const COMPARED_LEN: usize = 4096;
    let is_same_profile = |paths: [&Path; 2]| {
        let [first, second] = paths.map(|path| first_bytes(path, COMPARED_LEN));
        let len = first.len().min(second.len());
        len > FILE_HEADER_SIZE && first[..len] == second[..len]
    };
    let real_path = |input: &Input| input.path().canonicalize().unwrap_or(input.path().to_owned());

    let mut by_stem = HashMap::<PathBuf, Vec<PathBuf>>::default();
    let mut is_kept = vec![false; inputs.len()];
    // The plain file comes first: it is the fastest to read, and may have grown since.
    let mut positions = Vec::from_iter(0..inputs.len());
    positions.sort_by_key(|&at| inputs[at].path().extension().is_none_or(|it| it != "mm_profdata"));
    for position in positions {
        let path = real_path(&inputs[position]);
        let kept = by_stem.entry(stem_of(&path)).or_default();
        if !kept.iter().any(|other| *other == path || is_same_profile([other, &path])) {
            kept.push(path);
            is_kept[position] = true;
        }
    }
    inputs
        .into_iter()
        .zip(is_kept)
        .filter_map(|(input, is_kept)| is_kept.then_some(input))
        .collect()
}
