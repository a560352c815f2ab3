use analyzeme::{FindingKind, OpenOptions, ProfilingData};
use measureme::{MemoryBuffer, Profiler, ProfilerBuilder, RawEvent, Strategy};
use proptest::test_runner::{Config, RngSeed};
use std::collections::BTreeMap;

/// Those that take any writer.
pub const STRATEGIES: [Strategy; 2] = [Strategy::Blocking, Strategy::Background];
pub const FILE_STRATEGIES: [Strategy; 3] =
    [Strategy::Blocking, Strategy::Background, Strategy::Mapped];
pub const ALL_STRATEGIES: [Strategy; 4] =
    [Strategy::Blocking, Strategy::Background, Strategy::Mapped, Strategy::Ring];

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(12), failure_persistence: None, ..Config::default() }
}

pub fn builder(strategy: Strategy) -> ProfilerBuilder {
    Profiler::builder().strategy(strategy)
}

pub fn record(builder: ProfilerBuilder, work: impl FnOnce(&Profiler)) -> Vec<u8> {
    let memory = MemoryBuffer::new();
    work(&builder.write_to(memory.clone()).unwrap());
    memory.to_vec()
}

/// Salvages a damaged file.
pub fn open(bytes: &[u8]) -> ProfilingData {
    OpenOptions::new().open_buffer(bytes.to_vec(), None).unwrap()
}

pub fn labels(data: &ProfilingData) -> Vec<String> {
    data.iter_full().map(|event| event.label.into_owned()).collect()
}

pub fn finding_kinds(data: &ProfilingData) -> Vec<FindingKind> {
    data.findings().iter().map(|finding| finding.kind).collect()
}

#[track_caller]
pub fn assert_self_times(data: &ProfilingData, expected: &[(&str, u128)]) {
    let results = data.analysis();
    let actual: BTreeMap<_, _> = results
        .query_data
        .iter()
        .map(|row| (row.label.as_str(), row.self_time.as_nanos()))
        .collect();
    assert_eq!(actual, expected.iter().copied().collect());
}

#[track_caller]
pub fn assert_plain(data: &ProfilingData) {
    assert_self_times(data, &[("parse", 300), ("check", 400), ("compile", 300)]);
    assert_eq!(data.analysis().total_time.as_nanos(), 1000);
}

pub fn open_upstream(bytes: &[u8]) -> upstream_analyzeme::ProfilingData {
    upstream_analyzeme::ProfilingData::from_paged_buffer(bytes.to_vec(), None).unwrap()
}

/// The types have the same names and fields, so their debug text compares them whole.
#[track_caller]
pub fn assert_same_events_as_upstream(bytes: &[u8]) {
    let (ours, theirs) = (open(bytes), open_upstream(bytes));
    assert_eq!(format!("{:?}", ours.metadata()), format!("{:?}", theirs.metadata()));
    assert_eq!(ours.num_events(), theirs.num_events());
    for (our_event, their_event) in ours.iter_full().zip(theirs.iter_full()) {
        assert_eq!(format!("{our_event:?}"), format!("{their_event:?}"));
    }
}

#[track_caller]
pub fn assert_same_analyses_as_upstream(bytes: &[u8]) {
    /// Upstream's order of equal self times varies.
    fn comparable(results: impl serde::Serialize) -> serde_json::Value {
        let mut json = serde_json::to_value(results).unwrap();
        json["query_data"].as_array_mut().unwrap().sort_by_key(|row| row["label"].to_string());
        json
    }
    let bytes = if cfg!(windows) { &in_hundreds_of_nanoseconds(bytes) } else { bytes };
    let (ours, theirs) = (open(bytes), open_upstream(bytes));
    assert_eq!(analyzeme::collapse_stacks(&ours), upstream_analyzeme::collapse_stacks(&theirs));
    assert_eq!(comparable(ours.perform_analysis()), comparable(theirs.perform_analysis()));
}

/// Upstream computes with `SystemTime`, which on Windows is no finer than this. We are exact.
fn in_hundreds_of_nanoseconds(file: &[u8]) -> Vec<u8> {
    let (header, pages) = file.split_at(8);
    if header[4] != 9 {
        return file.to_vec();
    }
    let mut rounded = header.to_vec();
    for (tag, mut stream) in measureme::split_streams(pages) {
        for record in stream[8..].chunks_exact_mut(32).filter(|_| tag == measureme::PageTag::Events)
        {
            let event = RawEvent::deserialize(record);
            let RawEvent { event_kind, event_id, thread_id, .. } = event;
            let [start, end] =
                [event.start_value(), event.end_value()].map(|time| time / 100 * 100);
            if event.is_instant() {
                RawEvent::new_instant(event_kind, event_id, thread_id, start).serialize(record);
            } else if !event.is_integer() {
                RawEvent::new_interval(event_kind, event_id, thread_id, start, end)
                    .serialize(record);
            }
        }
        rounded.push(tag as u8);
        rounded.extend((stream.len() as u32).to_le_bytes());
        rounded.extend(stream);
    }
    rounded
}

/// For work that mostly sleeps.
pub fn at_once<T: Send>(cases: impl IntoIterator<Item = T>, test: impl Fn(T) + Sync) {
    std::thread::scope(|scope| {
        for case in cases {
            scope.spawn(|| test(case));
        }
    });
}

pub fn names_in(directory: &std::path::Path) -> Vec<String> {
    let names = directory.read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    // Wine shows a deleted file for as long as it is mapped.
    names.retain(|name| !(cfg!(windows) && name.starts_with("deleted-")));
    names.sort();
    names
}

/// Says so past the test harness's capture. Where `MMPROF_TEST_NO_SKIP` is set, it fails instead.
pub fn skip(reason: &str) {
    assert!(std::env::var_os("MMPROF_TEST_NO_SKIP").is_none(), "{reason}");
    std::io::Write::write_all(&mut std::io::stderr(), format!("skipped: {reason}\n").as_bytes())
        .unwrap();
}
