//! Stores files under a key.

use super::builds::{Contents, Wanted};
use super::date::Date;
use super::error::{ArchiveError, Result};
use super::key::{Key, is_contained, manifest_copy, new_upload_name};
use super::keys::Archive;
use super::manifest::{Encoding, Manifest, StoredFile};
use super::selection::Selection;
use crate::by::By;
use crate::notice::Notice;
use crate::recording::{Build, BuildLog, CompilerStats, Input};
use crate::summary::{BuildFacts, ProfileSummary};
use analyzeme::{Filter, ProfilingData, ReadError};
use std::collections::BTreeSet;
use std::io::{self, Read};
use std::path::Path;

/// Returns the name that `input` has in a key.
fn name_of(input: &Input, source: &Path) -> Result<String> {
    let relative = input.path().strip_prefix(source).ok().filter(|_| source.is_dir());
    let relative = relative.or(input.path().file_name().map(Path::new)).and_then(Path::to_str);
    let name = relative.map(|name| name.replace(std::path::MAIN_SEPARATOR, "/"));
    name.filter(|name| is_contained(name))
        .ok_or_else(|| ArchiveError::UnstorableName { path: input.path().to_owned() })
}

fn is_complete(build: &Build) -> bool {
    let is_sound = || build.summarize(By::Crate, &Filter::new()).is_ok_and(|it| it.is_complete());
    !build.is_incomplete() && (build.inputs().is_empty() || is_sound())
}

