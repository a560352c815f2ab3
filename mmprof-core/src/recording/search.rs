//! Finds files under a directory, and detects duplicate profiles.

use super::input::Input;
use super::names::{UNFINISHED_DIRECTORY, stem_of};
use crate::error::BuildError;
use analyzeme::unstable::first_bytes;
use foldhash::HashMap;
use measureme::file_header::FILE_HEADER_SIZE;
use std::cell::OnceCell;
use std::io;
use std::path::{Path, PathBuf};

#[derive(Default)]
pub(crate) struct Search {
    /// The files, sorted by path.
    pub(crate) files: Vec<PathBuf>,
    /// Why some parts could not be searched.
    pub(crate) errors: Vec<BuildError>,
}

/// Lists the files under `directory`. It follows links, and leaves out unfinished recordings.
pub(crate) fn search(directory: &Path) -> Search {
    let mut search = Search::default();
    let entries =
        walkdir::WalkDir::new(directory).follow_links(true).sort_by_file_name().into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != UNFINISHED_DIRECTORY) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => search.files.push(entry.into_path()),
            Ok(_) => {}
            Err(error) => {
                let path = error.path().unwrap_or(directory).to_owned();
                let is_loop = || io::Error::other("it links to a directory above itself");
                let cause = error.into_io_error().unwrap_or_else(is_loop);
                search.errors.push(BuildError::Unlisted { path, cause });
            }
        }
    }
    search
}

struct Candidate {
    /// The canonical path.
    path: PathBuf,
    start: OnceCell<Vec<u8>>,
}

fn is_plain(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "mm_profdata")
}

impl Candidate {
    fn start(&self) -> &[u8] {
        self.start.get_or_init(|| first_bytes(&self.path, 4096))
    }

    /// Returns true if both are forms of one profile. Names are not enough: a stem may be shared
    /// with an older recording, and `pack` accepts any name. So this compares the first bytes,
    /// which hold the metadata or the first timestamps.
    fn is_form_of(&self, other: &Self) -> bool {
        let [first, second] = [&self.path, &other.path];
        let may_be = is_plain(first) != is_plain(second) || stem_of(first) == stem_of(second);
        first == second
            || (may_be && {
                let len = self.start().len().min(other.start().len());
                len > FILE_HEADER_SIZE && self.start()[..len] == other.start()[..len]
            })
    }
}

/// Keeps one input per profile, even if a file is reached by several paths or has packed or
/// compressed forms beside it.
pub(crate) fn without_duplicates(inputs: Vec<Input>) -> Vec<Input> {
    let mut by_directory = HashMap::<Option<PathBuf>, Vec<Candidate>>::default();
    let mut is_kept = vec![false; inputs.len()];
    // The plain file comes first: it is the fastest to read, and may have grown since.
    let mut positions = Vec::from_iter(0..inputs.len());
    positions.sort_by_key(|&position| !is_plain(inputs[position].path()));
    for position in positions {
        let path = inputs[position].path();
        let path = path.canonicalize().unwrap_or(path.to_owned());
        let kept = by_directory.entry(path.parent().map(PathBuf::from)).or_default();
        let candidate = Candidate { path, start: OnceCell::new() };
        if !kept.iter().any(|other| candidate.is_form_of(other)) {
            kept.push(candidate);
            is_kept[position] = true;
        }
    }
    inputs
        .into_iter()
        .zip(is_kept)
        .filter_map(|(input, is_kept)| is_kept.then_some(input))
        .collect()
}
