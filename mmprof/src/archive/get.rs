//! Restores a key's files.

use super::manifest::{Encoding, Manifest};
use super::{Archive, Key};
use crate::draft::{ClosedDraft, Draft};
use anyhow::{Context, Result, bail};
use std::fs;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

struct Fetched {
    draft: ClosedDraft,
    path: PathBuf,
}

impl Archive {
    /// No file gets its name until all have arrived, so that two uploads never mix.
    pub fn get(&self, key: &Key, folder: &Path, force: bool) -> Result<Vec<PathBuf>> {
        let fetched = self.with_manifest(key, |it| self.fetch(key, it, folder, force))?;
        let name = |Fetched { draft, path }| {
            fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| draft.replace(&path))
                .with_context(|| format!("cannot write `{}`", path.display()))?;
            Ok(path)
        };
        fetched.into_iter().map(name).collect()
    }

    fn fetch(
        &self,
        key: &Key,
        manifest: &Manifest,
        folder: &Path,
        force: bool,
    ) -> Result<Vec<Fetched>> {
        let paths: Vec<_> = manifest.files.iter().map(|file| folder.join(&file.name)).collect();
        if let Some(existing) = paths.iter().find(|path| path.exists() && !force) {
            bail!(
                "`{}` exists; choose a folder with `-o`, or replace it with `--force`",
                existing.display()
            );
        }
        let mut fetched = Vec::new();
        for (file, path) in manifest.files.iter().zip(paths) {
            let mut download = self.download(key, &file.object)?;
            let restore = || {
                fs::create_dir_all(folder)?;
                // The nearest folder that exists is on the file system that the file will be on.
                let near = path.ancestors().find(|it| it.parent().is_some_and(Path::is_dir));
                let draft = Draft::beside(near.unwrap_or(&path))?;
                let mut out = BufWriter::with_capacity(128 * 1024, draft.file());
                match file.encoding {
                    Encoding::Mmz => drop(analyzeme::unpack(download, &mut out)?),
                    Encoding::Zstd => zstd::stream::copy_decode(download, &mut out)?,
                    Encoding::Plain => drop(io::copy(&mut download, &mut out)?),
                }
                out.into_inner().map_err(io::IntoInnerError::into_error)?;
                anyhow::Ok(draft.close())
            };
            let draft = restore().with_context(|| {
                let object = format!("{}/{}", self.address(key), file.object);
                format!("cannot restore `{object}` as `{}`", path.display())
            })?;
            fetched.push(Fetched { draft, path });
        }
        Ok(fetched)
    }
}
