//! The analyses against a naive version that looks at every moment.

use crate::support::*;
use analyzeme::{Filter, MAX_STACK_DEPTH, ProfilingData, QueryData};
use proptest::prelude::*;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;
use tests::fixture::{Fixture, INSTANT, INTEGER};

const KINDS: [&str; 6] = [
    "Query",
    "GenericActivity",
    "QueryBlocked",
    "IncrementalLoadResult",
    "IncrementalResultHashing",
    "LLVM Pass",
];
const LABELS: [&str; 3] = ["a", "b", "c"];
const HORIZON: u64 = 40;

#[derive(Clone, Copy, Debug)]
struct Span {
    kind: &'static str,
    label: &'static str,
    thread: u32,
    start: u64,
    end: u64,
}

prop_compose! {
    fn span()(kind in 0..6_usize, label in 0..3_usize, thread in 1..3_u32, start in 0..HORIZON, end in 0..HORIZON) -> Span {
        Span { kind: KINDS[kind], label: LABELS[label], thread, start, end }
    }
}

/// Keeps the spans that nest, in the order in which a recorder would write them.
fn well_formed(spans: Vec<Span>) -> Vec<Span> {
    let mut kept: Vec<Span> = Vec::new();
    for span in spans.into_iter().filter(|span| span.start <= span.end) {
        let crosses = |a: &Span, b: &Span| a.start < b.start && b.start < a.end && a.end < b.end;
        if !kept.iter().any(|other| {
            other.thread == span.thread && (crosses(other, &span) || crosses(&span, other))
        }) {
            kept.push(span);
        }
    }
    kept.sort_by_key(|span| (span.end, Reverse(span.start)));
    kept
}

fn file_of(spans: &[Span], version: u32, page_size: usize) -> Vec<u8> {
    let mut fixture = Fixture::new(version);
    spans
        .iter()
        .for_each(|span| fixture.named(span.kind, span.label, span.thread, span.start, span.end));
    fixture.paged(&[1, 2, 0], page_size)
}

fn naive_rows(spans: &[Span]) -> BTreeMap<String, QueryData> {
    let mut rows = BTreeMap::new();
    for (index, span) in spans.iter().enumerate() {
        let owner = |moment: u64| {
            let open = spans.iter().enumerate().filter(|(_, other)| {
                other.thread == span.thread && (other.start..other.end).contains(&moment)
            });
            open.min_by_key(|(index, other)| (Reverse(other.start), other.end, *index))
                .map(|(index, _)| index)
        };
        let own = Duration::from_nanos(
            (0..HORIZON).filter(|&moment| owner(moment) == Some(index)).count() as u64,
        );
        let duration = Duration::from_nanos(span.end.saturating_sub(span.start));
        let row = rows
            .entry(span.label.to_owned())
            .or_insert_with(|| QueryData::new(span.label.to_owned()));
        row.self_time += own;
        row.time += if span.kind == "IncrementalResultHashing" { Duration::ZERO } else { duration };
        row.number_of_cache_misses += usize::from(matches!(span.kind, "Query" | "GenericActivity"));
        match span.kind {
            "QueryBlocked" => row.blocked_time += duration,
            "IncrementalLoadResult" => row.incremental_load_time += own,
            "IncrementalResultHashing" => row.incremental_hashing_time += own,
            _ => row.invocation_count += 1,
        }
    }
    rows
}

