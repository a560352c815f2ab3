//! `diff --metric`, on made-up recordings.

use crate::report::each;
use crate::support::*;
use serde_json::{Value, json};

fn write_unit(sandbox: &Sandbox, stem: &str, work: Vec<u8>, scale: u64) {
    let stats = json!({"version": "rustc", "succeeded": true, "wall_time": {"secs": 9, "nanos": 0},
        "cpu_time": {"secs": 0, "nanos": 10 * scale}, "peak_memory_bytes": 100 * scale, "instructions": 1000 * scale});
    sandbox.write(&format!("{stem}.mm_profdata"), work);
    sandbox.write(&format!("{stem}.stats.json"), stats.to_string());
}

fn calls(count: u64) -> Vec<u8> {
    profile(|builder| {
        for start in (0..count).map(|call| call * 7) {
            builder.interval("Query", "typeck\x1Eapp::f", 1, start, start + 7, |_| {});
        }
        builder.integer("ArtifactSize", "crate_metadata", 1, 50 * count);
        builder.integer("ArtifactSize", "cgu_instructions", 1, 9999);
    })
}

fn medians(comparison: &Value) -> Value {
    ["before", "after"].iter().map(|side| comparison["total"][side]["median"].clone()).collect()
}

#[test]
fn each_metric_has_its_own_total_in_directories_summaries_and_keys() {
    let sandbox = Sandbox::new();
    for (stem, scale) in [("old/a-101", 2), ("old/b-102", 1), ("new/a-103", 2), ("new/b-104", 3)] {
        write_unit(&sandbox, stem, calls(scale), scale);
    }
    sandbox.run("summarize old --format json -o old.json").exits(0);
    sandbox.run("archive put key old").exits(0);
    for (metric, totals) in [
        ("time", [21, 35]),
        ("count", [3, 5]),
        ("instructions", [3000, 5000]),
        ("cpu", [30, 50]),
        ("memory", [200, 300]),
        ("size", [150, 250]),
    ] {
        for base in ["old", "old.json", "key"] {
            let diff = format!("diff {base} new --metric {metric} --format json --fail-above");
            let failed = sandbox.run(&format!("{diff} 40")).exits(1).tells("crates: `b` +");
            assert_eq!(medians(&failed.json()), json!(totals), "{metric} of {base}");
            assert_eq!(each(&failed.json()["gate"]["growth"]["crates"], "key"), json!(["b"]));
            let is_noisy = ["time", "cpu", "memory"].contains(&metric);
            assert_eq!(failed.stderr.contains("cannot tell noise from change"), is_noisy);
            assert_eq!(sandbox.run(&format!("{diff} 70")).exits(0).json()["gate"]["passed"], true);
        }
    }
}

#[test]
fn a_metric_that_is_missing_says_how_to_record_it() {
    let sandbox = Sandbox::new();
    write_unit(&sandbox, "whole/a-101", calls(1), 1);
    sandbox.write("bare.mm_profdata", plain());
    for (metric, remedy) in [
        ("instructions", "--profiler cachegrind"),
        ("cpu", "*.stats.json"),
        ("memory", "*.stats.json"),
        ("size", "artifact-sizes"),
    ] {
        sandbox
            .run(&format!("diff whole bare --metric {metric}"))
            .exits(1)
            .tells("`bare`")
            .tells(remedy);
    }
}

#[test]
fn time_fails_only_if_its_whole_interval_is_above_the_limit() {
    let sandbox = Sandbox::new();
    for (side, times) in [("old", [380, 400, 420]), ("new", [480, 500, 520])] {
        sandbox.write_runs(side, times);
    }
    sandbox.run("diff old new --metric time --fail-above 5").exits(1).prints("+5.3% to +14.9%");
    sandbox
        .run("diff old new --metric time --fail-above 6")
        .exits(0)
        .tells("vary too much to be sure");
    assert_eq!(sandbox.run("diff old new --metric time --fail-above 11").exits(0).stderr, "");
}

#[test]
fn the_default_gate_fails_only_times_that_noise_and_a_slower_machine_cannot_explain() {
    let sandbox = Sandbox::new();
    let write = |name: &str, slowness: u64, in_macro: u64| {
        for krate in 0..12 {
            let work = profile(|builder| {
                let mut start = 0;
                for (label, millis) in [
                    ("typeck", 200),
                    ("type_of", 90),
                    ("layout_of", 40),
                    ("expand_proc_macro", in_macro),
                ] {
                    let end = start + millis * slowness * 1_000_000;
                    builder.interval("Query", label, 1, start, end, |_| {});
                    start = end;
                }
            });
            sandbox.write(&format!("{name}/c{krate}-100.mm_profdata"), work);
        }
        sandbox.run(&format!("diff base {name} --fail-above 2"))
    };
    write("base", 1, 10).exits(0);
    write("other-machine", 4, 10).exits(0).prints("Passed: `count` changed by +0.00%");
    write("a-little-in-each", 1, 250)
        .exits(1)
        .tells("time: `expand_proc_macro` went from 120.00ms to 3.00s");
}

/// An item that is kept in one summary and not in the other must not seem to be new.
#[test]
fn a_key_keeps_its_costliest_items_and_the_sum_of_the_rest() {
    let sandbox = Sandbox::new();
    for (key, last) in [("old", 0), ("new", 999)] {
        let work = profile(|builder| {
            for item in 0..1000_u64 {
                let time = if item == 500 { 5000 + last } else { 2000 - item.abs_diff(last) };
                let (label, start) = (format!("typeck\x1Eapp::f{item}"), item * 9000);
                builder.interval("Query", &label, 1, start, start + time, |_| {});
            }
        });
        sandbox.write("app.mm_profdata", work).run(&format!("archive put {key} app")).exits(0);
    }
    let items = sandbox.run("diff old new --by item --format json").json();
    assert_eq!(each(&items["rows"], "key"), json!(["app::f500", "<smaller items>"]));
    assert_eq!(medians(&items), medians(&sandbox.run("diff old new --format json").json()));
}

/// They set the floor of their own summary, but the base's shows that they are new.
#[test]
fn many_new_items_of_one_size_are_named() {
    let sandbox = Sandbox::new();
    for (key, items) in [("old", 500), ("new", 1000)] {
        let work = profile(|builder| {
            for item in 0..items {
                let (label, start) = (format!("typeck\x1Eapp::f{item}"), item * 100);
                let time = if item < 500 { 10 } else { 90 };
                builder.interval("Query", &label, 1, start, start + time, |_| {});
            }
        });
        sandbox.write("app.mm_profdata", work).run(&format!("archive put {key} app")).exits(0);
    }
    sandbox.run("diff old new --metric time --fail-above 5").exits(1).tells("`app::f500` +90ns");
}

/// The digest is of the filter's `Debug` text, so a renamed field would make saved summaries unlike.
#[test]
fn the_digest_of_a_filter_is_the_one_that_summaries_have_stored() {
    let sandbox = Sandbox::new();
    let filter = "--label a --kind b --thread 1 --from 1ms --to 2ms";
    let ran = sandbox
        .write("app.mm_profdata", plain())
        .run(&format!("summarize app {filter} --format json"));
    assert_eq!(ran.json()["filter"], "a730");
}
