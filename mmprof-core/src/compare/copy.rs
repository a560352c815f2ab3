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
use toml::de::DeTable;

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

/// Keeps the package at `root` out of a workspace above the repository, which excludes only the
/// original.
pub(super) fn detach(repository: &Repository, root: &Path) -> Result<()> {
    let manifest = root.join("Cargo.toml");
    if repository.root.ancestors().skip(1).any(|it| it.join("Cargo.toml").exists())
        && let Ok(text) = fs::read_to_string(&manifest)
        && DeTable::parse(&text).is_ok_and(|it| !it.get_ref().contains_key("workspace"))
    {
        // The packages inside it were no members, and must not become any.
        let entries = fs::read_dir(root)?.flatten().filter(|it| it.path().is_dir());
        let excluded = serde_json::Value::from_iter(
            entries.filter_map(|it| it.file_name().into_string().ok()),
        );
        fs::write(manifest, format!("{text}\n[workspace]\nexclude = {excluded}\n"))?;
    }
    Ok(())
}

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
