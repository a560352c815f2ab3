//! Runs a reader against writers that overwrite what it reads, in every order that a weak memory
//! model allows, up to a bound on preemptions. A chunk holds one record.

use super::heap::Heap;
use super::lanes::Lanes;
use crate::format::ring::layout::*;
use crate::format::ring::log::{Listing, Record};
use crate::format::ring::strings::Strings;
use crate::sync::{Words, thread};
use std::sync::Arc;

fn layout(cells: usize, chunks: usize) -> Layout {
    let lanes = CONTROL_WORDS..CONTROL_WORDS + LANES * LANE_WORDS;
    let cells = lanes.end..lanes.end + cells * CELL_WORDS;
    let chunk_words = CHUNK_HEADER_WORDS + RECORD_WORDS;
    let chunks = cells.end..cells.end + chunks * chunk_words;
    Layout {
        lanes,
        metadata: 0..0,
        slots: 0..0,
        spans: 0..0,
        names: 0..0,
        cells,
        chunks,
        chunk_words,
    }
}

fn model(preemptions: usize, run: fn()) {
    let mut builder = loom::model::Builder::new();
    (builder.preemption_bound, builder.max_branches) = (Some(preemptions), 10_000);
    builder.check(run);
}

/// Each word of the record tells its time.
fn append(lanes: &Lanes, time: u64) {
    assert!(lanes.append(0, [time, time, Sort::Instant as u64, time, time]));
}

/// Checks that no record is torn, and returns the times that the log claims to have all of.
fn complete_times(words: &Words, layout: &Layout) -> (u64, Vec<u64>) {
    let log = Listing::read(words, layout).unwrap().copy(words).unwrap();
    for &Record { kind, id, first, time, .. } in &log.records {
        assert_eq!([kind, id, first], [time; 3]);
    }
    let from = log.complete_from[0].max(1);
    let mut times = Vec::from_iter(log.records.iter().map(|it| it.time).filter(|&it| it >= from));
    times.sort_unstable();
    (from, times)
}

#[test]
fn a_reader_sees_no_torn_event_and_no_hole_that_it_does_not_know_of() {
    model(2, || {
        let layout = layout(0, 2);
        let words = Words::zeros(layout.chunks.end);
        let lanes = Lanes::new(words.clone(), layout.clone());
        (1..=2).for_each(|time| append(&lanes, time));
        let reader = thread::spawn(move || complete_times(&words, &layout));
        append(&lanes, 3);
        let (from, times) = reader.join().unwrap();
        assert!(times.iter().copied().eq((from..).take(times.len())), "{from} {times:?}");
        assert!(times.contains(&2) && from <= 2, "{from} {times:?}");
    });
}

#[test]
fn two_threads_of_one_lane_lose_nothing() {
    model(2, || {
        let layout = layout(0, 4);
        let words = Words::zeros(layout.chunks.end);
        let lanes = Arc::new(Lanes::new(words.clone(), layout.clone()));
        let shared = Arc::clone(&lanes);
        let other = thread::spawn(move || append(&shared, 1));
        append(&lanes, 2);
        other.join().unwrap();
        assert_eq!(complete_times(&words, &layout), (1, vec![1, 2]));
    });
}

#[test]
fn an_id_reads_as_its_own_string_or_as_none() {
    model(1, || {
        let layout = layout(1, 0);
        let words = Words::zeros(layout.chunks.end);
        let heap = Heap::new(words.clone(), &layout);
        let old = heap.store(b"old", Class::Used, &|| ()).unwrap();
        let reader = thread::spawn(move || Strings::read(&words, &layout).unwrap());
        let new = heap.store(b"newer", Class::Used, &|| ()).unwrap();
        let strings = reader.join().unwrap();
        assert!(strings.text(old).is_none_or(|it| it == b"old"));
        assert!(strings.text(new).is_none_or(|it| it == b"newer"));
    });
}
