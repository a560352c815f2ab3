//! `export --format parquet`.

use crate::input::find_local;
use crate::messages;
use crate::outcome::Outcome;
use crate::parquet_tables::{Source, export};
use crate::store_args::StoreArgs;
use analyzeme::unstable::without_directories;
use anyhow::{Result, ensure};
use mmprof_core::archive::{Contents, DatedBuild, Key, Wanted};
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

/// Exports each input. A bad one is reported and skipped, and the command then fails.
pub fn run(
    words: &[PathBuf],
    store: &StoreArgs,
    directory: &Path,
    with_events: bool,
) -> Result<Outcome> {
    let mut outcome = Outcome::Done;
    let mut report = |error: anyhow::Error| {
        messages::error(messages::describe(&*error));
        outcome = Outcome::Failed;
    };
    for word in words {
        let mut write = |source: Result<Source>| {
            source
                .and_then(|source| export(&source, directory, with_events))
                .unwrap_or_else(&mut report);
        };
        match store.key_of(word) {
            Some(prefix) => each_key(store, &prefix, &mut write).unwrap_or_else(&mut report),
            None => write(local(word)),
        }
    }
    Ok(outcome)
}

fn each_key(store: &StoreArgs, prefix: &Key, mut write: impl FnMut(Result<Source>)) -> Result<()> {
    let archive = store.open(false)?;
    let keys = archive.keys_under(Some(prefix))?;
    ensure!(
        !keys.is_empty(),
        "`{prefix}` is no file and no key; `mmprof archive list` shows the keys"
    );
    for stored in keys {
        let (key, wanted) =
            (stored.key.to_string(), Wanted { contents: Contents::Profiles, all_runs: false });
        let source = archive.dated_build(&stored, wanted).map(|DatedBuild { date, build }| {
            Source { identity: key.clone().into(), key: key.clone(), date, build }
        });
        if source.as_ref().is_ok_and(|source| source.build.files().next().is_none()) {
            messages::warn(format!("skipped `{key}`, which holds no profile"));
        } else {
            write(source.map_err(Into::into));
        }
    }
    Ok(())
}

/// Identifies the build by its own times and processes, since many builds may pass through one path.
fn local(word: &Path) -> Result<Source> {
    let build = find_local(word)?;
    let (start_time, identity) = match build.log()? {
        Some(log) => {
            (log.start_time, format!("{:?} {}", since_epoch(log.start_time), log.wall_time))
        }
        None => {
            let profiles = build.inputs().iter().filter_map(|input| input.open_verbatim().ok());
            let processes = BTreeSet::from_iter(profiles.map(|data| {
                (
                    since_epoch(data.metadata().start_time),
                    data.metadata().process_id,
                    data.num_events(),
                )
            }));
            let first = processes.first().map_or(Duration::ZERO, |(start, ..)| *start);
            (SystemTime::UNIX_EPOCH + first, format!("{processes:?}"))
        }
    };
    let name = PathBuf::from_iter(word.components().skip_while(|it| *it == Component::CurDir));
    let name = if name.as_os_str().is_empty() { word } else { &name }.to_string_lossy();
    let number = twox_hash::XxHash3_128::oneshot(identity.as_bytes()) as u32;
    let key = format!("{}#{number:08x}", without_directories(&name));
    Ok(Source { key, identity: identity.into(), date: start_time.into(), build })
}

/// Returns the time in the 100 ns steps that every system can hold.
fn since_epoch(time: SystemTime) -> Duration {
    let elapsed = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Duration::new(elapsed.as_secs(), elapsed.subsec_nanos() / 100 * 100)
}
