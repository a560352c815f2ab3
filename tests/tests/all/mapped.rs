//! The mapped sink's side file: what is in it, and what becomes of it.

use crate::support::*;
use analyzeme::export::{FoldedStacks, Frames};
use analyzeme::{Filter, FindingKind, OpenOptions, ProfilingData};
use measureme::format::side_file::{CONTROL_SIZE, FIRST_SLOT_WORD, SLOT_WORDS, SLOTS_IN_GROUP};
use measureme::{EventId, MemoryBuffer, Profiler, SerializationSinkBuilder, SinkOptions, Strategy};
use proptest::prelude::*;
use std::path::PathBuf;
use std::{fs, thread};
use tests::side_ops::{
    SAMPLE_PAGE_SIZE, SAMPLE_PROFILE, open_edited, sample_side_file, write_pair,
};

struct Mapped {
    profiler: Profiler,
    path: PathBuf,
    directory: tempfile::TempDir,
}

impl Mapped {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("run.mm_profdata");
        Self { profiler: builder(Strategy::Mapped).create(&path).unwrap(), path, directory }
    }

    fn open(&self) -> ProfilingData {
        ProfilingData::new(&self.path).unwrap()
    }

    fn open_labels(&self) -> Vec<String> {
        self.open().open_intervals().into_iter().map(|interval| interval.label).collect()
    }

    fn start(&self, label: &str, thread_id: u32) -> measureme::DetachedTiming {
        let label = self.profiler.alloc_string(label);
        self.profiler.start_recording_interval_event_detached(
            label,
            EventId::from_label(label),
            thread_id,
        )
    }
}

#[test]
fn a_clean_close_leaves_an_ordinary_profile_alone() {
    let run = Mapped::new();
    assert_eq!(run.profiler.strategy(), Strategy::Mapped);
    (0..20_000).for_each(|_| drop(run.profiler.scope_with_arg("work", "item")));
    assert_eq!(names_in(run.directory.path()), ["run.mm_profdata", "run.mm_profdata.buffers"]);
    assert_eq!(run.profiler.finish().unwrap().events, 20_000);
    drop(run.profiler.scope("too late"));

    assert_eq!(names_in(run.directory.path()), ["run.mm_profdata"]);
    assert_eq!((run.open().findings(), run.open().file_info().recovered_events), (&[][..], None));
    assert_same_events_as_upstream(&fs::read(&run.path).unwrap());
}

#[test]
fn open_intervals_follow_guards_and_detached_timings_wherever_they_go() {
    let (run, other) = (Mapped::new(), Mapped::new());
    let outer = run.profiler.scope_with_arg("outer", "main.rs");
    let [finished, dropped, misplaced, kept] =
        ["finished", "dropped", "misplaced", "kept"].map(|label| run.start(label, u32::MAX));
    let moved = run.profiler.scope("moved");
    assert_eq!(run.open_labels(), ["outer", "moved", "finished", "dropped", "misplaced", "kept"]);
    assert_eq!(run.open().open_intervals()[0].args, ["main.rs"]);

    let in_other = other.start("in other", u32::MAX);
    thread::scope(|scope| {
        scope.spawn(|| {
            drop((moved, dropped));
            run.profiler.finish_recording_interval_event(finished);
            other.profiler.finish_recording_interval_event(misplaced);
        });
    });
    assert_eq!(run.open_labels(), ["outer", "kept"]);
    assert_eq!(other.open_labels(), ["in other"]);
    assert_eq!(run.open().file_info().recovered_events.map(|_| run.open().num_events()), Some(4));
    drop(outer);
    drop((run, other));
    drop((kept, in_other));
}

#[test]
fn the_outermost_256_are_kept_and_any_order_of_ends_frees_their_slots() {
    let run = Mapped::new();
    let mut timings: Vec<_> = (0..300).map(|depth| run.start(&depth.to_string(), 1)).collect();
    assert_eq!(run.open_labels(), (0..256).map(|depth| depth.to_string()).collect::<Vec<_>>());

    timings.drain(..200).for_each(|timing| run.profiler.finish_recording_interval_event(timing));
    timings.extend((0..200).map(|_| run.start("later", 1)));
    assert_eq!(run.open_labels().iter().filter(|label| *label == "later").count(), 200);
    timings.into_iter().for_each(|timing| run.profiler.finish_recording_interval_event(timing));
    assert_eq!((run.open_labels().len(), run.open().num_events()), (0, 500));
}