impl Archive<'_> {
    pub fn put(&self, key: &Key, source: &Path, date: Date, force: bool) -> Result<()> {
        let exists = || ArchiveError::KeyExists { address: self.address(key) };
        let selection = Selection::of(source, self.notify)?;
        if selection.is_outdated {
            return Err(ArchiveError::Outdated { directory: source.to_owned() });
        }
        let replaced = match self.manifest_bytes(key)? {
            Some(_) if !force => return Err(exists()),
            old => old.and_then(|json| Manifest::parse(&json).ok()),
        };

        if let Some(old) = replaced.as_ref().filter(|_| !is_complete(&selection.build(source))) {
            let wanted = Wanted { contents: Contents::Summaries, all_runs: false };
            match self.build_of(key, old, wanted) {
                Ok(old) if is_complete(&old) => {
                    return Err(ArchiveError::WorseBuild { address: self.address(key) });
                }
                Err(error @ ArchiveError::Unavailable { .. }) => return Err(error),
                _ => {}
            }
        }

        let mut manifest = Manifest::new(new_upload_name(), date);
        let json = self.upload(key, &selection, source, &mut manifest).inspect_err(|_| {
            let _ = self.delete_files(key, &manifest);
        })?;
        // The manifest may have been written despite an error here, so its files must stay.
        if !self.commit(key, &json, force)? {
            self.delete_files(key, &manifest)?;
            return Err(exists());
        }
        if let Some(Err(error)) = replaced.map(|old| self.delete_files(key, &old)) {
            (self.notify)(Notice::OldFilesStay(error.into()));
        }
        Ok(())
    }

    fn delete_files(&self, key: &Key, manifest: &Manifest) -> Result<()> {
        // Delete the copy first: while it exists, `prune` treats the upload as complete.
        self.store.delete(&key.object(&manifest_copy(&manifest.upload))?)?;
        manifest.objects().try_for_each(|object| self.store.delete(&key.object(object)?))
    }

    /// Uploads everything except the manifest, which it fills in and returns as JSON.
    fn upload(
        &self,
        key: &Key,
        selection: &Selection,
        source: &Path,
        manifest: &mut Manifest,
    ) -> Result<Vec<u8>> {
        let facts = selection.build(source).facts();
        for input in &selection.profiles {
            match input.open() {
                Ok(data) => self.put_profile(key, input, &data, source, &facts, manifest)?,
                Err(error @ ReadError::TemporaryFile { .. }) => return Err(error.into()),
                Err(error) if !source.is_dir() => return Err(error.into()),
                Err(error) => (self.notify)(Notice::UnreadableNotStored(error)),
            }
        }
        for input in &selection.logs {
            let json = serde_json::to_vec_pretty(&BuildLog::read(input)?)?;
            self.put_other(key, name_of(input, source)?, &|| Ok(Box::new(&json[..])), manifest)?;
        }
        for input in &selection.others {
            self.put_other(key, name_of(input, source)?, &|| Ok(input.reader()?), manifest)?;
        }
        if manifest.files.is_empty() {
            return Err(ArchiveError::NoFiles { directory: source.to_owned() });
        }
        let stored = self.scan_one(key)?.uploads.remove(&manifest.upload).unwrap_or_default();
        if stored.len() < BTreeSet::from_iter(manifest.objects()).len() {
            return Err(ArchiveError::PrunedMeanwhile { address: self.address(key) });
        }
        let json = serde_json::to_vec_pretty(manifest)?;
        let copy = key.object(&manifest_copy(&manifest.upload))?;
        self.store.upload(&copy, &|out| Ok(out.write_all(&json)?))?;
        Ok(json)
    }

    fn put_profile(
        &self,
        key: &Key,
        input: &Input,
        data: &ProfilingData,
        source: &Path,
        facts: &BuildFacts,
        manifest: &mut Manifest,
    ) -> Result<()> {
        let name = name_of(input, source)?;
        let object = format!("{}/{name}.mmz", manifest.upload);
        let summary_object = format!("{}/{name}.summary.json", manifest.upload);
        // A compressed profile is restored uncompressed, so it loses its compressor's extension.
        let plain_name =
            [".gz", ".zst", ".sz", ".mmz"].iter().find_map(|ending| name.strip_suffix(ending));
        let plain_name = plain_name
            .filter(|_| data.file_info().compression.is_some())
            .map(|stem| format!("{}.mm_profdata", stem.trim_end_matches(".mm_profdata")));
        let is_free = |plain: &String| {
            !source.join(plain).exists() && manifest.files.iter().all(|file| file.name != *plain)
        };
        manifest.files.push(StoredFile {
            name: plain_name.filter(is_free).unwrap_or(name),
            object: object.clone(),
            encoding: Encoding::Mmz,
            summary: Some(summary_object.clone()),
        });

        let summary = ProfileSummary::to_keep(input, data, facts);
        Notice::of_findings(input, &summary.findings, self.notify);
        self.store.upload(&key.object(&summary_object)?, &|out| {
            Ok(serde_json::to_writer_pretty(out, &summary)?)
        })?;
        self.store.upload(&key.object(&object)?, &|out| {
            Ok(analyzeme::pack(data.reader(), out).map(drop)?)
        })
    }

    /// Uploads a file that is not a profile. A retry calls `open` again.
    fn put_other<'a>(
        &self,
        key: &Key,
        name: String,
        open: &(dyn Fn() -> Result<Box<dyn Read + 'a>> + Sync),
        manifest: &mut Manifest,
    ) -> Result<()> {
        let is_plain = CompilerStats::is_file_name(name.as_ref());
        let (encoding, ending) =
            if is_plain { (Encoding::Plain, "") } else { (Encoding::Zstd, ".zst") };
        let object = format!("{}/{name}{ending}", manifest.upload);
        manifest.files.push(StoredFile { name, object: object.clone(), encoding, summary: None });
        self.store.upload(&key.object(&object)?, &|out| {
            if is_plain {
                return Ok(io::copy(&mut open()?, out).map(drop)?);
            }
            let mut encoder = zstd::Encoder::new(out, 0)?;
            encoder.include_checksum(true)?;
            io::copy(&mut open()?, &mut encoder)?;
            Ok(encoder.finish().map(drop)?)
        })
    }
}
