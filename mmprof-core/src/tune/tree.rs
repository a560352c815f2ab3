//! The copy of the workspace, and the edits that are made to it.
//!
//! The copy lies beside the workspace, so that the configuration above it applies, and a relative
//! path to an outside package leads to the same place. If such a package depends on a member in
//! turn, it has to see the copy of that member. In that case their common ancestor is copied, with
//! links in place of everything that the build does not use.

use super::budget::ensure_not_stopped;
use super::error::{Result, TuneError};
use super::patch::{FileChange, Patch, read_if_present};
use super::toml;
use crate::explain::KeyChange;
use crate::os::{Action, OnFile, Scratch};
use crate::record::{PathDependencies, Workspace, copy};
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

const LOCK_FILE: &str = "Cargo.lock";

pub(super) struct Tree {
    /// The workspace in the copy.
    pub(super) workspace: Workspace,
    users_root: PathBuf,
    /// The user's directory that was copied.
    top: PathBuf,
    /// The user's text of each file that has been edited, by its path from the root.
    originals: BTreeMap<String, Option<String>>,
    /// The lock file as the first build left it.
    first_lock: Option<String>,
    directory: Scratch,
}

impl Tree {
    pub(super) fn copy(users: &Workspace) -> Result<Self> {
        let PathDependencies { directories: mut wanted, lead_back } = users.path_dependencies();
        wanted.insert(users.root.clone());
        let beside = (!lead_back).then(|| copy::directory_beside(&users.root).ok()).flatten();
        let is_top = |top: &&Path| beside.is_some() || wanted.iter().all(|it| it.starts_with(top));
        let top = users.root.ancestors().find(is_top).unwrap_or(&users.root).to_owned();
        let directory = beside.map_or_else(|| copy::directory_for(&top), Ok)?;
        let skipped = [directory.path(), users.own_directory.parent().unwrap_or(directory.path())];
        let copier =
            Copier { top: &top, copy: directory.path(), wanted: &Vec::from_iter(wanted), skipped };
        copier.copy(&top)?;
        let copy_of = |path: &Path| copier.copy_of(path);
        let root = copy_of(&users.root);
        let read = |name: &str| Ok((name.to_owned(), read_if_present(&root.join(name))?));
        let originals = ["Cargo.toml", LOCK_FILE].map(read).into_iter().collect::<Result<_>>()?;
        copy::detach(&top, &root)?;
        fs::create_dir_all(copy_of(&users.directory))?;
        let workspace =
            users.for_trials(copy_of, directory.path().join("target").join("mmprof"))?;
        let mut used =
            workspace.path_dependencies().directories.into_iter().chain([workspace.root.clone()]);
        if let Some(path) =
            used.find(|it| it.starts_with(&users.root) && !it.starts_with(directory.path()))
        {
            return Err(TuneError::OutsideCopy { path });
        }
        Ok(Self {
            workspace,
            users_root: users.root.clone(),
            top,
            originals,
            first_lock: None,
            directory,
        })
    }

    /// Returns true if `file` is the copy's own, and is reached through no link. Otherwise an edit
    /// would change the user's file, and git would refuse the patch.
    pub(super) fn is_editable(&self, file: &str) -> bool {
        let path = self.users_root.join(file);
        let mut inside = path.ancestors().take_while(|it| *it != self.users_root);
        !file.starts_with("..")
            && (path.is_file() || file.starts_with(".cargo/"))
            && !inside.any(Path::is_symlink)
    }

    /// Replaces the copy's directory with the user's in cargo's output.
    pub(super) fn in_users_terms(&self, text: &str) -> String {
        text.replace(&*self.directory.path().to_string_lossy(), &self.top.to_string_lossy())
    }

    /// Makes the copy differ from the user's workspace by exactly `changes`.
    pub(super) fn switch_to(&mut self, changes: &[KeyChange]) -> Result<()> {
        let root = &self.workspace.root;
        if self.first_lock.is_none() {
            self.first_lock = read_if_present(&root.join(LOCK_FILE))?;
        }
        for KeyChange { file, .. } in changes {
            if !self.originals.contains_key(file) {
                self.originals.insert(file.clone(), read_if_present(&root.join(file))?);
            }
        }
        for file in self.originals.keys() {
            let path = root.join(file);
            let text = if file == LOCK_FILE {
                self.first_lock.clone()
            } else {
                self.text_of(file, changes)?
            };
            let present = read_if_present(&path)?;
            let write = || {
                // Writing in place could reach the user's file through a link.
                present.as_ref().map(|_| fs::remove_file(&path)).transpose()?;
                path.parent().map(fs::create_dir_all).transpose()?;
                text.as_ref().map_or(Ok(()), |text| fs::write(&path, text))
            };
            if present != text {
                write().on(Action::Write, &path)?;
            }
        }
        Ok(copy::detach(&self.top, root)?)
    }

