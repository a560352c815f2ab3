//! Cut, torn, zeroed and hostile files.

use crate::support::*;
use analyzeme::{Finding, FindingKind, OpenOptions, ProfilingData, ReadError};
use measureme::{EventId, Profiler, StringId};
use proptest::prelude::*;
use tests::exercise;
use tests::fixture::{EVENTS, Fixture, STRING_DATA, STRING_INDEX, page_ends};

fn only_finding(data: &ProfilingData) -> (FindingKind, u64, u64) {
    let &[Finding { kind, offset, events, .. }] = data.findings() else {
        panic!("{:?}", data.findings())
    };
    (kind, offset, events)
}

/// A small recording with every sort of event and many pages.
fn sample() -> Vec<u8> {
    record(Profiler::builder().page_size(256), |profiler| {
        let _all = profiler.scope("all");
        let kind = profiler.alloc_string("Query");
        for number in 0..12_u32 {
            let id = StringId::new_virtual(number);
            profiler.map_virtual_to_concrete_string(
                id,
                profiler.alloc_string(format!("q{number}\x1Ekey").as_str()),
            );
            let _query = profiler.start_recording_interval_event(
                kind,
                EventId::from_virtual(id),
                900 + number % 2,
            );
            profiler.record_instant_event(kind, EventId::from_virtual(id), 900);
            profiler.record_integer_event(kind, EventId::from_label(kind), 901, 5);
        }
    })
}

fn exercise(bytes: &[u8]) -> Option<ProfilingData> {
    exercise::open(bytes).inspect(exercise::read_events).inspect(exercise::analyse)
}

#[test]
fn a_cut_at_any_byte_yields_a_true_prefix_and_a_finding() {
    let file = sample();
    let whole = open(&file);
    let headers_end = page_ends(&file)
        .into_iter()
        .find(|&end| open(&file[..end]).file_info().event_bytes > 0)
        .unwrap();
    for cut in 0..file.len() {
        let Some(data) = exercise(&file[..cut]) else {
            assert!(cut <= 13, "a cut at {cut} is refused");
            continue;
        };
        assert!(!data.findings().is_empty(), "a cut at {cut} goes unnoticed");
        assert!(
            cut < headers_end || data.iter_full().eq(whole.iter_full().take(data.num_events()))
        );
    }
}

#[test]
fn zeros_from_any_byte_on_yield_a_true_prefix() {
    let mut fixture = Fixture::new(9).plain();
    fixture.named("Marker", "mark", 1, 1000, tests::fixture::INSTANT);
    fixture.named("Query", "last", 1, 70_000, 80_000);
    let file = fixture.paged(&[STRING_DATA, STRING_INDEX, EVENTS], 100);
    let whole = open(&file);
    for start in 14..file.len() {
        let mut zeroed = file[..start].to_vec();
        zeroed.resize(file.len() + 64, 0);
        let data = exercise(&zeroed).unwrap();
        assert!(
            finding_kinds(&data).contains(&FindingKind::ZeroedTail),
            "{start}: {:?}",
            data.findings()
        );
        assert!(data.iter_full().eq(whole.iter_full().take(data.num_events())), "{start}");
    }
    let padded = open(&[file.clone(), vec![0; 4096]].concat());
    assert_eq!((padded.num_events(), only_finding(&padded).0), (5, FindingKind::ZeroedTail));
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn flipped_bytes_never_panic(version in 7..10_u32, flips in prop::collection::vec((any::<prop::sample::Index>(), 1..=255_u8), 1..4)) {
        let mut fixture = Fixture::new(version).plain();
        let inner = fixture.string("inner");
        let outer = fixture.string([fixture.reference(inner), b"\x1E".to_vec(), fixture.reference(3)].concat());
        fixture.map(3, inner);
        fixture.map(4, outer);
        fixture.event(inner, 4, 2, 5, 10);
        let mut file = fixture.paged(&[STRING_DATA, STRING_INDEX, EVENTS], 90);
        for (place, bits) in flips {
            *place.get_mut(&mut file) ^= bits;
        }
        exercise(&file);
    }
}

#[test]
fn a_cut_in_a_page_gives_its_offset() {
    let file = Fixture::new(9).plain().file();
    let cut = &file[..file.len() - 10];
    let data = open(cut);
    assert_self_times(&data, &[("parse", 300), ("check", 400)]);
    assert_eq!(only_finding(&data), (FindingKind::CutPage, cut.len() as u64, 1));
    let report = data.repair(std::io::sink()).unwrap();
    assert_eq!([report.kept_events, report.lost_events], [2, 1]);
    assert!(matches!(
        OpenOptions::new().strict(true).open_buffer(cut.to_vec(), None),
        Err(ReadError::Strict { .. })
    ));
}

#[test]
fn an_invalid_page_ends_the_file() {
    let file = Fixture::new(9).plain().file();
    for tail in [
        &b"\x07\x01\0\0\0x"[..],
        b"\x01\0\0\0\0x",
        b"\0\xff\xff\xff\x7fxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
    ] {
        let data = open(&[&file, tail].concat());
        assert_plain(&data);
        assert_eq!(only_finding(&data), (FindingKind::InvalidPage, file.len() as u64, 0));
    }
}

