//! From a word of the command line to profiles on this machine: a file, a stem, a folder or `-`.

use crate::{access, mapping, messages};
use analyzeme::build::{Build, BuildError, Input};
use analyzeme::{Compression, Filter, PackSizes, ProfilingData};
use anyhow::{Context, Result, bail};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

/// Exactly this file.
pub fn file(path: impl Into<PathBuf>) -> Input {
    let input = Input::file(path).map(true);
    prepare_to_read(&input);
    input
}

fn prepare_to_read(input: &Input) {
    access::limit_by_path(input.path());
    mapping::watch(input.path());
}

pub fn find_local(word: &Path) -> Result<Build> {
    find(word, || Build::open(word))
}

/// With every run of a recording.
pub fn find_local_runs(word: &Path) -> Result<Build> {
    find(word, || Build::open_runs(word))
}

fn find(word: &Path, open: impl FnOnce() -> Result<Build, BuildError>) -> Result<Build> {
    if word == Path::new("-") {
        access::limit_by_standard_input();
        return Ok(Build::from_iter([Input::from_reader("standard input", io::stdin().lock())?]));
    }
    let build = open()?.map(true);
    build.inputs().iter().for_each(prepare_to_read);
    for error in build.unlisted() {
        messages::report_skipped(error);
    }
    Ok(build)
}

/// The one input of `build`, which is what `word` stands for.
pub fn single(word: &Path, build: &Build) -> Result<Input> {
    match build.inputs() {
        [input] => Ok(input.clone()),
        [] => bail!("`{}` holds no profile", word.display()),
        many => bail!(
            "`{}` holds {} profiles; name one, such as `{}`",
            word.display(),
            many.len(),
            many[0]
        ),
    }
}

/// Opens the profile and reports its damage, short of that in names other than intervals' labels.
pub fn open_and_report(input: &Input) -> Result<ProfilingData> {
    let data = input.open()?;
    messages::report_findings(input, &data.findings_in_intervals(&Filter::new()));
    Ok(data)
}

/// Packs the uncompressed bytes, whatever damage they have, with what a side file adds.
pub fn pack(input: &Input, out: &mut dyn Write) -> Result<PackSizes> {
    let failed = || format!("cannot pack `{input}`");
    let mut start = Vec::new();
    input.reader()?.take(8).read_to_end(&mut start).with_context(failed)?;
    let packed = if Compression::detect(&start).is_some() || input.side_file().is_some() {
        analyzeme::pack(open_and_report(input)?.as_bytes(), out)
    } else {
        analyzeme::pack(input.reader()?, out)
    };
    packed.with_context(failed)
}
