//! Runs two commands on one directory, with their requests in a chosen order.

use super::builds::{Contents, Wanted};
use super::date::Date;
use super::error::Result;
use super::key::{Key, ObjectName};
use super::keys::Archive;
use super::store::{DirectoryStore, Listing, Object, Produce, Store};
use crate::by::By;
use analyzeme::{Filter, ProfilingDataBuilder};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Duration, SystemTime};
use tempfile::TempDir;

const DAY: Duration = Duration::from_secs(24 * 3600);
const OLD: u64 = 1;
const NEW: u64 = 2;

/// A store that takes a permit before and after each request, until the sender is dropped.
struct Paced {
    store: DirectoryStore,
    permits: Mutex<Receiver<()>>,
}

impl Paced {
    fn step<'a, T>(&'a self, request: impl FnOnce(&'a DirectoryStore) -> T) -> T {
        let permits = self.permits.lock().unwrap();
        let _ = permits.recv();
        let reply = request(&self.store);
        let _ = permits.recv();
        reply
    }
}

impl Store for Paced {
    fn readers(&self) -> usize {
        1
    }

    fn list(&self, prefix: Option<&Key>, listing: Listing) -> Result<Vec<Object>> {
        self.step(|store| store.list(prefix, listing))
    }

    fn download(&self, name: &ObjectName) -> Result<Option<Box<dyn Read + '_>>> {
        self.step(|store| store.download(name))
    }

    fn commit(&self, name: &ObjectName, bytes: Vec<u8>, replace: bool) -> Result<bool> {
        self.step(|store| store.commit(name, bytes, replace))
    }

    fn upload(&self, name: &ObjectName, produce: Produce<'_>) -> Result<()> {
        self.step(|store| store.upload(name, produce))
    }

    fn delete(&self, name: &ObjectName) -> Result<()> {
        self.step(|store| store.delete(name))
    }
}

/// A store whose one key is ten days old.
struct Fixture {
    directory: TempDir,
    key: Key,
}

impl Fixture {
    fn new() -> Self {
        let fixture = Self { directory: tempfile::tempdir().unwrap(), key: "key".parse().unwrap() };
        fs::create_dir(fixture.directory.path().join("store")).unwrap();
        fixture.put(&fixture.archive(None), OLD);
        for entry in walkdir::WalkDir::new(fixture.directory.path()).into_iter().flatten() {
            if let Ok(file) = File::options().write(true).open(entry.path()) {
                file.set_modified(SystemTime::now() - 10 * DAY).unwrap();
            }
        }
        fixture
    }

    fn archive(&self, permits: Option<Receiver<()>>) -> Archive<'static> {
        let store = DirectoryStore::open(&self.directory.path().join("store")).unwrap();
        let permits = permits.unwrap_or_else(|| sync_channel(0).1).into();
        Archive::new(Box::new(Paced { store, permits }), "store", &drop)
    }

    /// Stores a profile of the given length, and a file that contains the length.
    fn put(&self, archive: &Archive<'_>, length: u64) {
        let (source, mut profile) = (tempfile::tempdir().unwrap(), ProfilingDataBuilder::new());
        profile.interval("Task", "work", 1, 0, length, |_| {});
        let create = |name| File::create(source.path().join(name)).unwrap();
        create("app.mm_profdata").write_all(profile.into_profiling_data().as_bytes()).unwrap();
        write!(create("length.items.json"), "{length}").unwrap();
        archive.put(&self.key, source.path(), Date::default(), true).unwrap();
    }

    fn summarized_length(&self, archive: &Archive<'_>) -> u64 {
        let wanted = Wanted { contents: Contents::Summaries, all_runs: true };
        let build = archive.build(&self.key, wanted).unwrap();
        build.summarize(By::Label, &Filter::new()).unwrap().rows()[0].self_time
    }

    fn restored_length(&self, archive: &Archive<'_>) -> u64 {
        let back = tempfile::tempdir().unwrap();
        assert_eq!(archive.get(&self.key, back.path(), false).unwrap().len(), 2);
        let profile = analyzeme::ProfilingData::new(&back.path().join("app")).unwrap();
        let length = profile.rows_by_label(&Filter::new())[0].self_time;
        assert_eq!(
            fs::read_to_string(back.path().join("length.items.json")).unwrap(),
            length.to_string()
        );
        length
    }
}

/// Tries each interleaving in which `other` makes some requests, `put --force` makes some, and then
/// each runs to completion.
fn against_put(other: impl Fn(&Fixture, &Archive<'_>) + Sync) {
    for others_lead in 0.. {
        let mut has_other_ended = false;
        for puts_lead in 0.. {
            let fixture = Fixture::new();
            let [(to_other, others), (to_put, puts)] = [(); 2].map(|()| sync_channel(0));
            let has_put_ended = std::thread::scope(|scope| {
                let running = scope.spawn(|| other(&fixture, &fixture.archive(Some(others))));
                scope.spawn(|| fixture.put(&fixture.archive(Some(puts)), NEW));
                has_other_ended = (0..2 * others_lead).any(|_| to_other.send(()).is_err());
                let has_put_ended = (0..2 * puts_lead).any(|_| to_put.send(()).is_err());
                drop(to_other);
                let ended = running.join();
                drop(to_put);
                ended.unwrap();
                has_put_ended
            });
            let archive = fixture.archive(None);
            assert_eq!(
                [fixture.summarized_length(&archive), fixture.restored_length(&archive)],
                [NEW; 2]
            );
            if has_put_ended {
                break;
            }
        }
        if has_other_ended {
            break;
        }
    }
}

#[test]
fn a_key_that_is_replaced_during_prune_stays_whole() {
    against_put(|_, archive| drop(archive.prune(DAY, false).unwrap()));
}

#[test]
fn get_gives_the_old_or_the_new_key() {
    against_put(|fixture, archive| assert!([OLD, NEW].contains(&fixture.restored_length(archive))));
}

#[test]
fn a_comparison_reads_the_old_or_the_new_key() {
    against_put(|fixture, archive| {
        assert!([OLD, NEW].contains(&fixture.summarized_length(archive)))
    });
}
