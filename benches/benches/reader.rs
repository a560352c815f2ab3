//! The reader's speed as a ratio to upstream 12.0.3, its memory, and how it grows.

use analyzeme::ProfilingData;
use benches::real::{self, EVENT_SETS};
use benches::report::{Race, heading, is_named, is_selected, row, verdict};
use measureme::{EventId, Profiler};
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use upstream_analyzeme as upstream;

const PEAK_MEMORY_OF: &str = "BENCH_PEAK_MEMORY_OF";

/// Times both sides from opening to dropping, and checks after each that they agree.
fn compare<A, B, Same: PartialEq + Debug>(
    name: &str,
    target: f64,
    theirs: (impl Fn() -> A, impl Fn(A) -> Same),
    ours: (impl Fn() -> B, impl Fn(B) -> Same),
) {
    fn timed<T, Same>(side: &(impl Fn() -> T, impl Fn(T) -> Same)) -> (std::time::Duration, Same) {
        let start = Instant::now();
        let result = side.0();
        (start.elapsed(), side.1(result))
    }
    if !is_selected(name) {
        return;
    }
    let mut expected = None;
    let rounds = if name.ends_with("`all`") { 3 } else { 5 };
    let race = Race::run(2, rounds, |rival| {
        let (elapsed, answer) = if rival == 0 { timed(&theirs) } else { timed(&ours) };
        match &expected {
            Some(expected) => assert!(answer == *expected, "{name}: the readers disagree"),
            None => expected = Some(answer),
        }
        elapsed
    });
    let millis = |rival| format!("{:.1}", race.median(rival) * 1e3);
    let speedup = race.speedup(1);
    row(&[
        name.to_owned(),
        millis(0),
        millis(1),
        speedup.show(1),
        verdict(&format!("{target}x"), speedup.median >= target),
    ]);
}

/// Upstream's order of equal self times varies.
fn comparable(results: impl serde::Serialize) -> serde_json::Value {
    let mut json = serde_json::to_value(results).unwrap();
    json["query_data"].as_array_mut().unwrap().sort_by_key(|row| row["label"].to_string());
    json
}

macro_rules! text_len {
    ($data:expr) => {{
        let data = $data;
        let lens = data.iter_full().map(|event| {
            let args = event.additional_data.iter().map(|arg| arg.len());
            event.event_kind.len() + event.label.len() + args.sum::<usize>()
        });
        lens.sum::<usize>()
    }};
}

fn mapped(path: &Path) -> ProfilingData {
    analyzeme::OpenOptions::new().map(true).open(path).unwrap()
}

fn compare_on(events: &str, summary_target: f64) {
    let path = &real::profile(events);
    let theirs = || upstream::ProfilingData::new(path).unwrap();
    let ours = || ProfilingData::new(path).unwrap();
    compare(
        &format!("summary, `{events}`"),
        8.0,
        (|| theirs().perform_analysis(), comparable),
        (|| ours().perform_analysis(), comparable),
    );
    compare(
        &format!("summary, `{events}`, mapped"),
        summary_target,
        (|| theirs().perform_analysis(), comparable),
        (|| mapped(path).perform_analysis(), comparable),
    );
    compare(
        &format!("collapse_stacks, `{events}`, mapped"),
        10.0,
        (|| upstream::collapse_stacks(&theirs()), BTreeMap::from_iter),
        (|| analyzeme::collapse_stacks(&mapped(path)), BTreeMap::from_iter),
    );
    compare(
        &format!("iter_full, `{events}`"),
        1.5,
        (|| text_len!(theirs()), |len| len),
        (|| text_len!(ours()), |len| len),
    );
}

/// Summarises in a child process, whose peak is the summary's alone.
fn peak_memory(path: &Path) -> Option<f64> {
    let output =
        Command::new(std::env::current_exe().unwrap()).env(PEAK_MEMORY_OF, path).output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap().trim().parse().ok()
}

/// Pairs of nested intervals. With an `arg`, each inner one has a string of its own.
fn generate(path: &Path, pairs: usize, arg: Option<&str>) {
    let profiler = Profiler::builder().create(path).unwrap();
    for _ in 0..pairs {
        let _outer = profiler.scope("outer");
        drop(
            arg.map_or_else(
                || profiler.scope("inner"),
                |arg| profiler.scope_with_arg("inner", arg),
            ),
        );
    }
    let last = EventId::from_label(profiler.alloc_string("last"));
    drop(profiler.start_recording_interval_event(profiler.alloc_string("Query"), last, 99));
    profiler.finish().unwrap();
}

fn growth() {
    heading(
        "Summarising generated profiles",
        &["profile", "GB", "seconds", "seconds for each GB", "peak MB"],
    );
    let long_arg = "k".repeat(1000);
    let directory = benches::scratch_directory();
    let path = directory.path().join("large.mm_profdata");
    for (name, pairs_in_5_gb, arg) in
        [("events", 78_125_000, None), ("strings", 4_650_000, Some(long_arg.as_str()))]
    {
        for pairs in [pairs_in_5_gb / 10, pairs_in_5_gb] {
            generate(&path, pairs, arg);
            let race = Race::run(1, 3, |_| {
                let start = Instant::now();
                let rows = mapped(&path).perform_analysis().query_data;
                let elapsed = start.elapsed();
                let counts: BTreeMap<_, _> =
                    rows.iter().map(|row| (row.label.as_str(), row.invocation_count)).collect();
                assert_eq!(
                    counts,
                    BTreeMap::from([("inner", pairs), ("last", 1), ("outer", pairs)])
                );
                elapsed
            });
            let (size, seconds) = (path.metadata().unwrap().len() as f64 / 1e9, race.median(0));
            let peak = peak_memory(&path)
                .map_or("unknown".to_owned(), |peak| format!("{:.0}", peak / 1e6));
            row(&[
                format!("mostly {name}"),
                format!("{size:.1}"),
                format!("{seconds:.2}"),
                format!("{:.2}", seconds / size),
                peak,
            ]);
        }
    }
}

fn main() {
    if let Some(path) = std::env::var_os(PEAK_MEMORY_OF) {
        assert!(!mapped(path.as_ref()).perform_analysis().query_data.is_empty());
        return benches::peak_resident_bytes().into_iter().for_each(|peak| println!("{peak}"));
    }
    if is_named("growth") {
        return growth();
    }
    heading(
        "Milliseconds from opening to the answer, and times as fast: median (minimum to maximum)",
        &["work", "upstream", "ours", "ratio", "target"],
    );
    for (events, target) in EVENT_SETS.iter().zip([12.0, 15.0, 40.0]) {
        compare_on(events, target);
    }
    let all = real::profile("all");
    if let Some(peak) = is_selected("peak memory").then(|| peak_memory(&all)).flatten() {
        let share = peak / all.metadata().unwrap().len() as f64 * 100.0;
        println!(
            "\nPeak memory summarising `all`: {:.0} MB, {share:.0}% of the file; {}",
            peak / 1e6,
            verdict("30%", share < 30.0)
        );
    }
}
