//! Places a copy of a source tree where cargo finds exactly the user's own configuration.
//!
//! Cargo reads `.cargo/config.toml` in every directory above the one that it runs in. Inside the
//! tree, a copy would get the original's too. In the system's temporary directory, it
//! would lose those above the tree, and get one that any user can write.

use super::error::{RecordError, Result};
use crate::os::Scratch;
use std::path::{Path, PathBuf};
use std::{env, fs, io};
use toml::de::DeTable;

const PREFIX: &str = ".mmprof-copy-";

/// Creates a directory beside `tree`. Other users may have no access to the tree, so they get none.
pub(crate) fn directory_beside(tree: &Path) -> io::Result<Scratch> {
    directory_in(tree.parent().unwrap_or(tree))
}

fn directory_in(parent: &Path) -> io::Result<Scratch> {
    let directory = Scratch::new_in(parent, PREFIX)?;
    #[cfg(unix)]
    fs::set_permissions(directory.path(), std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(directory)
}

/// Creates a directory beside `tree`. If that is not allowed, cargo's home serves as long as the
/// same configuration applies there.
pub(crate) fn directory_for(tree: &Path) -> Result<Scratch> {
    let tree = std::path::absolute(tree)?;
    let parent = tree.parent().unwrap_or(&tree);
    directory_in(parent).or_else(|cause| {
        let home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let home = home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        let is_alike = |home: &PathBuf| configuration(home, home) == configuration(parent, home);
        let copy = home.filter(is_alike).and_then(|home| directory_in(&home).ok());
        copy.ok_or(RecordError::NoRoomForCopy { directory: parent.to_owned(), cause })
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

/// Keeps the package at `root` out of a workspace above `tree`, which excludes only the
/// original.
pub(crate) fn detach(tree: &Path, root: &Path) -> io::Result<()> {
    let manifest = root.join("Cargo.toml");
    if tree.ancestors().skip(1).any(|it| it.join("Cargo.toml").exists())
        && let Ok(text) = fs::read_to_string(&manifest)
        && DeTable::parse(&text).is_ok_and(|it| !it.get_ref().contains_key("workspace"))
    {
        // The packages inside it were no members, and must not become any.
        let entries = fs::read_dir(root)?.flatten().filter(|it| it.path().is_dir());
        let excluded = serde_json::Value::from_iter(
            entries.filter_map(|it| it.file_name().into_string().ok()),
        );
        // The manifest may be a link to the user's own.
        fs::remove_file(&manifest)?;
        fs::write(manifest, format!("{text}\n[workspace]\nexclude = {excluded}\n"))?;
    }
    Ok(())
}
