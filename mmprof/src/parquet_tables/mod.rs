//! Exports builds as Parquet tables, with one file for each: `DIR/TABLE/date=DAY/HASH.parquet`.

mod rows;
mod writer;

use crate::input::keep_going;
use crate::messages;
use analyzeme::{Filter, ProfilingData};
use anyhow::{Context, Result, ensure};
use mmprof_core::archive::Date;
use mmprof_core::{Build, BuildError, By, Input, ProfileSummary};
use rows::{COMMON, EVENTS, ITEMS, LABELS, Origin, Schema, UNITS};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use writer::TableWriter;

pub struct Source {
    /// The name that its rows have for the build.
    pub key: String,
    /// A later export with the same identity replaces this one.
    pub identity: Vec<u8>,
    pub date: Date,
    pub build: Build,
}

struct Export<'a> {
    source: &'a Source,
    directory: &'a Path,
    file_name: String,
}

struct Writers {
    labels: TableWriter,
    items: TableWriter,
    events: Option<TableWriter>,
}

/// Writes a build, one profile at a time. The old files stay until all new ones are complete.
pub fn export(source: &Source, directory: &Path, with_events: bool) -> Result<()> {
    let hash = twox_hash::XxHash3_128::oneshot(&source.identity);
    let export = Export { source, directory, file_name: format!("{hash:032x}.parquet") };
    export.run(with_events).with_context(|| format!("cannot export `{}`", source.key))
}

impl Export<'_> {
    fn path(&self, table: &Schema) -> PathBuf {
        let partition = format!("date={}", self.source.date.day());
        self.directory.join(table.name).join(partition).join(&self.file_name)
    }

    fn start(&self, table: &Schema) -> Result<TableWriter> {
        let path = self.path(table);
        let start = || {
            fs::create_dir_all(path.parent().unwrap_or(self.directory))?;
            TableWriter::new(&path, COMMON.iter().chain(table.columns))
        };
        start().with_context(|| format!("cannot write `{}`", path.display()))
    }

    fn origin<'a>(&'a self, crate_name: &'a str, profile: Option<&'a Path>) -> Origin<'a> {
        Origin {
            key: &self.source.key,
            built_at: self.source.date.micros_since_epoch(),
            crate_name,
            profile: profile.and_then(|path| path.file_name()?.to_str()?.split('.').next()),
        }
    }

    fn run(&self, with_events: bool) -> Result<()> {
        let build = &self.source.build;
        let units = match build.log()? {
            Some(log) => log.units,
            None => match build.report() {
                Err(error) if is_of_another_program(&error) => Vec::new(),
                report => report?.units,
            },
        };
        let mut writers = Writers {
            labels: self.start(&LABELS)?,
            items: self.start(&ITEMS)?,
            events: with_events.then(|| self.start(&EVENTS)).transpose()?,
        };
        let mut opened = Vec::new();
        for input in build.inputs() {
            let data = input.open();
            if let Ok(data) = &data {
                self.add_profile(input, data, &mut writers)?;
            }
            opened.push(data.map(drop).map_err(Into::into));
        }
        keep_going(opened)?;

        let mut table = self.start(&UNITS)?;
        for unit in &units {
            rows::add_unit(
                &mut table,
                self.origin(&unit.name, unit.profile.as_ref().map(Path::new)),
                unit,
            )?;
        }
        let Writers { labels, items, events } = writers;
        let mut drafts = Vec::new();
        for (table, writer) in
            [(UNITS, Some(table)), (LABELS, Some(labels)), (ITEMS, Some(items)), (EVENTS, events)]
        {
            drafts.push((table, writer.map(TableWriter::finish).transpose()?));
        }
        for (table, draft) in drafts {
            let (path, is_written) = (self.path(&table), draft.is_some());
            if let Some(draft) = draft {
                draft
                    .replace(&path)
                    .with_context(|| format!("cannot write `{}`", path.display()))?;
            }
            self.remove_earlier(&table, is_written.then_some(&path))?;
        }
        Ok(())
    }

    fn add_profile(
        &self,
        input: &Input,
        data: &ProfilingData,
        writers: &mut Writers,
    ) -> Result<()> {
        let counter = data.counter();
        ensure!(
            counter.is_time(),
            "`{input}` counts {}, and the tables hold time",
            counter.base_unit()
        );
        let summary = ProfileSummary::of(input, data, By::Item, &Filter::new());
        messages::report_findings(input, &summary.findings);
        let origin = self.origin(&summary.crate_name, Some(input.path()));
        for row in &summary.labels {
            rows::add_label(&mut writers.labels, origin, row)?;
        }
        for item in summary.items() {
            rows::add_item(&mut writers.items, origin, item)?;
        }
        if let Some(table) = &mut writers.events {
            let mut written = Ok(());
            data.for_each_interval(|interval| {
                if written.is_ok() {
                    written = rows::add_event(table, origin, interval);
                }
            });
            written?;
        }
        Ok(())
    }

    /// An earlier export of the key may have had another date, or an `events` table.
    fn remove_earlier(&self, table: &Schema, current: Option<&PathBuf>) -> Result<()> {
        for partition in fs::read_dir(self.directory.join(table.name)).into_iter().flatten() {
            let partition = partition?.path();
            let path = partition.join(&self.file_name);
            if Some(&path) == current {
                continue;
            }
            match fs::remove_file(&path) {
                Ok(()) => drop(fs::remove_dir(partition)),
                Err(error)
                    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                Err(error) => {
                    Err(error).with_context(|| format!("cannot remove `{}`", path.display()))?
                }
            }
        }
        Ok(())
    }
}

/// Returns true if the profile is not rustc's. It then has rows in every table but `units`.
fn is_of_another_program(error: &BuildError) -> bool {
    match error {
        BuildError::NothingReadable { causes, .. } => causes.iter().any(is_of_another_program),
        _ => matches!(error, BuildError::NotOfRustc { .. }),
    }
}
