//! Gives a revision's copy the configuration that is not in git.

use super::error::Result;
use super::git::Repository;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Copies the files of cargo's and rustup's that apply in the current directory and that git does
/// not track.
pub(super) fn add_private_configuration(repository: &Repository, copy: &Path) -> Result<()> {
    for directory in repository.relative(&env::current_dir()?)?.ancestors() {
        let entries = fs::read_dir(repository.root.join(directory).join(".cargo"));
        let names =
            entries.into_iter().flatten().flatten().map(|entry| PathBuf::from(entry.file_name()));
        // The directory may be cargo's home, with its caches and its tokens.
        let is_configuration = |name: &PathBuf| {
            name.as_os_str() == "config"
                || (name.extension().is_some_and(|it| it == "toml")
                    && name.as_os_str() != "credentials.toml")
        };
        let of_cargo = names.filter(is_configuration).map(|name| Path::new(".cargo").join(name));
        for path in of_cargo.chain(["rust-toolchain.toml", "rust-toolchain"].map(PathBuf::from)) {
            let path = directory.join(path);
            let (source, target) = (repository.root.join(&path), copy.join(&path));
            if source.is_file() && !target.exists() && !repository.tracks(&path)? {
                fs::create_dir_all(target.parent().unwrap_or(copy))?;
                fs::copy(source, target)?;
            }
        }
    }
    Ok(())
}
