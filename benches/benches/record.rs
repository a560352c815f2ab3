//! What `mmprof record` adds to a build of real crates, and how much of the work gets an owner.
//!
//! The dependencies are built beforehand and the plain build is not incremental, since either would
//! flatter the ratio.

use benches::command::{measure, mmprof};
use benches::report::{Race, Spread, heading, is_selected, row, verdict};
use benches::subject::{HYPERFINE, REGEX_AUTOMATA, Subject, cargo};
use serde::Deserialize;
use std::path::Path;
use std::process::Command;

const MOST_TIMES_PLAIN: f64 = 1.8;
const LEAST_OWNED: f64 = 70.0;

#[derive(Deserialize)]
struct Summary {
    rows: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    self_time: u64,
    #[serde(default)]
    kind: String,
    #[serde(default)]
    estimated_time: u64,
}

/// Shares of the work, which is all but waiting and the profiler's own.
struct Owned {
    all: f64,
    measured: f64,
}

fn owned(mmprof: &Path, recording: &Path) -> Owned {
    let rows = |by| {
        let mut command = Command::new(mmprof);
        command.args(["summarize", "--format", "json", "--by", by]).arg(recording);
        serde_json::from_slice::<Summary>(&command.output().unwrap().stdout).unwrap().rows
    };
    let total = |rows: &[Row]| rows.iter().map(|row| row.self_time).sum::<u64>();
    let mut items = rows("item");
    assert_eq!(total(&items), total(&rows("label")));
    items.retain(|row| !["waiting", "profiler"].contains(&&*row.kind));
    let work = total(&items) as f64;
    items.retain(|row| ["item", "derive", "macro"].contains(&&*row.kind));
    let estimated: u64 = items.iter().map(|row| row.estimated_time).sum();
    Owned { all: total(&items) as f64 / work, measured: (total(&items) - estimated) as f64 / work }
}

fn race(subject: &Subject, profile: &str, mmprof: &Path) {
    let (workspace, recording) = (subject.workspace(), benches::scratch_directory());
    let mut shares = Vec::new();
    let mut time = |rival| {
        let mut command = cargo(&workspace);
        if rival == 0 {
            let package = format!("{}@{}", subject.name, subject.version);
            measure(cargo(&workspace).args(["clean", "--profile", profile, "-p", &package]));
        } else {
            command = Command::new(mmprof);
            command.current_dir(&workspace).args(["record", "-o"]).arg(recording.path()).arg("--");
        }
        let time = measure(command.args(["build", "--profile", profile])).cpu_time;
        if rival == 1 {
            shares.push(owned(mmprof, recording.path()));
        }
        time
    };
    // The first round builds the dependencies.
    Race::run(2, 1, &mut time);
    let race = Race::run(2, 5, time);
    let ratio = Spread::of(race.0[1].iter().zip(&race.0[0]).map(|(ours, plain)| ours / plain));
    let percents =
        |share: fn(&Owned) -> f64| Spread::of(shares[1..].iter().map(|it| share(it) * 100.0));
    let owned = percents(|it| it.all);
    row(&[
        format!("{} {}, {profile}", subject.name, subject.version),
        format!("{:.1}", race.median(0)),
        ratio.show(2),
        owned.show(0),
        percents(|it| it.measured).show(0),
        format!(
            "{}; {}",
            verdict(&MOST_TIMES_PLAIN.to_string(), ratio.median <= MOST_TIMES_PLAIN),
            verdict(&format!("{LEAST_OWNED}%"), owned.median >= LEAST_OWNED)
        ),
    ]);
}

fn main() {
    let mmprof = mmprof();
    heading(
        "CPU time of `mmprof record`, its report included: median (minimum to maximum)",
        &[
            "build",
            "plain s",
            "times plain",
            "% of work with an owner",
            "without estimates",
            "targets",
        ],
    );
    for subject in benches::sampled(&[REGEX_AUTOMATA, HYPERFINE]) {
        for profile in ["dev", "release"] {
            if is_selected(&format!("{} {profile}", subject.name)) {
                race(subject, profile, &mmprof);
            }
        }
    }
}
