//! Profiles that are large enough to be read in batches, deep, or full of one long key.

use analyzeme::export::{FoldedStacks, Frames, TraceFormat, TraceOptions, TraceWriter};
use analyzeme::{Filter, FindingKind, ProfilingData, ProfilingDataBuilder};
use mmprof_core::{Build, By, Input};
use std::collections::BTreeMap;
use tests::exercise;
use tests::fixture::{Fixture, INSTANT};

fn joined(fixture: &mut Fixture, label: u64, key: u64) -> u64 {
    fixture.string([fixture.reference(label), vec![0x1E], fixture.reference(key)].concat())
}

/// 20,000 trees of three on three threads, with rustc's virtual ids and shared keys.
fn rustc_like(version: u32) -> Fixture {
    let mut fixture = Fixture::new(version);
    let [query, hit] = ["Query", "QueryCacheHit"].map(|kind| fixture.string(kind));
    let labels = ["outer", "inner"].map(|label| fixture.string(label));
    let keys = ["app::a", "DefId(0:3 ~ app[ab82]::b)", "()"].map(|key| fixture.string(key));
    for tree in 0..20_000 {
        let [outer, inner] = [2 * tree + 1, 2 * tree + 2];
        for (id, label, key) in [(outer, labels[0], tree as usize % 2), (inner, labels[1], 2)] {
            let name = joined(&mut fixture, label, keys[key]);
            fixture.map(id, name);
        }
        let (thread, start) = ((tree / 700 % 3) as u32 * 65_536, tree * 100);
        fixture.event(query, inner, thread, start + 10, start + 20);
        fixture.event(hit, inner, thread, start + 25, INSTANT);
        fixture.event(query, inner, thread, start + 30, start + 60);
        fixture.event(query, outer, thread, start, start + 90);
    }
    fixture
}

#[test]
fn batches_leave_no_seams() {
    for (version, page_size) in [(9, 256 * 1024), (8, 1001)] {
        let data = exercise::open(&rustc_like(version).paged(&[1, 2, 0], page_size)).unwrap();
        let figures =
            |row: &analyzeme::Row| [row.self_time, row.total_time, row.count, row.cache_hits];
        let rows: Vec<_> = data.rows_by_label(&Filter::new()).iter().map(figures).collect();
        assert_eq!(rows, [[1_000_000, 1_800_000, 20_000, 0], [800_000, 800_000, 40_000, 20_000]]);
        let items = data.rows_by_item(&Filter::new());
        let items: Vec<_> = items.iter().map(|row| (row.key.as_deref(), row.self_time)).collect();
        assert_eq!(items, [(Some("app::a"), 900_000), (Some("app::b"), 900_000)]);
        assert!(data.findings().is_empty());
    }
}

#[test]
fn faults_in_different_batches_add_up() {
    let mut fixture = Fixture::new(9);
    let (sound, unwritten) = (fixture.string("a"), fixture.next_id() + 1000);
    for index in 0..50_000 {
        let id = if index % 10_000 == 7 { unwritten } else { sound };
        fixture.event(sound, id, 1, index * 10, index * 10 + 5);
    }
    let data = exercise::open(&fixture.file()).unwrap();
    let [found] = data.findings() else { panic!("{:?}", data.findings()) };
    assert_eq!((found.kind, found.events), (FindingKind::UnwrittenStrings, 5));
    assert_eq!(data.as_bytes()[found.offset as usize + 20], 70, "the first such event's start");
    assert_eq!(data.summary(&Filter::new()).findings, [*found]);
}

#[test]
fn a_key_by_reference_names_the_same_item_as_its_text() {
    let mut fixture = Fixture::new(9);
    let kind = fixture.string("Query");
    let labels = ["plain", "brings\x1Eits::own", "ends\x1E"].map(|label| fixture.string(label));
    let keys = [&b"a::b"[..], b"a::c\x1Ea::d", b"()", b"a::\x80"].map(|key| fixture.string(key));
    let pairs = labels.into_iter().flat_map(|label| keys.map(|key| (label, key)));
    for ((label, key), step) in pairs.zip(0..) {
        let id = joined(&mut fixture, label, key);
        fixture.event(kind, id, 1, step << 20, (step << 20) + (1 << step));
    }
    let data = exercise::open(&fixture.file()).unwrap();
    let by_text = |event: analyzeme::EventRef<'_>| analyzeme::item_path(event.args().first()?);
    let expected = data.rows_by(&Filter::new(), by_text);
    let owned = |rows: Vec<analyzeme::Row<_>>| {
        BTreeMap::from_iter(rows.into_iter().map(|it| (it.key, it.self_time)))
    };
    assert_eq!(owned(data.rows_by_item(&Filter::new())), owned(expected));
}

fn sharing_a_key(events: u64, key_len: usize) -> ProfilingData {
    let mut fixture = Fixture::new(9);
    let (label, key) = (fixture.string("work"), fixture.string("k".repeat(key_len)));
    for step in 0..events {
        let id = joined(&mut fixture, label, key);
        fixture.event(label, id, 1, step * 10, step * 10 + 5);
    }
    ProfilingData::from_paged_buffer(fixture.file(), None).unwrap()
}

