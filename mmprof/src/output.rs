//! Writes results to standard output, or atomically to a file.

use anyhow::{Context, Result, bail};
use mmprof_core::os::{Draft, access, mapping};
use same_file::Handle;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct Output {
    /// Write to this file instead of standard output
    #[arg(short = 'o', long = "output", value_name = "PATH")]
    path: Option<PathBuf>,
    #[arg(skip)]
    is_stream: bool,
}

impl Output {
    pub fn to(path: impl Into<PathBuf>) -> Self {
        Self { path: Some(path.into()), is_stream: false }
    }

    /// Makes the command end as soon as a pipe's reader has closed it. That suits a long output
    /// that is the command's only result. Any other command goes on, to exit with its own status.
    pub fn as_stream(&self) -> Self {
        Self { is_stream: true, ..self.clone() }
    }

    pub fn file(&self) -> Option<&Path> {
        self.path.as_deref().filter(|path| *path != Path::new("-"))
    }

    /// Refuses to write binary data to a terminal.
    pub fn for_binary(&self) -> Result<&Self> {
        if self.file().is_none() && io::IsTerminal::is_terminal(&io::stdout()) {
            bail!("the output is binary; name a file with `-o PATH`");
        }
        Ok(self)
    }

    fn buffered<T>(
        &self,
        mut writer: impl Write,
        name: &str,
        produce: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        let named = Named { writer: &mut writer, name, is_stream: self.is_stream };
        let mut writer = BufWriter::with_capacity(128 * 1024, named);
        let produced = produce(&mut writer)?;
        writer.flush()?;
        Ok(produced)
    }

    /// Runs `produce` on the output, unless that would replace one of `inputs`.
    pub fn write<T>(
        &self,
        inputs: impl IntoIterator<Item = impl AsRef<Path>>,
        produce: impl FnOnce(&mut dyn Write) -> Result<T>,
    ) -> Result<T> {
        let inputs = Vec::from_iter(inputs);
        let inputs = || inputs.iter().map(AsRef::as_ref);
        inputs().for_each(access::limit_by_path);
        let produce = |out: &mut dyn Write| {
            let produced = produce(out);
            inputs().try_for_each(mapping::ensure_not_overwritten)?;
            produced
        };
        let Some(path) = self.file() else {
            return self.buffered(io::stdout().lock(), "standard output", produce);
        };
        let name = format!("`{}`", path.display());
        let failed = || format!("cannot write {name}");
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        // Opening a pipe to identify it would block.
        let identify = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
        if let Some(existing) = identify(path) {
            let with_side_file =
                |input: &Path| [Some(input.to_owned()), analyzeme::find_side_file(input)];
            let paths = inputs().flat_map(with_side_file).flatten();
            let mut read = paths.filter_map(|path| identify(&path)).chain(Handle::stdin());
            if read.any(|input| input == existing) {
                bail!("{name} is an input; choose another path for the output");
            }
            if Handle::stdout().is_ok_and(|stdout| stdout == existing) {
                return self.buffered(io::stdout().lock(), &name, produce);
            }
        }
        if path.exists() && !path.is_file() {
            return self.buffered(File::create(path).with_context(failed)?, &name, produce);
        }

        let draft = Draft::beside(&target).with_context(failed)?;
        let produced = self.buffered(draft.file(), &name, produce)?;
        if let Ok(replaced) = target.metadata() {
            access::restrict(draft.file(), &replaced.permissions()).with_context(failed)?;
        }
        draft.replace(&target).with_context(failed)?;
        Ok(produced)
    }
}

pub const NO_INPUTS: [&Path; 0] = [];

pub fn write_json(out: &mut dyn Write, value: &impl serde::Serialize) -> Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    Ok(writeln!(out)?)
}

/// Adds the output's name to its errors, which would otherwise look like errors of an input.
struct Named<'a> {
    writer: &'a mut dyn Write,
    name: &'a str,
    is_stream: bool,
}

impl Named<'_> {
    /// Handles a closed pipe, as after `head`: exits if this is a stream, and otherwise discards
    /// the output. Adds the output's name to any other error.
    fn check<T>(&self, result: io::Result<T>, if_closed: T) -> io::Result<T> {
        result.or_else(|error| match error.kind() {
            io::ErrorKind::BrokenPipe if self.is_stream => std::process::exit(0),
            io::ErrorKind::BrokenPipe => Ok(if_closed),
            kind => Err(io::Error::new(kind, format!("cannot write {}: {error}", self.name))),
        })
    }
}

impl Write for Named<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let result = self.writer.write(bytes);
        self.check(result, bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.writer.flush();
        self.check(result, ())
    }
}