fn assert_matches_naive(data: &ProfilingData, spans: &[Span]) {
    let results = data.analysis();
    let extent = |thread| {
        let own = || spans.iter().filter(|span| span.thread == thread);
        own().map(|span| span.end.max(span.start)).max().unwrap_or(0)
            - own().map(|span| span.start).min().unwrap_or(0)
    };
    assert_eq!(results.total_time, Duration::from_nanos(extent(1) + extent(2)));
    assert_eq!(
        BTreeMap::from_iter(results.query_data.into_iter().map(|row| (row.label.clone(), row))),
        naive_rows(spans)
    );
    tests::exercise::analyse(data);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_intervals_follow_the_own_time_rule(spans in prop::collection::vec(span(), 0..14), version in 7..10_u32, page_size in 1..200_usize) {
        let data = open(&file_of(&spans, version, page_size));
        assert_matches_naive(&data, &spans);
        let mut repaired = Vec::new();
        data.repair(&mut repaired).unwrap();
        assert_same_events_as_upstream(&repaired);
        assert_eq!(open(&repaired).findings(), []);
        let self_times = |data: &ProfilingData| BTreeMap::from_iter(data.rows_by_label(&Filter::new()).into_iter().map(|row| (row.key, row.self_time)));
        prop_assert_eq!(self_times(&open(&repaired)), self_times(&data));
        prop_assert_eq!(open_upstream(&repaired).perform_analysis().query_data.len(), data.analysis().query_data.len());
    }

    /// As a recorder stores them.
    #[test]
    fn so_do_overlapping_intervals_in_order_of_their_ends(mut spans in prop::collection::vec(span(), 0..30)) {
        spans.sort_by_key(|span| span.end.max(span.start));
        assert_matches_naive(&open(&file_of(&spans, 9, 4096)), &spans);
    }

    #[test]
    fn nested_intervals_need_no_untangling(spans in prop::collection::vec(span(), 0..40).prop_map(well_formed)) {
        let data = open(&file_of(&spans, 9, 4096));
        prop_assert_eq!(data.findings(), []);
        assert_matches_naive(&data, &spans);

        for group in data.rows_by(&Filter::new(), |event| event.label()) {
            let own: Vec<_> = spans.iter().filter(|span| span.label == group.key).collect();
            let covered = |thread| (0..HORIZON).filter(|moment| own.iter().any(|span| span.thread == thread && (span.start..span.end).contains(moment))).count();
            let durations = || own.iter().map(|span| span.end - span.start);
            prop_assert_eq!(group.total_time as usize, covered(1) + covered(2));
            prop_assert_eq!([group.count, group.shortest.unwrap(), group.longest.unwrap()], [own.len() as u64, durations().min().unwrap(), durations().max().unwrap()]);
        }
    }
}

#[test]
fn recursion_counts_each_level_upstream_and_once_here() {
    let mut fixture = Fixture::new(9);
    fixture.named("Query", "a", 1, 200, 800);
    fixture.named("Query", "a", 1, 0, 1000);
    let row = &open(&fixture.file()).summary(&Filter::new()).rows[0];
    assert_eq!(
        [row.data.self_time.as_nanos(), row.data.time.as_nanos(), row.total_time.into()],
        [1000, 1600, 1000]
    );
}

fn cache_hits(data: &ProfilingData, filter: &Filter) -> Vec<u64> {
    data.rows_by_label(filter).iter().map(|row| row.cache_hits).collect()
}

#[test]
fn a_hit_count_stands_for_the_instants_before_it() {
    // With the filler, each step is in a batch of its own.
    for filler in [0, 9000] {
        let mut fixture = Fixture::new(9);
        let [hit, count, mark, label] =
            ["QueryCacheHit", "QueryCacheHitCount", "Mark", "a"].map(|text| fixture.string(text));
        for (thread, instants, total) in [(1, 1, Some(100)), (2, 20, Some(1000)), (3, 3, None)] {
            (0..instants).for_each(|_| fixture.event(hit, label, thread, 5, INSTANT));
            (0..filler).for_each(|_| fixture.event(mark, mark, 1, 5, INSTANT));
            total.into_iter().for_each(|total| fixture.event(count, label, 1, total, INTEGER));
            (0..filler).for_each(|_| fixture.event(mark, mark, 1, 5, INSTANT));
        }
        let (data, mut repaired) = (open(&fixture.file()), Vec::new());
        assert_eq!(cache_hits(&data, &Filter::new()), [1103]);
        assert_eq!(cache_hits(&data, &Filter::new().time(0..)), [1103]);
        assert_same_analyses_as_upstream(&fixture.file());
        data.repair(&mut repaired).unwrap();
        assert_eq!(cache_hits(&open(&repaired), &Filter::new()), [1103]);
    }
}