#[test]
fn more_threads_than_buffers_all_get_through() {
    let run = Mapped::new();
    thread::scope(|scope| {
        for _ in 0..200 {
            scope.spawn(|| {
                (0..1000).for_each(|_| drop(run.profiler.scope_with_arg("work", "item")))
            });
        }
    });
    assert_eq!(run.open().num_events(), 200_000);
    assert_eq!(run.profiler.finish().unwrap().events, 200_000);
}

#[test]
fn storage_without_a_place_for_a_side_file_is_refused_with_the_other_sinks() {
    let mapped = || builder(Strategy::Mapped);
    let options = SinkOptions::default().strategy(Strategy::Mapped);
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("taken.buffers"), "the user's own").unwrap();
    let mut errors = vec![
        mapped().write_to(MemoryBuffer::new()).unwrap_err(),
        SerializationSinkBuilder::from_writer(MemoryBuffer::new(), options).unwrap_err(),
        mapped().create(directory.path().join("taken")).unwrap_err(),
    ];
    if cfg!(unix) {
        errors.push(mapped().create("/dev/null").unwrap_err());
    }
    for error in errors {
        assert!(error.to_string().contains("`blocking` and `background`"), "{error}");
    }
    assert_eq!(fs::read(directory.path().join("taken.buffers")).unwrap(), b"the user's own");
}

#[test]
fn a_new_run_removes_the_old_side_file_and_keeps_its_own() {
    for strategy in FILE_STRATEGIES {
        let directory = tempfile::tempdir().unwrap();
        let path = write_pair(directory.path(), SAMPLE_PROFILE, &sample_side_file());
        let new = builder(strategy).create(&path).unwrap();
        drop(new.scope("new"));
        if strategy != Strategy::Mapped {
            new.flush().unwrap();
        }
        let data = ProfilingData::new(&path).unwrap();
        assert_eq!(labels(&data), ["new"]);
        assert_eq!(finding_kinds(&data), [FindingKind::Unfinished]);
    }
}

#[test]
fn a_finished_profiler_frees_its_names_and_a_dropped_one_leaves_nothing_else() {
    let Mapped { profiler, path, directory } = Mapped::new();
    profiler.finish().unwrap();
    drop(builder(Strategy::Mapped).create(&path).unwrap().scope("second"));
    drop(profiler);
    assert_eq!(labels(&ProfilingData::new(&path).unwrap()), ["second"]);
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}

fn open_pair(profile: &[u8], side_file: &[u8]) -> ProfilingData {
    let directory = tempfile::tempdir().unwrap();
    OpenOptions::new().map(false).open(write_pair(directory.path(), profile, side_file)).unwrap()
}

fn assert_is_the_sample(data: &ProfilingData) {
    let open = data.open_intervals();
    let open: Vec<_> =
        open.iter().map(|it| (it.thread_id, &*it.label, it.args.join(","))).collect();
    assert_eq!(open, [(1, "compile", "app".to_owned()), (1, "link", String::new())]);
    let steps = (0..20).map(|number| format!("step {number}"));
    assert_eq!(labels(data), steps.chain(["link".into(), "compile".into()]).collect::<Vec<_>>());
}

