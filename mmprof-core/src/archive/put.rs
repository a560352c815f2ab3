//! Stores files under a key.

use super::date::Date;
use super::error::{ArchiveError, Result};
use super::key::{Key, is_contained, manifest_copy, new_upload_name};
use super::keys::Archive;
use super::manifest::{Encoding, Manifest, StoredFile};
use crate::notice::Notice;
use crate::recording::{
    Build, CompilerStats, CompilerUnit, Input, Search, UNIT_MARKER, is_profile_name,
    profile_of_side_file, search, without_duplicates,
};
use crate::summary::{BuildFacts, ProfileSummary};
use analyzeme::{Finding, FindingKind, ProfilingData, ReadError};
use std::collections::BTreeSet;
use std::io;
use std::path::Path;

fn is_probe(data: &ProfilingData) -> bool {
    CompilerUnit::of(data.metadata()).is_some_and(|unit| unit.is_probe)
}

/// Returns true if `path` is a valid side file, which is stored as part of its profile. Any other
/// side file is stored as an ordinary file.
fn is_part_of_profile(path: &Path) -> bool {
    let profile = profile_of_side_file(path).and_then(|profile| Input::file(profile).open().ok());
    profile.is_some_and(|data| {
        let is_fault = |finding: &Finding| {
            matches!(finding.kind, FindingKind::DamagedSideFile | FindingKind::ForeignSideFile)
        };
        !is_probe(&data) && !data.findings().iter().any(is_fault)
    })
}

impl Archive<'_> {
    pub fn put(&self, key: &Key, source: &Path, date: Date, force: bool) -> Result<()> {
        let exists = || ArchiveError::KeyExists { address: self.address(key) };
        let inputs = if source.is_dir() {
            let Search { files, errors } = search(source);
            errors.into_iter().for_each(|error| (self.notify)(Notice::Skipped(error.into())));
            files.into_iter().map(Input::file).collect()
        } else if source == Path::new("-") {
            vec![Input::standard_input()?]
        } else {
            Build::open(source)?.inputs().to_vec()
        };
        if inputs.is_empty() {
            return Err(ArchiveError::NoFiles { directory: source.to_owned() });
        }
        let replaced = match self.manifest_bytes(key)? {
            Some(_) if !force => return Err(exists()),
            old => old.and_then(|json| Manifest::parse(&json).ok()),
        };

        let mut manifest = Manifest::new(new_upload_name(), date);
        let json = self.upload(key, &inputs, source, &mut manifest).inspect_err(|_| {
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
        inputs: &[Input],
        source: &Path,
        manifest: &mut Manifest,
    ) -> Result<Vec<u8>> {
        let build = match source.is_dir() {
            true => Build::open(source).unwrap_or_default(),
            false => Build::from_iter(inputs.iter().cloned()),
        };
        let facts = build.facts();
        let distinct = without_duplicates(inputs.to_vec());
        let distinct = BTreeSet::from_iter(distinct.iter().map(Input::path));
        for input in inputs {
            if !input.path().ends_with(UNIT_MARKER) && !is_part_of_profile(input.path()) {
                let facts = distinct.contains(input.path()).then_some(&facts);
                self.put_file(key, input, source, facts, manifest)?;
            }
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

    /// Uploads one file. `facts` is `None` for a duplicate of a profile, which is stored as an
    /// ordinary file.
    fn put_file(
        &self,
        key: &Key,
        input: &Input,
        source: &Path,
        facts: Option<&BuildFacts>,
        manifest: &mut Manifest,
    ) -> Result<()> {
        let relative = input.path().strip_prefix(source).ok().filter(|_| source.is_dir());
        let relative = relative.or(input.path().file_name().map(Path::new)).and_then(Path::to_str);
        let name = relative
            .map(|name| name.replace(std::path::MAIN_SEPARATOR, "/"))
            .filter(|name| is_contained(name));
        let name =
            name.ok_or_else(|| ArchiveError::UnstorableName { path: input.path().to_owned() })?;

        let profile = match input.open() {
            Ok(data) => Some(data).filter(|data| facts.is_some() && !is_probe(data)),
            Err(error @ ReadError::TemporaryFile { .. }) => return Err(error.into()),
            Err(error) => {
                if is_profile_name(input.path()) {
                    (self.notify)(Notice::StoredWithoutSummary(error));
                }
                None
            }
        };
        let (encoding, ending) = match &profile {
            Some(_) => (Encoding::Mmz, ".mmz"),
            None if CompilerStats::is_file_name(name.as_ref()) => (Encoding::Plain, ""),
            None => (Encoding::Zstd, ".zst"),
        };
        let object = format!("{}/{name}{ending}", manifest.upload);
        let summary = profile.as_ref().map(|_| format!("{}/{name}.summary.json", manifest.upload));
        // A compressed profile is restored uncompressed, so it loses its compressor's extension.
        let is_compressed =
            profile.as_ref().is_some_and(|data| data.file_info().compression.is_some());
        let plain_name =
            [".gz", ".zst", ".sz", ".mmz"].iter().find_map(|ending| name.strip_suffix(ending));
        let plain_name = plain_name
            .filter(|_| is_compressed)
            .map(|stem| format!("{}.mm_profdata", stem.trim_end_matches(".mm_profdata")));
        let is_free = |plain: &String| {
            !source.join(plain).exists() && manifest.files.iter().all(|file| file.name != *plain)
        };
        let name = plain_name.filter(is_free).unwrap_or(name);
        manifest.files.push(StoredFile {
            name,
            object: object.clone(),
            encoding,
            summary: summary.clone(),
        });

        if let (Some(data), Some(object), Some(facts)) = (&profile, summary, facts) {
            let summary = ProfileSummary::to_keep(input, data, facts);
            Notice::of_findings(input, &summary.findings, self.notify);
            self.store.upload(&key.object(&object)?, &|out| {
                Ok(serde_json::to_writer_pretty(out, &summary)?)
            })?;
        }
        self.store.upload(&key.object(&object)?, &|out| match &profile {
            // Streaming a plain file keeps it out of memory.
            Some(_) if !is_compressed && input.side_file().is_none() => {
                Ok(input.pack(out, self.notify).map(drop)?)
            }
            Some(data) => Ok(analyzeme::pack(data.as_bytes(), out).map(drop)?),
            None if encoding == Encoding::Plain => {
                Ok(io::copy(&mut input.reader()?, out).map(drop)?)
            }
            None => {
                let mut encoder = zstd::Encoder::new(out, 0)?;
                encoder.include_checksum(true)?;
                io::copy(&mut input.reader()?, &mut encoder)?;
                Ok(encoder.finish().map(drop)?)
            }
        })
    }
}