    fn text_of(&self, file: &str, changes: &[KeyChange]) -> Result<Option<String>> {
        let original = self.originals.get(file).cloned().flatten();
        let own = Vec::from_iter(changes.iter().filter(|it| it.file == file));
        if own.is_empty() {
            return Ok(original);
        }
        let text = toml::edited(&original.unwrap_or_default(), own);
        text.map(Some).map_err(|cause| TuneError::NotToml { file: file.into(), cause })
    }

    /// Returns the patch for `changes`, with which cargo must have run last.
    pub(super) fn patch(&self, changes: &[KeyChange]) -> Result<Patch> {
        let repository = self.users_root.ancestors().find(|it| it.join(".git").exists());
        let directory = repository.unwrap_or(&self.users_root).to_owned();
        let inside = self.users_root.strip_prefix(&directory);
        let prefix = String::from_iter(
            inside.iter().flat_map(|it| it.iter()).map(|it| format!("{}/", it.display())),
        );
        let mut files = Vec::new();
        for (file, before) in &self.originals {
            let path = self.users_root.join(file);
            let after = match file == LOCK_FILE {
                true if before.is_none() || path.is_symlink() => None,
                true => read_if_present(&self.workspace.root.join(file))?
                    .filter(|it| Some(it) != self.first_lock.as_ref()),
                false => self.text_of(file, changes)?,
            };
            if let Some(after) = after.filter(|it| Some(it) != before.as_ref()) {
                files.push(FileChange {
                    path,
                    name: format!("{prefix}{file}"),
                    before: before.clone(),
                    after,
                });
            }
        }
        Ok(Patch { directory, files })
    }
}

struct Copier<'a> {
    top: &'a Path,
    copy: &'a Path,
    /// The directories to copy whole.
    wanted: &'a [PathBuf],
    skipped: [&'a Path; 2],
}

impl Copier<'_> {
    fn copy_of(&self, path: &Path) -> PathBuf {
        path.strip_prefix(self.top).map_or(path.to_owned(), |it| self.copy.join(it))
    }

    fn copy(&self, source: &Path) -> Result<()> {
        ensure_not_stopped()?;
        let inner = match self.copy_entry(source) {
            // The user's own build could not read it either.
            Err(error)
                if matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::NotFound) =>
            {
                Vec::new()
            }
            inner => inner.on(Action::Read, source)?,
        };
        inner.iter().try_for_each(|it| self.copy(it))
    }

    /// Copies one file, link or directory, and returns what is left to copy inside it.
    fn copy_entry(&self, source: &Path) -> io::Result<Vec<PathBuf>> {
        let (target, metadata) = (self.copy_of(source), source.symlink_metadata()?);
        let is_on_the_way = self.wanted.iter().any(|it| it.starts_with(source));
        let is_in_git = source.iter().any(|it| it == ".git");
        if !is_on_the_way
            && (self.skipped.contains(&source)
                || source.join("CACHEDIR.TAG").exists()
                || (is_in_git && source.ends_with("lfs")))
        {
            return Ok(Vec::new());
        }
        if !is_on_the_way && !self.wanted.iter().any(|it| source.starts_with(it)) {
            // Cargo reads the configuration in its home anyway, and would read it twice.
            if !source.join("registry").exists() || !source.ends_with(".cargo") {
                link(source, &target, source)?;
            }
        } else if metadata.is_symlink() && !is_on_the_way && !source.ends_with(LOCK_FILE) {
            link(&self.copy_of(&source.read_link()?), &target, source)?;
        } else if source.is_file() {
            copy_file(source, &target)?;
        } else if is_in_git && source.ends_with("objects") && source.join("pack").is_dir() {
            // Build scripts ask git about the commit. It can borrow the objects.
            fs::create_dir_all(target.join("info"))?;
            fs::write(target.join("info/alternates"), source.as_os_str().as_encoded_bytes())?;
        } else if source.is_dir() {
            fs::create_dir_all(target)?;
            return source.read_dir()?.map(|entry| Ok(entry?.path())).collect();
        }
        Ok(Vec::new())
    }
}

/// Copies a file with its date, by which tools such as `make` decide what to generate again.
fn copy_file(source: &Path, target: &Path) -> io::Result<()> {
    let (mut from, mut to) = (fs::File::open(source)?, fs::File::create(target)?);
    io::copy(&mut from, &mut to)?;
    let metadata = from.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        to.set_permissions(PermissionsExt::from_mode(metadata.permissions().mode() | 0o600))?;
    }
    to.set_modified(metadata.modified()?)
}

#[cfg(unix)]
fn link(destination: &Path, path: &Path, _original: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(destination, path)
}

/// Creating a link on Windows needs a privilege, so failure is ignored. A build that needs the link
/// reports its own error.
#[cfg(windows)]
fn link(destination: &Path, path: &Path, original: &Path) -> io::Result<()> {
    if original.is_file() {
        return copy_file(original, path);
    }
    std::os::windows::fs::symlink_dir(destination, path).or(Ok(()))
}
