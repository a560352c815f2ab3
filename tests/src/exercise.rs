//! Runs the reader on bytes that may be anything, and checks what must hold for every profile.

use analyzeme::{Filter, FindingKind, OpenOptions, ProfilingData};
use std::collections::BTreeMap;

pub fn open(bytes: &[u8]) -> Option<ProfilingData> {
    OpenOptions::new().max_size(8 << 20).open_buffer(bytes.to_vec(), None).ok()
}

pub fn read_events(data: &ProfilingData) {
    assert_eq!(data.iter().len(), data.num_events());
    assert!(data.iter().rev().map(|event| data.to_full_event(&event)).eq(data.iter_full().rev()));
    let counts = data.event_counts();
    assert_eq!(counts.intervals + counts.instants + counts.integers, data.num_events() as u64);
    assert!(data.findings().iter().all(|finding| finding.offset <= data.file_info().bytes));
}

/// Every analysis shares out the same busy time, and a repair keeps each label's share.
pub fn analyse(data: &ProfilingData) {
    let everything = Filter::new();
    let self_times = |data: &ProfilingData| -> BTreeMap<String, u128> {
        data.analysis()
            .query_data
            .into_iter()
            .map(|row| (row.label, row.self_time.as_nanos()))
            .collect()
    };
    let timeline = data.timeline();
    let busy = timeline.busy_time();
    assert_eq!(self_times(data).values().sum::<u128>(), busy.into());
    let mut calls = BTreeMap::new();
    for call in data.call_tree().iter() {
        calls.insert(call.event().index(), (call.depth(), call.self_time()));
    }
    assert_eq!(calls.values().map(|(_, own_time)| own_time).sum::<u64>(), busy);
    data.for_each_interval(|it| {
        assert_eq!(calls.remove(&it.event.index()), Some((it.depth, it.self_time)));
    });
    assert!(calls.is_empty());
    let groups = data.rows_by(&everything, |event| event.thread_id());
    assert_eq!(groups.iter().map(|group| group.self_time).sum::<u64>(), busy);
    assert_eq!(groups.iter().map(|group| group.total_time).sum::<u64>(), busy);
    assert_eq!(analyzeme::collapse_stacks(data).values().sum::<u64>(), busy + timeline.idle_time());
    let busy_in = |filter: Filter| data.summary(&filter).timeline.busy_time();
    assert_eq!(busy_in(Filter::new().time(..450)) + busy_in(Filter::new().time(450..)), busy);

    data.for_each_span(&everything, |span| assert!(span.start <= span.end));
    for row in data.rows_by_label(&Filter::new().keeping_durations()) {
        assert_eq!(row.durations.is_some(), row.count > 0);
    }

    let mut bytes = Vec::new();
    let report = data.repair(&mut bytes).unwrap();
    let repaired = ProfilingData::from_paged_buffer(bytes, None).unwrap();
    assert_eq!(repaired.num_events() as u64, report.kept_events);
    assert_eq!(self_times(&repaired), self_times(data));
    let is_beyond_repair =
        |kind| matches!(kind, FindingKind::UnmeasuredEvents | FindingKind::LostEvents);
    assert!(repaired.findings().iter().all(|it| !it.kind.is_damage() || is_beyond_repair(it.kind)));
}

/// Returns the packed form.
pub fn pack_round_trip(bytes: &[u8]) -> Vec<u8> {
    let (mut packed, mut restored) = (Vec::new(), Vec::new());
    let sizes = analyzeme::pack(bytes, &mut packed).unwrap();
    assert_eq!(analyzeme::unpack(packed.as_slice(), &mut restored).unwrap(), sizes);
    assert!(restored == bytes && sizes.packed == packed.len() as u64);
    packed
}
