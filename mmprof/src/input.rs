//! From the command line's words to profiles: a file, a stem, a folder or `-`.

use analyzeme::{Metadata, OpenOptions, ProfilingData, find_profile, find_side_file};
use anyhow::{Context, Result, bail};
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const STANDARD_INPUT: &str = "standard input";

#[derive(Clone, Debug)]
pub struct Input {
    /// The path, or for a copy what to call it.
    pub path: PathBuf,
    copy: Option<Copied>,
    /// Tells apart the archived keys under one prefix, which may hold the same crate.
    pub group: Option<String>,
}

/// What could be read only once.
#[derive(Clone, Debug)]
enum Copied {
    Small(Arc<[u8]>),
    /// The file has no name, so nothing is left behind.
    Large(Arc<File>),
}

impl Input {
    pub fn file(path: PathBuf) -> Self {
        Self { path, copy: None, group: None }
    }

    pub fn copied(name: PathBuf, mut reader: impl Read) -> Result<Self> {
        let mut spool = tempfile::spooled_tempfile(1 << 20);
        io::copy(&mut reader, &mut spool)
            .with_context(|| format!("cannot read {}", name.display()))?;
        let copy = match spool.into_inner() {
            tempfile::SpooledData::InMemory(bytes) => Copied::Small(bytes.into_inner().into()),
            tempfile::SpooledData::OnDisk(file) => Copied::Large(Arc::new(file)),
        };
        Ok(Self { path: name, copy: Some(copy), group: None })
    }

    pub fn in_group(self, group: Option<String>) -> Self {
        Self { group, ..self }
    }

    /// Every profile that `word` stands for, in order of path.
    pub fn expand(word: &Path) -> Result<Vec<Self>> {
        if word == Path::new("-") {
            return Ok(vec![Self::copied(STANDARD_INPUT.into(), io::stdin().lock())?]);
        }
        if !word.exists() {
            return Ok(vec![Self::file(find_profile(word))]);
        }
        if word.is_file() {
            return Ok(vec![Self::file(profile_of_side_file(word).unwrap_or(word.to_owned()))]);
        }
        if !word.is_dir() {
            return Ok(vec![Self::copied(word.to_owned(), Self::file(word.to_owned()).reader()?)?]);
        }
        let profiles = files_under(word).into_iter().filter(|path| has_profile_name(path));
        let inputs: Vec<_> = profiles.map(Self::file).collect();
        if inputs.is_empty() {
            bail!(
                "there is no .mm_profdata file under `{}`; `mmprof record` makes some, under its default profiler",
                word.display()
            );
        }
        Ok(inputs)
    }

    /// A word that stands for nothing is reported, and the others go on.
    pub fn expand_all(
        words: &[PathBuf],
        expand: impl Fn(&Path) -> Result<Vec<Self>>,
    ) -> Result<Vec<Self>> {
        let expanded = words.iter().map(|word| expand(word));
        let mut inputs: Vec<Self> = keep_going(expanded.collect())?.into_iter().flatten().collect();
        let mut seen = std::collections::HashSet::new();
        inputs.retain(|input| {
            seen.insert(input.path.canonicalize().unwrap_or_else(|_| input.path.clone()))
        });
        Ok(inputs)
    }

    pub fn single(word: &Path) -> Result<Self> {
        match <[Self; 1]>::try_from(Self::expand(word)?) {
            Ok([input]) => Ok(input),
            Err(many) => bail!(
                "`{}` holds {} profiles; name one, such as `{}`",
                word.display(),
                many.len(),
                many[0]
            ),
        }
    }

    /// The bytes from their start.
    pub fn reader(&self) -> Result<Box<dyn Read>> {
        let opened = match &self.copy {
            Some(Copied::Small(bytes)) => return Ok(Box::new(io::Cursor::new(Arc::clone(bytes)))),
            Some(Copied::Large(copy)) => {
                copy.try_clone().and_then(|mut file| file.rewind().map(|()| file))
            }
            None => File::open(&self.path),
        };
        Ok(Box::new(opened.with_context(|| format!("cannot read `{self}`"))?))
    }

    /// Up to 64 bytes. An input that cannot be read has none, and gets its error later.
    pub fn first_bytes(&self) -> Vec<u8> {
        let mut start = Vec::new();
        let _ = self.reader().map(|reader| reader.take(64).read_to_end(&mut start));
        start
    }

    /// Packs the uncompressed bytes, whatever damage they have, with what a side file adds.
    pub fn pack(&self, out: &mut dyn io::Write) -> Result<analyzeme::PackSizes> {
        let is_compressed = analyzeme::Compression::detect(&self.first_bytes()).is_some();
        let has_side_file = self.copy.is_none() && find_side_file(&self.path).is_some();
        let packed = if is_compressed || has_side_file {
            let data = self.open()?;
            crate::text::report_findings(self, data.findings());
            analyzeme::pack(data.as_bytes(), out)
        } else {
            analyzeme::pack(self.reader()?, out)
        };
        packed.with_context(|| format!("cannot pack `{self}`"))
    }

    pub fn open(&self) -> Result<ProfilingData> {
        self.open_with(OpenOptions::new())
    }

    /// Opens the profile and reports its damage, for a command that makes no summary of its own.
    pub fn open_and_report(&self) -> Result<ProfilingData> {
        let data = self.open()?;
        crate::text::report_findings(self, &data.summary(&analyzeme::Filter::new()).findings);
        Ok(data)
    }

    pub fn open_with(&self, options: OpenOptions) -> Result<ProfilingData> {
        Ok(match self.copy {
            Some(_) => options.open_reader(self.reader()?, Some(&self.path))?,
            None => options.open(&self.path)?,
        })
    }

    /// The crate that was compiled, or else the file's name without its process id.
    pub fn crate_name(&self, metadata: Option<&Metadata>) -> String {
        metadata.and_then(Metadata::compiler_unit).map_or_else(
            || {
                let name = self.path.file_name().unwrap_or_default().to_string_lossy();
                let stem = name.split('.').next().unwrap_or_default();
                let numbered = stem
                    .rsplit_once('-')
                    .filter(|(_, pid)| pid.len() > 2 && pid.parse::<u32>().is_ok());
                numbered.map_or(stem, |(name, _)| name).to_owned()
            },
            |unit| unit.to_string(),
        )
    }
}

impl AsRef<Path> for Input {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

/// Follows links. What cannot be entered is named, and the rest goes on.
pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let readable = entries.filter_map(|entry| {
        entry.inspect_err(|error| crate::text::warn(format!("skipped: {error}"))).ok()
    });
    readable.map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

/// The profile that the mapped sink's side file `path` lies beside, if it is one.
pub fn profile_of_side_file(path: &Path) -> Option<PathBuf> {
    let profile = path.with_extension("");
    same_file::is_same_file(find_side_file(&profile)?, path).ok()?.then_some(profile)
}

/// Cargo's probes leave files called `___-<pid>`, which are no part of a build.
pub fn has_profile_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let plain =
        [".gz", ".zst", ".sz"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(&name);
    (plain.ends_with(".mm_profdata") || plain.ends_with(".mmz")) && !name.starts_with("___-")
}

/// Names each failure and keeps the rest. It fails only if nothing is left.
pub fn keep_going<T>(results: Vec<Result<T>>) -> Result<Vec<T>> {
    let (mut kept, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => kept.push(value),
            Err(error) => errors.push(error),
        }
    }
    let fatal = if kept.is_empty() { errors.pop() } else { None };
    errors.iter().for_each(|error| crate::text::warn(format!("skipped: {error:#}")));
    fatal.map_or(Ok(kept), Err)
}
