//! `mmprof history` over 1,000 keys in a directory, against reading and parsing the same files.

use benches::command::{measure, mmprof};
use benches::real;
use benches::report::{Race, Spread, heading, row, verdict};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

const KEYS: usize = benches::scaled(1000);
const FIRST_SLOW_KEY: usize = KEYS * 3 / 5;
const MOST_TIMES_PARSING: f64 = 2.0;
const MANIFEST: &str = "mmprof-manifest.json";

fn parse(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn write(path: &Path, json: &Value) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, serde_json::to_vec_pretty(json).unwrap()).unwrap();
}

fn scaled(summary: &Value, factor: f64) -> Value {
    let mut summary = summary.clone();
    for label in summary["query_data"].as_array_mut().unwrap() {
        let time: Duration = serde_json::from_value(label["self_time"].take()).unwrap();
        label["self_time"] = serde_json::to_value(time.mul_f64(factor)).unwrap();
    }
    summary
}

/// Copies of one real key, with noise and one step. Returns their manifests and summaries.
fn fill(store: &Path, mmprof: &Path) -> Vec<PathBuf> {
    let original = benches::scratch_directory();
    let mut put = Command::new(mmprof);
    put.args(["archive", "put", "key"]).arg(real::profile("default,args"));
    measure(put.arg("--store").arg(original.path()));
    let original = original.path().join("key");
    let mut manifest = parse(&original.join(MANIFEST));
    let [packed, saved] =
        ["object", "summary"].map(|it| manifest["files"][0][it].as_str().unwrap().to_owned());
    let summary = parse(&original.join(&saved));

    let (mut random, mut files) = (fastrand::Rng::with_seed(1), Vec::new());
    for number in 0..KEYS {
        let key = store.join(format!("commit{number}/check"));
        let level = if number < FIRST_SLOW_KEY { 1.0 } else { 1.2 };
        manifest["date"] = format!("2026-01-01T{:02}:{:02}:00Z", number / 60, number % 60).into();
        write(&key.join(MANIFEST), &manifest);
        write(&key.join(&saved), &scaled(&summary, level + random.f64() * 0.06));
        fs::hard_link(original.join(&packed), key.join(&packed)).unwrap();
        files.extend([key.join(MANIFEST), key.join(&saved)]);
    }
    files
}

fn main() {
    let (mmprof, directory) = (mmprof(), benches::scratch_directory());
    let (store, output) = (directory.path().join("store"), directory.path().join("history.json"));
    let files = fill(&store, &mmprof);
    let mut history = Command::new(mmprof);
    history.args(["history", "--format", "json", "--store"]).arg(&store).arg("-o").arg(&output);

    let mut cpu_times = Vec::new();
    let race = Race::run(2, 7, |rival| {
        if rival == 0 {
            let start = Instant::now();
            assert!(files.iter().all(|file| parse(file).is_object()));
            return start.elapsed();
        }
        let measured = measure(&mut history);
        cpu_times.push(measured.cpu_time.as_secs_f64());
        measured.time
    });

    let found = parse(&output);
    assert_eq!(found["series"][0]["points"].as_array().unwrap().len(), KEYS);
    assert_eq!(found["steps"].as_array().unwrap().len(), 1);
    assert_eq!(found["steps"][0]["key"], format!("commit{FIRST_SLOW_KEY}/check"));

    let over_parsing = |ours: &[f64]| Spread::of(ours.iter().zip(&race.0[0]).map(|(a, b)| a / b));
    let (wall, cpu) = (over_parsing(&race.0[1]), over_parsing(&cpu_times));
    let bytes: u64 = files.iter().map(|file| file.metadata().unwrap().len()).sum();
    heading(
        "`mmprof history`, and times as long as `serde_json` on one thread: median (minimum to maximum)",
        &["keys", "MB", "seconds", "times parsing", "by CPU time", "target"],
    );
    row(&[
        KEYS.to_string(),
        (bytes / 1_000_000).to_string(),
        format!("{:.2}", race.median(1)),
        wall.show(2),
        cpu.show(2),
        verdict(&MOST_TIMES_PARSING.to_string(), wall.median <= MOST_TIMES_PARSING),
    ]);
}
