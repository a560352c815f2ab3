//! The ring sink, in this process. `kills.rs` reads it from outside.

use crate::processes::{Host, text};
use crate::support::*;
use analyzeme::{EventValue, Filter, FindingKind, OpenOptions, ProfilingData};
use measureme::counters::CounterKind;
use measureme::{EventId, EventIdBuilder, Profiler, Strategy, StringId};
use proptest::prelude::*;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{fs, thread};
use tests::ring_ops;

const SIZE: u64 = 1 << 20;
/// Either of these goes round a ring of `SIZE` several times.
const MANY_EVENTS: usize = 50_000;
const MANY_STRINGS: usize = 15_000;

struct Ring {
    profiler: Profiler,
    directory: tempfile::TempDir,
}

impl Ring {
    fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("run.mm_profdata");
        Self { profiler: Profiler::builder().keep_last(SIZE).create(path).unwrap(), directory }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name).with_extension("mm_profdata")
    }

    fn snapshot(&self) -> ProfilingData {
        ProfilingData::new(&self.profiler.snapshot(self.path("snapshot")).unwrap()).unwrap()
    }

    fn serve(&self, requests: std::ops::Range<usize>) {
        requests.for_each(|number| drop(self.profiler.scope_with_arg("request", &url(number))));
    }
}

fn url(number: usize) -> String {
    format!("/{number}/{}", "é".repeat(number % 40))
}

/// Returns the requests' numbers, after checking their text and that none is missing in between.
fn requests(data: &ProfilingData, filter: Filter) -> Vec<usize> {
    let number_of = |event: analyzeme::EventRef<'_>| {
        let number = event.args()[0].split('/').nth(1).unwrap().parse().unwrap();
        assert_eq!(event.args(), [url(number)]);
        number
    };
    let numbers = Vec::from_iter(data.events(&filter.label("request")).map(number_of));
    assert!(numbers.is_sorted_by(|a, b| a + 1 == *b), "{numbers:?}");
    numbers
}

/// Returns each event's kind, label and arguments, in order of text.
fn names(data: &ProfilingData) -> Vec<String> {
    let timed = data.iter_full().filter(|it| !it.event_kind.starts_with("MeasuremeSpan"));
    let mut names = Vec::from_iter(
        timed.map(|it| format!("{} {} {:?}", it.event_kind, it.label, it.additional_data)),
    );
    data.for_each_span(&Filter::new(), |it| {
        names.push(format!("span {} {:?} {}", it.event.label(), it.event.args(), it.never_ended));
    });
    names.sort();
    names
}

fn use_every_call(profiler: &Profiler) {
    let _outer = profiler.scope("outer");
    let _task = profiler.span_with_arg("task", "/a");
    drop(profiler.scope_with_arg("inner", &"long ".repeat(200)));
    profiler.mark("ready");
    profiler.gauge("queue", 7);
    let (kind, late) = (profiler.alloc_string("Query"), StringId::new_virtual(5_u32));
    drop(profiler.start_recording_interval_event(kind, EventId::from_virtual(late), 9));
    let id = EventIdBuilder::new(profiler).from_label_and_arg(kind, profiler.alloc_string("key"));
    profiler.map_virtual_to_concrete_string(late, id.to_string_id());
    profiler.record_integer_event(kind, id, 9, 42);
}

#[test]
fn a_clean_close_leaves_the_profile_that_another_sink_writes() {
    let ring = Ring::new();
    use_every_call(&ring.profiler);
    let stats = ring.profiler.finish().unwrap();
    let bytes = fs::read(ring.path("run")).unwrap();
    let (data, expected) = (open(&bytes), open(&record(Profiler::builder(), use_every_call)));
    assert_eq!(names(&data), names(&expected));
    assert_eq!((data.findings(), data.file_info().finished), (&[][..], Some(true)));
    assert_eq!((stats.events, stats.bytes), (data.num_events() as u64, bytes.len() as u64));
    assert_eq!(names_in(ring.directory.path()).len(), 1);
    assert_same_events_as_upstream(&bytes);
    assert_same_analyses_as_upstream(&bytes);
}

