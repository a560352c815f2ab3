//! How often `diff --fail-above` fails two recordings of the same sources.
//!
//! Each comparison has two recordings of its own, made one after the other, as two CI jobs make them.

use benches::command::{measure, mmprof};
use benches::report::{Spread, heading, is_selected, row, verdict};
use benches::subject::HYPERFINE;
use serde_json::Value;
use std::path::Path;
use std::process::Command;

const COMPARISONS: usize = 40;
const MOST_FAILURES: usize = COMPARISONS / 20;

struct Gate {
    metric: &'static str,
    percent: &'static str,
}

const GATES: [Gate; 2] =
    [Gate { metric: "time", percent: "5" }, Gate { metric: "count", percent: "2" }];

struct Outcome {
    failed: bool,
    /// In either direction.
    percent: f64,
}

fn judge(mmprof: &Path, directory: &Path, gate: &Gate) -> Outcome {
    let output = Command::new(mmprof)
        .args(["diff", "before", "after", "--format", "json"])
        .args(["--metric", gate.metric, "--fail-above", gate.percent])
        .current_dir(directory)
        .output()
        .unwrap();
    let json: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(json["gate"]["passed"], output.status.success());
    let median = |side| json["total"][side]["median"].as_f64().unwrap();
    let percent = (median("after") / median("before") - 1.0).abs() * 100.0;
    Outcome { failed: !output.status.success(), percent }
}

fn compare(mmprof: &Path, runs: usize) -> [Outcome; GATES.len()] {
    let directory = benches::scratch_directory();
    for side in ["before", "after"] {
        let mut record = Command::new(mmprof);
        record.args(["record", "--runs", &runs.to_string(), "-o"]).arg(directory.path().join(side));
        measure(record.args(["--", "check"]).current_dir(HYPERFINE.workspace()));
    }
    GATES.map(|gate| judge(mmprof, directory.path(), &gate))
}

fn main() {
    let mmprof = mmprof();
    heading(
        &format!("{COMPARISONS} comparisons of identical checks of hyperfine"),
        &["runs a side", "gate", "failed", "% apart: median (minimum to maximum)", "target"],
    );
    // The first builds the dependencies.
    compare(&mmprof, 1);
    for runs in [1, 3, 5].into_iter().filter(|runs| is_selected(&runs.to_string())) {
        let outcomes = Vec::from_iter((0..COMPARISONS).map(|_| compare(&mmprof, runs)));
        for (position, Gate { metric, percent }) in GATES.iter().enumerate() {
            let failures = outcomes.iter().filter(|it| it[position].failed).count();
            let target = match (runs, *metric) {
                (1, "time") => "none: it warns".to_owned(),
                (_, "time") => verdict(&MOST_FAILURES.to_string(), failures <= MOST_FAILURES),
                _ => verdict("0", failures == 0),
            };
            row(&[
                runs.to_string(),
                format!("`{metric}`, {percent}%"),
                failures.to_string(),
                Spread::of(outcomes.iter().map(|it| it[position].percent)).show(2),
                target,
            ]);
        }
    }
}
