use analyzeme::{FindingKind, ProfilingData};
use measureme::{MemoryBuffer, Profiler, ProfilerBuilder, Strategy};
use proptest::test_runner::{Config, RngSeed};
use std::collections::BTreeMap;

/// Those that take any writer.
pub const STRATEGIES: [Strategy; 2] = [Strategy::Blocking, Strategy::Background];
pub const FILE_STRATEGIES: [Strategy; 3] =
    [Strategy::Blocking, Strategy::Background, Strategy::Mapped];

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

pub fn open(bytes: &[u8]) -> ProfilingData {
    ProfilingData::from_paged_buffer(bytes.to_vec(), None).unwrap()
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
    let (ours, theirs) = (open(bytes), open_upstream(bytes));
    assert_eq!(analyzeme::collapse_stacks(&ours), upstream_analyzeme::collapse_stacks(&theirs));
    assert_eq!(comparable(ours.perform_analysis()), comparable(theirs.perform_analysis()));
}