#[test]
fn strings_live_as_long_as_they_are_wanted_in_a_file_that_never_grows() {
    let ring = Ring::new();
    let profiler = &ring.profiler;
    let (kind, first) = (profiler.alloc_string("Task"), profiler.alloc_string("first"));
    let mapped = StringId::new_virtual(1_u32);
    profiler.map_virtual_to_concrete_string(mapped, profiler.alloc_string("mapped"));
    // These fill the room for permanent strings.
    let builder = EventIdBuilder::new(profiler);
    for number in 0..MANY_STRINGS {
        let id = builder.from_label_and_arg(first, profiler.alloc_string(&*url(number)));
        profiler.record_instant_event(kind, id, 7);
    }
    let (idle, route) = (profiler.alloc_string("idle"), profiler.alloc_string("/route"));
    let visit = || profiler.record_instant_event(kind, builder.from_label_and_arg(first, route), 8);
    (0..2).for_each(|_| visit());
    (0..20).for_each(|_| profiler.record_instant_event(kind, EventId::from_label(first), 8));
    profiler.name_thread(7, "worker");
    let _day = profiler.scope_with_arg("day", "Monday");
    let _session = profiler.span_with_arg("session", "guest");
    ring.serve(0..MANY_STRINGS);
    for id in [first, mapped, idle] {
        profiler.record_instant_event(kind, EventId::from_label(id), 7);
    }
    visit();
    assert_eq!(fs::metadata(ring.path("run")).unwrap().len(), SIZE);
    assert_eq!(names_in(ring.directory.path()).len(), 1);

    let data = ring.snapshot();
    let kept = requests(&data, Filter::new());
    assert!(kept.len() > 1000 && kept.last() == Some(&(MANY_STRINGS - 1)), "{}", kept.len());
    let of_worker = Vec::from_iter(data.events(&Filter::new().thread(7)).map(|it| it.label()));
    assert_eq!(of_worker[of_worker.len() - 3..], ["first", "mapped", "idle"]);
    assert_eq!(data.events(&Filter::new().thread(8)).last().unwrap().args(), ["/route"]);
    assert_eq!(data.thread_name(7).unwrap(), "worker");
    let [day] = &data.open_intervals()[..] else { panic!() };
    assert_eq!((&*day.label, &day.args[..]), ("day", &["Monday".to_owned()][..]));
    assert!(names(&data).contains(&r#"span session ["guest"] true"#.to_owned()));
    assert_eq!(finding_kinds(&data), [FindingKind::OpenIntervals, FindingKind::Overwritten]);
    assert_same_events_as_upstream(data.as_bytes());
}

#[test]
fn an_id_that_has_outlived_its_string_is_counted_and_names_no_other() {
    let ring = Ring::new();
    let profiler = &ring.profiler;
    let labels = (0..MANY_STRINGS).map(|it| profiler.alloc_string(&*format!("label {it}")));
    let labels = Vec::from_iter(labels);
    let builder = EventIdBuilder::new(profiler);
    for (&label, number) in labels.iter().zip(0..).step_by(100) {
        let id = builder.from_label_and_arg(label, labels[0]);
        profiler.record_integer_event(labels[0], id, 2, number);
    }
    for (&label, number) in labels.iter().zip(0..) {
        profiler.record_integer_event(labels[0], EventId::from_label(label), 1, number);
    }
    let data = OpenOptions::new().open(profiler.snapshot(ring.path("snapshot")).unwrap()).unwrap();
    for event in data.events(&Filter::new()) {
        let EventValue::Integer(number) = event.value() else { panic!() };
        assert_eq!(event.label(), format!("label {number}"));
    }
    let lost = data.findings().iter().find(|it| it.kind == FindingKind::LostEvents).unwrap();
    assert_eq!(lost.events as usize + data.num_events(), MANY_STRINGS + MANY_STRINGS / 100);
}

#[test]
fn many_long_names_of_virtual_ids_take_neither_all_the_room_nor_a_threads_history() {
    let ring = Ring::new();
    let (profiler, name) = (&ring.profiler, |number: u32| format!("{number:0>300}"));
    let kind = profiler.alloc_string("Query");
    for number in 0..3000 {
        let id = StringId::new_virtual(number);
        profiler.map_virtual_to_concrete_string(id, profiler.alloc_string(&*name(number)));
        profiler.record_integer_event(kind, EventId::from_virtual(id), 9, number.into());
    }
    ring.serve(0..100);
    let data = ring.snapshot();
    assert_eq!(requests(&data, Filter::new()).len(), 100);
    let labels = Vec::from_iter(data.events(&Filter::new().thread(9)).map(|it| it.label()));
    assert_eq!((labels.len(), &*labels[0], &*labels[2999]), (3000, &*name(0), &*name(2999)));
    assert!((0..).zip(labels).all(|(number, it)| it == name(number) || it == "<overwritten>"));
}

#[cfg(unix)]
#[test]
fn a_snapshot_is_as_private_as_its_ring_and_a_failed_one_keeps_the_last() {
    use std::os::unix::fs::PermissionsExt;
    let ring = Ring::new();
    let mode = |name| fs::metadata(ring.path(name)).unwrap().permissions().mode() & 0o777;
    fs::set_permissions(ring.path("run"), fs::Permissions::from_mode(0o640)).unwrap();
    ring.serve(0..10);
    ring.snapshot();
    assert_eq!(mode("snapshot"), 0o640);

    fs::create_dir(ring.directory.path().join(".snapshot.mm_profdata.tmp")).unwrap();
    assert!(ring.profiler.snapshot(ring.path("snapshot")).is_err());
    assert_eq!(ProfilingData::new(&ring.path("snapshot")).unwrap().num_events(), 10);

    fs::remove_file(ring.path("run")).unwrap();
    ring.profiler.finish().unwrap();
    assert_eq!(mode("run"), 0o600);
}

#[test]
fn a_panic_leaves_the_ring_for_after_the_restart() {
    let Ring { profiler, directory } = Ring::new();
    let crash = move || {
        let _request = profiler.scope("fatal");
        std::panic::resume_unwind(Box::new(()))
    };
    thread::spawn(crash).join().unwrap_err();
    let path = directory.path().join("run.mm_profdata");
    drop(Profiler::builder().keep_last(SIZE).create(&path).unwrap());
    assert_eq!(labels(&ProfilingData::new(&path).unwrap()), ["fatal"]);
}

#[test]
fn a_quiet_thread_keeps_its_last_events_and_each_says_from_when_it_is_complete() {
    let ring = Ring::new();
    let quiet = thread::scope(|scope| {
        let work = || {
            drop(ring.profiler.scope_with_arg("last words", "goodbye"));
            measureme::current_thread_id()
        };
        scope.spawn(work).join().unwrap()
    });
    // Thread ids that are equal modulo 64 share their room.
    let (kind, busy) = (ring.profiler.alloc_string("busy"), quiet + 1);
    let builder = EventIdBuilder::new(&ring.profiler);
    for number in 0..MANY_EVENTS {
        let id = builder.from_label_and_arg(kind, ring.profiler.alloc_string(&*number.to_string()));
        ring.profiler.record_instant_event(kind, id, busy);
    }
    let data = ring.snapshot();
    assert_eq!(data.events(&Filter::new().thread(quiet)).next().unwrap().args(), ["goodbye"]);
    let coverage = data.ring_coverage().unwrap();
    assert_eq!((coverage.threads[&quiet], coverage.threads[&busy]), (0, coverage.from));
    let EventValue::Instant(first) = data.event(1).unwrap().value() else { panic!() };
    assert!((1..=first).contains(&coverage.from));
}

#[test]
fn a_parent_is_not_charged_with_the_children_that_were_overwritten() {
    const CHILD: Duration = Duration::from_millis(300);
    let ring = Ring::new();
    let (_open, ended) = (ring.profiler.scope("open parent"), ring.profiler.scope("ended parent"));
    let child = ring.profiler.scope("lost child");
    thread::sleep(CHILD);
    drop(child);
    (0..MANY_EVENTS).for_each(|_| drop(ring.profiler.scope("child")));
    drop(ended);
    let data = ring.snapshot();
    let rows = data.rows_by_label(&Filter::new());
    let row = |label: &str| rows.iter().find(|it| &*it.key == label);
    assert!(row("lost child").is_none());
    let gap = row("<overwritten>").unwrap().self_time;
    assert!(gap >= CHILD.as_nanos() as u64);
    for parent in ["open parent", "ended parent"].map(|label| row(label).unwrap()) {
        assert!(parent.total_time - parent.self_time >= CHILD.as_nanos() as u64);
    }
    assert_same_analyses_as_upstream(data.as_bytes());
}

#[test]
fn a_snapshot_from_inside_is_whole_while_other_threads_record() {
    let (ring, is_over) = (Ring::new(), AtomicBool::new(false));
    let snapshots = thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                (0..).take_while(|_| !is_over.load(Relaxed)).for_each(|it| ring.serve(it..it + 1));
            });
        }
        ring.serve(0..MANY_STRINGS);
        let paths = (0..5).map(|it| ring.profiler.snapshot(ring.path(&it.to_string())));
        let paths = Vec::from_iter(paths);
        is_over.store(true, Relaxed);
        paths
    });
    for path in snapshots {
        let data = OpenOptions::new().open(path.unwrap()).unwrap();
        let threads = data.ring_coverage().unwrap().threads.keys();
        assert!(
            threads.map(|&it| requests(&data, Filter::new().thread(it)).len()).sum::<usize>() > 0
        );
        assert_same_events_as_upstream(data.as_bytes());
    }
}