#[test]
fn any_number_of_events_can_share_a_long_key() {
    assert!(sharing_a_key(20_000, 60_000).findings().is_empty());
}

#[test]
fn a_timeline_loses_the_last_names_past_the_budget_and_a_finding_counts_them() {
    /// Each name is larger than the encoder's buffer, so it ends a write.
    #[derive(Default)]
    struct Tally {
        whole: u64,
        lost: u64,
    }
    impl std::io::Write for Tally {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            if bytes.len() > 8 << 20 {
                assert_eq!(self.lost, 0);
                self.whole += 1;
            } else {
                self.lost += String::from_utf8_lossy(bytes).matches("<invalid>").count() as u64;
            }
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let (data, mut tally) = (sharing_a_key(150, 8 << 20), Tally::default());
    let [found] = data.findings() else { panic!("{:?}", data.findings()) };
    assert_eq!(data.event(149).unwrap().args()[0].len(), 8 << 20);
    // The slow part of writing a name is not what is tested here.
    let mut options = TraceOptions::default();
    options.filter = Filter::new().time(1300..);
    let mut trace = TraceWriter::new(&mut tally, TraceFormat::Chrome, options);
    trace.add(&data, "app").unwrap();
    trace.finish().unwrap();
    assert_eq!((found.kind, found.events), (FindingKind::OversizeStrings, tally.lost));
    assert!(tally.whole > 0 && tally.whole + tally.lost == 20);
}

#[test]
fn an_item_past_the_limit_gets_a_row_and_a_finding() {
    let mut fixture = Fixture::new(9);
    let label = fixture.string("work");
    let mut key = fixture.string("a::b");
    for _ in 0..30 {
        key = fixture.string(fixture.reference(key).repeat(2));
    }
    let id = joined(&mut fixture, label, key);
    fixture.event(label, id, 1, 0, 5);
    let build = Build::from_iter([Input::from_reader("app", &fixture.file()[..]).unwrap()]);
    let summary = build.summarize(By::Item, &Filter::new()).unwrap();
    assert!(summary.rows()[0].key.contains("limits"));
    assert_eq!(summary.profiles[0].findings[0].kind, FindingKind::OversizeStrings);
}

fn leaves_under_levels(leaves: u64, levels: u64, label: &str) -> ProfilingData {
    let mut builder = ProfilingDataBuilder::new();
    for leaf in 0..leaves {
        builder.interval("Task", &format!("leaf{leaf}"), 1, leaf * 10, leaf * 10 + 10, |_| {});
    }
    for level in 0..levels {
        builder.interval("Task", label, 1, 0, leaves * 10 + level, |_| {});
    }
    builder.into_profiling_data()
}

#[test]
fn a_flame_graph_keeps_all_time_in_bounded_text() {
    let visible = |data: &ProfilingData| {
        let (mut stacks, mut text) = (FoldedStacks::default(), Vec::new());
        stacks.add(data, "app", &Filter::new(), Frames::Labels);
        let left_out = stacks.write_visible(&mut text).unwrap();
        let text = String::from_utf8(text).unwrap();
        let counts =
            text.lines().map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap());
        assert_eq!(counts.sum::<u64>(), data.timeline().busy_time());
        (text, left_out)
    };
    let (narrow, left_out) = visible(&leaves_under_levels(12_000, 900, "level"));
    assert_eq!((narrow.lines().count(), left_out), (900, 0));
    let (wide, left_out) = visible(&leaves_under_levels(1000, 900, &"l".repeat(150)));
    assert!(wide.len() < 100_000_000 && wide.contains("leaf") && left_out > 0);
}

#[test]
fn folded_lines_are_sorted_as_text_and_each_stack_appears_once() {
    let stacks = ["a;b", "a b", "a", "a b;c", "a;b;c", "a!", "a;b!", "a~", "b", "a;b"];
    let (mut folded, mut expected) = (FoldedStacks::default(), BTreeMap::new());
    for stack in stacks {
        folded.add_stack(stack.to_owned(), 1);
        *expected.entry(stack).or_insert(0) += 1;
    }
    // The same two stacks again, as labels.
    let mut builder = ProfilingDataBuilder::new();
    builder
        .interval("Task", "b", 1, 0, 2, |inside| _ = inside.interval("Task", "c", 1, 0, 1, |_| {}));
    folded.add(&builder.into_profiling_data(), "a", &Filter::new(), Frames::Labels);
    expected.extend([("a;b", 3), ("a;b;c", 2)]);

    let mut text = Vec::new();
    folded.write(&mut text).unwrap();
    let lines: String = expected.iter().map(|(stack, time)| format!("{stack} {time}\n")).collect();
    assert_eq!(String::from_utf8(text).unwrap(), lines);
}
