//! `export --format parquet`.

use crate::input::find_local;
use crate::messages;
use crate::outcome::Outcome;
use crate::parquet_tables::{Source, export};
use crate::store_args::StoreArgs;
use analyzeme::unstable::without_directories;
use anyhow::{Result, ensure};
use mmprof_core::Build;
use mmprof_core::archive::{Contents, DatedBuild, Key, Wanted};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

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

/// Two projects may each have a `target/mmprof/profiles`, so the whole path identifies it.
fn local(word: &Path) -> Result<Source> {
    let build = find_local(word)?;
    let file = build.inputs().first().filter(|_| !word.is_dir()).map_or(word, |it| it.path());
    let identity =
        file.canonicalize().unwrap_or(file.to_owned()).into_os_string().into_encoded_bytes();
    let name = PathBuf::from_iter(word.components().skip_while(|it| *it == Component::CurDir));
    let key = if name.as_os_str().is_empty() { word } else { &name }.display().to_string();
    // The tables are shared, so a number takes the place of this machine's directories.
    let key = match without_directories(&key) {
        short if short != key => {
            format!("{short}#{:08x}", twox_hash::XxHash3_128::oneshot(&identity) as u32)
        }
        _ => key,
    };
    Ok(Source { key, identity, date: start_time(&build)?.into(), build })
}

fn start_time(build: &Build) -> Result<SystemTime> {
    let of_profiles = || {
        let first = build.inputs().iter().find_map(|input| input.open_verbatim().ok());
        first.map_or(SystemTime::UNIX_EPOCH, |data| data.metadata().start_time)
    };
    Ok(build.log()?.map_or_else(of_profiles, |log| log.start_time))
}