#[test]
fn a_time_range_places_integers_and_keeps_durations_whole() {
    let mut fixture = Fixture::new(9);
    for (start, hits) in [(0, 7), (1000, 30)] {
        fixture.named("Query", "a", 1, start, start + 200);
        fixture.named("QueryCacheHitCount", "a", 1, hits, INTEGER);
    }
    let data = open(&fixture.file());
    assert_eq!(cache_hits(&data, &Filter::new().time(..500)), [7]);
    assert_eq!(cache_hits(&data, &Filter::new().time(500..)), [30]);
    assert_eq!(data.events(&Filter::new().time(500..)).rev().count(), 2);

    let filter = Filter::new().time(191..1009).keeping_durations();
    let row = &data.rows_by_label(&filter)[0];
    assert_eq!((row.self_time, row.shortest, row.longest), (18, Some(200), Some(200)));
    assert_eq!(serde_json::to_value(row).unwrap()["p50"], 200);
}

#[test]
fn two_hundred_thousand_levels_are_summarised_exactly() {
    const DEPTH: u64 = 200_000;
    let mut fixture = Fixture::new(9);
    let (kind, label) = (fixture.string("Query"), fixture.string("a"));
    (0..DEPTH).rev().for_each(|level| fixture.event(kind, label, 1, level, 2 * DEPTH - level));
    let data = open(&fixture.file());

    let row = &data.summary(&Filter::new()).rows[0];
    assert_eq!([row.data.self_time.as_nanos() as u64, row.total_time], [2 * DEPTH; 2]);
    assert_eq!(row.data.time.as_nanos() as u64, DEPTH * (DEPTH + 1));
    assert_eq!(data.call_tree().iter().last().unwrap().depth() as u64, DEPTH - 1);
    let stacks = analyzeme::collapse_stacks(&data);
    assert_eq!((stacks.len(), stacks.values().sum::<u64>()), (MAX_STACK_DEPTH + 1, 2 * DEPTH));
}

#[test]
fn filters_narrow_events_and_summaries() {
    let mut fixture = Fixture::new(9).plain();
    fixture.named("Query", "parse", 2, 0, 50);
    let data = open(&fixture.file());
    let indices =
        |filter: Filter| data.events(&filter).map(|event| event.index()).collect::<Vec<_>>();
    assert_eq!(indices(Filter::new().thread(2)), [3]);
    assert_eq!(indices(Filter::new().kind("Query").thread(1)), [0, 1]);
    assert_eq!(indices(Filter::new().label("check").label("compile")), [1, 2]);
    assert_eq!(indices(Filter::new().time(400..500)), [2]);

    let self_times = |filter: Filter| {
        data.summary(&filter)
            .rows
            .iter()
            .map(|row| row.data.self_time.as_nanos())
            .collect::<Vec<_>>()
    };
    assert_eq!(self_times(Filter::new().label("compile")), [300]);
    assert_eq!(self_times(Filter::new().time(350..700)), [200, 100, 50]);
    assert_eq!(
        data.rows_by(&Filter::new().kind("Query"), |event| event.thread_id())[0].self_time,
        700
    );
}

#[test]
fn the_tree_runs_in_order_of_time() {
    let data = open(&Fixture::new(9).plain().file());
    let tree = data.call_tree();
    let calls: Vec<_> = tree
        .iter()
        .map(|call| {
            format!(
                "{} {} {} {}",
                call.event().label(),
                call.depth(),
                call.duration(),
                call.self_time()
            )
        })
        .collect();
    assert_eq!(calls, ["compile 0 1000 300", "parse 1 300 300", "check 1 400 400"]);
    assert_eq!(
        tree.roots()
            .next()
            .unwrap()
            .children()
            .map(|call| call.event().index())
            .collect::<Vec<_>>(),
        [0, 1]
    );
    assert!(data.event(3).is_none());

    std::thread::scope(|scope| drop(scope.spawn(|| assert_plain(&data))));
}