#[test]
fn a_missing_stream_costs_only_what_it_held() {
    let plain = Fixture::new(9).plain();
    let events_only = open(&plain.paged(&[EVENTS], 4096));
    assert_self_times(&events_only, &[("<unknown>", 1000)]);
    assert_eq!(events_only.analysis().query_data[0].invocation_count, 3);
    assert_eq!(only_finding(&events_only).0, FindingKind::MissingStrings);

    let no_index = open(&plain.paged(&[STRING_DATA, EVENTS], 4096));
    assert_plain(&no_index);
    assert_eq!(only_finding(&no_index).0, FindingKind::MissingIndex);
    assert_eq!(
        only_finding(&open(&plain.paged(&[STRING_DATA, STRING_INDEX], 4096))).0,
        FindingKind::MissingEvents
    );
}

#[test]
fn bad_metadata_and_stream_headers_spare_the_events() {
    let data = open(&Fixture::with_metadata(9, b"{ not json").plain().file());
    assert_plain(&data);
    assert_eq!(only_finding(&data).0, FindingKind::InvalidMetadata);

    let mut fixture = Fixture::new(9).plain();
    fixture.streams[0][0] = b'X';
    fixture.streams[0].extend([0; 32].iter().chain(b"partial"));
    let data = open(&fixture.file());
    assert_plain(&data);
    assert_eq!(
        finding_kinds(&data),
        [FindingKind::CutEvent, FindingKind::InvalidStreamHeader, FindingKind::ZeroedEvents]
    );
}

#[test]
fn unnamed_queries_get_a_note() {
    let mut fixture = Fixture::new(9);
    let query = fixture.string("Query");
    fixture.event(query, 5, 1, 100, 400);
    fixture.event(query, 100_000_002, 1, 500, 900);
    fixture.named("GenericActivity", "compile", 1, 0, 1000);
    let data = open(&fixture.file());
    assert_self_times(&data, &[("<unknown>", 700), ("compile", 300)]);
    let (kind, _, events) = only_finding(&data);
    assert_eq!((kind, kind.is_damage(), events), (FindingKind::UnnamedQueries, false, 2));
}

#[test]
fn overlapping_and_backwards_intervals_get_a_warning() {
    for (a, b, own, kind) in [
        ([0, 50], [20, 100], [20, 80], FindingKind::TangledIntervals),
        ([0, 100], [20, 50], [70, 30], FindingKind::TangledIntervals),
        ([700, 300], [0, 1000], [0, 1000], FindingKind::BackwardsIntervals),
    ] {
        let mut fixture = Fixture::new(9);
        fixture.named("Query", "a", 1, a[0], a[1]);
        fixture.named("Query", "b", 1, b[0], b[1]);
        let file = fixture.file();
        assert_self_times(&open(&file), &[("a", own[0]), ("b", own[1])]);
        assert_eq!(only_finding(&open(&file)), (kind, file.len() as u64 - 64, 1));
    }
}

/// A profile of `b` 0..1000 around one event with the id that `name` makes.
fn with_name(name: impl FnOnce(&mut Fixture) -> u64) -> ProfilingData {
    let mut fixture = Fixture::new(9);
    let (kind, id) = (fixture.string("Task"), name(&mut fixture));
    fixture.event(kind, id, 1, 100, 400);
    fixture.named("Task", "b", 1, 0, 1000);
    exercise(&fixture.file()).unwrap()
}

fn doubled(fixture: &mut Fixture, seed: &str, levels: usize) -> u64 {
    (0..levels)
        .fold(fixture.string(seed), |half, _| fixture.string(fixture.reference(half).repeat(2)))
}

#[test]
fn hostile_strings_read_invalid() {
    type MakeName = fn(&mut Fixture) -> u64;
    let cases: [(MakeName, _); 5] = [
        (
            |f| f.string([b"loop".to_vec(), f.reference(f.next_id())].concat()),
            FindingKind::InvalidStrings,
        ),
        (
            |f| {
                f.map(1, f.next_id());
                f.string(f.reference(1))
            },
            FindingKind::InvalidStrings,
        ),
        (|f| f.string(b"\xC3("), FindingKind::InvalidStrings),
        (|f| doubled(f, "ab", 80), FindingKind::OversizeStrings),
        (|f| doubled(f, "", 80), FindingKind::OversizeStrings),
    ];
    for (name, kind) in cases {
        let data = with_name(name);
        assert_self_times(&data, &[("b", 700), ("<invalid>", 300)]);
        assert_eq!(only_finding(&data).0, kind);
    }
    assert_eq!(only_finding(&with_name(|f| f.next_id() + 5000)).0, FindingKind::UnwrittenStrings);
}

#[test]
fn long_and_deep_strings_are_whole() {
    assert_eq!(labels(&with_name(|f| doubled(f, "ab", 12)))[0], "ab".repeat(4096));
    let chain =
        with_name(|f| (0..100_000).fold(f.string("deep"), |inner, _| f.string(f.reference(inner))));
    assert_eq!(labels(&chain)[0], "deep");
}

#[test]
fn a_damaged_argument_spares_the_label() {
    let data = with_name(|f| {
        let bomb = doubled(f, "ab", 80);
        f.string([b"a\x1E".to_vec(), f.reference(bomb)].concat())
    });
    assert_self_times(&data, &[("b", 700), ("a", 300)]);
    assert_eq!(data.event(0).unwrap().args(), ["<invalid>"]);
    assert_eq!(only_finding(&data).0, FindingKind::OversizeStrings);
}
