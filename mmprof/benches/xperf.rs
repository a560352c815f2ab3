//! `mmprof xperf` on a large dump, beside a program that only splits the same file with `csv`.

#[path = "../tests/cli/simulated_trace.rs"]
mod simulated_trace;

use simulated_trace::Machine;
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

/// An unoptimised build only checks that the benchmark works.
const IS_QUICK: bool = cfg!(debug_assertions);
const ROUNDS: usize = if IS_QUICK { 1 } else { 5 };
const SWITCHES: usize = if IS_QUICK { 20_000 } else { 2_000_000 };
const TARGET_MB_A_SECOND: f64 = 200.0;

fn switches_by_csv(path: &Path) -> usize {
    let mut builder = csv::ReaderBuilder::new();
    let mut reader = builder.flexible(true).quoting(false).from_path(path).unwrap();
    let (mut record, mut switches) = (csv::ByteRecord::new(), 0);
    while reader.read_byte_record(&mut record).unwrap() {
        switches += usize::from(record[0].trim_ascii() == b"CSwitch");
    }
    switches
}

fn main() {
    let counters = &["InstructionRetired", "TotalCycles"];
    let machine = Machine { cpus: 64, counters, switches: SWITCHES, seed: 1 };
    let mut dump = tempfile::NamedTempFile::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let totals = machine.write_dump(&mut BufWriter::new(&mut dump)).unwrap();
    let megabytes = File::metadata(dump.as_file()).unwrap().len() as f64 / 1e6;

    let (mut ours, mut rivals) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let mut mmprof = Command::new(env!("CARGO_BIN_EXE_mmprof"));
        let start = Instant::now();
        let output = mmprof.args(["xperf", "--format", "json"]).arg(dump.path()).output().unwrap();
        ours.push(megabytes / start.elapsed().as_secs_f64());
        assert!(machine.totals_in(&serde_json::from_slice(&output.stdout).unwrap()) == totals);

        let start = Instant::now();
        assert_eq!(switches_by_csv(dump.path()), machine.switches + 1);
        rivals.push(megabytes / start.elapsed().as_secs_f64());
    }
    let [ours, rival] = [ours, rivals].map(|mut speeds| {
        speeds.sort_by(f64::total_cmp);
        speeds[ROUNDS / 2]
    });
    let verdict = if ours >= TARGET_MB_A_SECOND { "met" } else { "MISSED" };
    println!(
        "A dump of {megabytes:.0} MB and {} processes, median of {ROUNDS} rounds",
        totals.len()
    );
    println!(
        "mmprof xperf: {ours:.0} MB/s, {:.2}x the rival ({TARGET_MB_A_SECOND} MB/s: {verdict})",
        ours / rival
    );
    println!("splitting it with `csv`: {rival:.0} MB/s");
}
