//! Places a copy of the repository where cargo finds exactly the user's own configuration.
//!
//! Cargo reads `.cargo/config.toml` in every directory above the one that it runs in. Inside the
//! repository, a copy would get the working tree's too. In the system's temporary directory, it
//! would lose those above the repository, and get one that any user can write.

use super::error::{CompareError, Result};
use super::git::Repository;
use crate::os::Scratch;
use std::path::{Path, PathBuf};
use std::{env, fs};

const PREFIX: &str = ".mmprof-copy-";

/// Creates a directory beside the repository. If that is not allowed, cargo's home serves as long
/// as the same configuration applies there.
pub(super) fn directory_for(repository: &Repository) -> Result<Scratch> {
    let root = std::path::absolute(&repository.root)?;
    let parent = root.parent().unwrap_or(&root);
    Scratch::new_in(parent, PREFIX).or_else(|cause| {
        let home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        let is_alike = |home: &PathBuf| configuration(home, home) == configuration(parent, home);
        let copy = home.filter(is_alike).and_then(|home| Scratch::new_in(&home, PREFIX).ok());
        copy.ok_or(CompareError::NoRoomForCopy { directory: parent.to_owned(), cause })
    })
}

/// Returns the directories whose configuration applies in `directory`, other than cargo's `home`.
fn configuration(directory: &Path, home: &Path) -> Vec<PathBuf> {
    let has_file = |it: &PathBuf| it.join("config.toml").exists() || it.join("config").exists();
    directory
        .ancestors()
        .map(|it| it.join(".cargo"))
        .filter(|it| it != home && has_file(it))
        .collect()
}

/// Copies the configuration files that apply in the current directory and that git does not track.
pub(super) fn add_private_configuration(repository: &Repository, copy: &Path) -> Result<()> {
    for directory in repository.relative(&env::current_dir()?)?.ancestors() {
        let directory = directory.join(".cargo");
        for entry in fs::read_dir(repository.root.join(&directory)).into_iter().flatten() {
            let (name, source) = entry.map(|entry| (entry.file_name(), entry.path()))?;
            // The directory may be cargo's home, with its caches and its tokens.
            let is_toml = source.extension().is_some_and(|it| it == "toml");
            let is_configuration = name == "config" || (is_toml && name != "credentials.toml");
            let path = directory.join(name);
            if is_configuration && !repository.tracks(&path)? && !copy.join(&path).exists() {
                fs::create_dir_all(copy.join(&directory))?;
                fs::copy(source, copy.join(path))?;
            }
        }
    }
    Ok(())
}