#[test]
fn no_sink_and_no_snapshot_replaces_the_ring_of_a_dead_process() {
    let mut host = Host::new("numbered:256", Strategy::Ring);
    drop(host.start());
    let (path, left) = (host.directory.path().join("run.mm_profdata"), host.file());
    for (strategy, number) in
        [(Strategy::Ring, 2), (Strategy::Background, 3), (Strategy::Mapped, 4)]
    {
        let restarted = builder(strategy).create(&path).unwrap();
        assert!(restarted.path().unwrap().ends_with(format!("run_{number}.mm_profdata")));
    }
    let ring = Ring::new();
    assert_ne!(ring.profiler.snapshot(&path).unwrap(), path);
    assert_ne!(ring.profiler.snapshot(ring.path("run")).unwrap(), ring.path("run"));
    assert!(host.file() == left);
}

#[test]
fn a_ring_that_cannot_work_is_an_error_at_its_creation() {
    for (size, message) in [
        ("16", "a ring of 16 bytes is too small; give it from 1 MiB"),
        ("1000GiB", "too large"),
        ("16Mb/s", r#""16Mb/s" is not a size"#),
        ("16 parsecs", "one of the units B, KiB, MiB"),
        ("-1MiB", "is not a size"),
    ] {
        let mut host = Host::new("finish", Strategy::Background);
        let output = host.command.env("MEASUREME_KEEP_LAST", size).output().unwrap();
        assert!(text(&output.stderr).contains(message), "{output:?}");
        assert_eq!(host.directory.path().read_dir().unwrap().count(), 0);
    }
    let mut host = Host::new("finish", Strategy::Background);
    host.command.env("MEASUREME_KEEP_LAST", "1.5 MiB");
    assert_eq!(text(&host.run().stdout).trim(), "ring");

    let ring = || Profiler::builder().keep_last(SIZE);
    assert!(ring().write_to(std::io::sink()).unwrap_err().to_string().contains("with a path"));
    let counting = ring().counter(CounterKind::PageFaults).create(host.directory.path().join("x"));
    let lack = Profiler::builder().counter(CounterKind::PageFaults).write_to(std::io::sink()).err();
    let reason = lack.map_or("takes no other counter".into(), |error| error.to_string());
    assert!(counting.unwrap_err().to_string().contains(&reason));
    let other = Profiler::builder().write_to(std::io::sink()).unwrap();
    assert!(other.snapshot("unused").unwrap_err().to_string().contains("only a ring"));
}

#[test]
fn a_pause_keeps_events_from_starting_and_lets_the_others_end() {
    const PAUSE: Duration = Duration::from_millis(30);
    for strategy in ALL_STRATEGIES {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("run.mm_profdata");
        let profiler = builder(strategy).create(&path).unwrap();
        let (across, task) = (profiler.scope("across"), profiler.span("task"));
        let into = profiler.scope("into");
        profiler.pause();
        use_every_call(&profiler);
        thread::sleep(PAUSE);
        drop((into, task));
        let out_of = (profiler.scope("out of"), profiler.span("out of"));
        profiler.resume();
        drop(profiler.scope("after"));
        drop((out_of, across));
        profiler.finish().unwrap();

        let data = ProfilingData::new(&path).unwrap();
        let expected = ["across", "after", "into"].map(|it| format!("GenericActivity {it} []"));
        assert_eq!(names(&data), [&expected[..], &["span task [] false".to_owned()]].concat());
        let slowest = data.slowest(&Filter::new(), 3);
        assert!(slowest.iter().all(|it| it.duration() >= PAUSE.as_nanos() as u64));
        assert_eq!(finding_kinds(&data), [FindingKind::Paused]);
    }
}

#[test]
fn a_ring_of_version_1_opens_whole() {
    let data = open(&ring_ops::sample());
    let mut expected = names(&open(&record(Profiler::builder(), use_every_call)));
    expected
        .extend([r#"GenericActivity stuck ["here"]"#, "span waiting [] true"].map(String::from));
    expected.sort();
    assert_eq!(names(&data), expected);
    assert_eq!(finding_kinds(&data), [FindingKind::OpenIntervals, FindingKind::Paused]);
    assert_eq!(data.thread_name(9).unwrap(), "worker");
    assert_eq!(data.file_info().ring_bytes, Some(SIZE));
}

#[test]
fn a_ring_that_cannot_be_read_says_why() {
    let error = |edit: fn(&mut Vec<u8>)| {
        let mut bytes = ring_ops::sample();
        edit(&mut bytes);
        OpenOptions::new().open_buffer(bytes, None).unwrap_err().to_string()
    };
    assert!(error(|it| it[4] = 2).contains("a ring of version 2; update the reader"));
    assert!(error(|it| it[10] ^= 1).contains("header is damaged"));
    assert!(error(|it| it.truncate(5000)).contains("has been cut to 5000"));
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn any_damage_to_a_ring_is_survived(edits in prop::collection::vec(any::<u8>(), 8..200)) {
        ring_ops::open_edited(&edits);
    }
}