#[test]
fn a_side_file_of_version_1_opens_packs_and_repairs_whole() {
    assert_eq!(open(SAMPLE_PROFILE).num_events(), 16);
    let data = open_pair(SAMPLE_PROFILE, &sample_side_file());
    assert_is_the_sample(&data);
    assert_eq!(data.file_info().recovered_events, Some(4));
    assert_eq!(finding_kinds(&data), [FindingKind::Unfinished, FindingKind::OpenIntervals]);
    let ends: Vec<_> = data.iter().map(|event| event.end()).collect();
    assert!(ends.is_sorted() && ends[20] == ends[21]);

    assert_is_the_sample(&open_pair(data.as_bytes(), &sample_side_file()));
    assert_same_analyses_as_upstream(data.as_bytes());
    let mut repaired = Vec::new();
    assert_eq!(data.repair(&mut repaired).unwrap().kept_events, 22);
    assert_is_the_sample(&open_pair(&repaired, &sample_side_file()));
    assert_eq!(finding_kinds(&open(&repaired)), [FindingKind::OpenIntervals]);
    assert_same_analyses_as_upstream(&repaired);

    let mut stacks = FoldedStacks::default();
    stacks.add(&data, "app", &Filter::new(), Frames::Labels);
    assert!(stacks.into_map().contains_key("app;compile (never ended);step\u{A0}19"));
}

#[test]
fn a_side_file_of_another_run_adds_nothing() {
    let unfinished = Mapped::new();
    let other_run = fs::read(&unfinished.path).unwrap();
    let mut newer = sample_side_file();
    newer[4] = 2;
    for (profile, side_file) in [(&other_run[..], sample_side_file()), (SAMPLE_PROFILE, newer)] {
        let data = open_pair(profile, &side_file);
        assert_eq!(data.as_bytes(), profile);
        assert!(finding_kinds(&data).contains(&FindingKind::ForeignSideFile));
    }
}

#[test]
fn damage_to_a_side_file_is_found_and_invents_no_event() {
    let sound = sample_side_file();
    let describe = |data: &ProfilingData| -> Vec<_> {
        data.iter().map(|event| (event.thread_id, event.start())).collect()
    };
    let whole = open_pair(SAMPLE_PROFILE, &sound);
    let check = |profile: &[u8], side_file: &[u8], must_show: bool| {
        let data = open_pair(profile, side_file);
        let mut true_events = describe(&whole).into_iter();
        assert!(describe(&data).into_iter().all(|event| true_events.any(|known| known == event)));
        let is_true = |label: &String| label == "<unknown>" || labels(&whole).contains(label);
        assert!(labels(&data).iter().all(is_true));
        let kinds = finding_kinds(&data);
        let is_found = kinds.contains(&FindingKind::DamagedSideFile)
            || kinds.contains(&FindingKind::ForeignSideFile);
        assert!(is_found || (!must_show && data.as_bytes() == whole.as_bytes()), "{kinds:?}");
    };

    let slots = (FIRST_SLOT_WORD + SLOTS_IN_GROUP * SLOT_WORDS) * 8;
    let buffers = CONTROL_SIZE..CONTROL_SIZE + 5 * SAMPLE_PAGE_SIZE;
    let descriptors = (1..6).flat_map(|buffer| buffer * 128..buffer * 128 + 16);
    for offset in (0..40).chain(descriptors).chain(slots..slots + 64).chain(buffers.step_by(23)) {
        let mut damaged = sound.clone();
        damaged[offset] ^= 1 << (offset % 7);
        check(SAMPLE_PROFILE, &damaged, false);
    }
    for len in [0, 3, 31, 32, 200, slots + 40, CONTROL_SIZE + 300, sound.len() - 1] {
        check(SAMPLE_PROFILE, &sound[..len], true);
        if len < CONTROL_SIZE - 4096 {
            check(SAMPLE_PROFILE, &[&sound[..len], &vec![0; sound.len() - len]].concat(), true);
        }
    }
    let mut revived = sound.clone();
    revived[slots + 64] = 9 << 2 | 3;
    check(SAMPLE_PROFILE, &revived, true);

    let cut = &SAMPLE_PROFILE[..SAMPLE_PROFILE.len() - 40];
    check(cut, &sound, true);
    assert_eq!(open_pair(cut, &sound).open_intervals()[0].label, "compile");
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn no_change_to_a_side_file_costs_the_profile_an_event(edits in prop::collection::vec(any::<[u8; 4]>(), 1..6)) {
        let edits: Vec<_> = edits.into_iter().filter(|edit| edit[0] % 8 != 7).collect();
        let data = open_edited(tempfile::tempdir().unwrap().path(), edits.as_flattened()).unwrap();
        prop_assert!(data.num_events() >= 16);
    }
}
