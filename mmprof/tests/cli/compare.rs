//! `compare`, with the installed toolchain on both sides.

use crate::support::*;
use serde_json::Value;

pub struct Project {
    pub sandbox: Sandbox,
    pub rustc: std::path::PathBuf,
}

impl Project {
    pub fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.package(".", "tiny", "[workspace]", "pub fn double(values: &[u32]) -> Vec<u32> { values.iter().map(|value| value * 2).collect() }");
        let sysroot = run(&mut sandbox.command("rustc", "--print sysroot")).stdout;
        Self { sandbox, rustc: std::path::Path::new(sysroot.trim()).join("bin/rustc") }
    }

    pub fn compare(&self, flags: &str) -> std::process::Command {
        let mut command = self.sandbox.mmprof("compare -o out --format json");
        command
            .arg("--base")
            .arg(&self.rustc)
            .arg("--change")
            .arg(&self.rustc)
            .args(flags.split(' '));
        command
    }

    fn has(&self, program: &str, line: &str) -> bool {
        let works = self
            .sandbox
            .command(program, line)
            .output()
            .is_ok_and(|output| output.status.success());
        if !works {
            skip(&format!("`{program} {line}` does not work here"));
        }
        works
    }
}

fn rows(comparison: &Value) -> &[Value] {
    comparison["rows"].as_array().unwrap()
}

#[test]
fn runs_alternate_and_leave_their_output() {
    let project = Project::new();
    let ran = run(&mut project.compare("--runs 2 -- check")).exits(0);
    let steps: Vec<_> = ran.stderr.lines().filter(|line| line.contains(": run ")).collect();
    assert_eq!(
        steps,
        [
            "note: base: run 1 of 2",
            "note: change: run 1 of 2",
            "note: base: run 2 of 2",
            "note: change: run 2 of 2"
        ]
    );
    let typeck_count = |comparison: &Value| {
        rows(comparison)
            .iter()
            .find(|row| row["key"] == "typeck")
            .map_or(0, |row| row["count"]["after"]["median"].as_u64().unwrap())
    };
    assert!(rows(&ran.json()).iter().all(|row| row["count"]["change"] == 0));
    assert_eq!(typeck_count(&ran.json()), 2);
    assert!(project.sandbox.text("out/comparison.txt").contains("2 runs before, 2 after"));

    let unchanged =
        run(&mut project.compare("--runs 1 --scenario incr-unchanged -- check")).exits(0).json();
    assert_eq!(typeck_count(&unchanged), 0, "the incremental cache answers instead");
    project.sandbox.run("diff out/base out/change").prints("1 run before, 1 after");
}

#[test]
fn what_is_missing_is_reported_before_any_build() {
    let project = Project::new();
    project.sandbox.run("compare --base +1.1.0 --change +stable").exits(1).tells("rustup");
    project
        .sandbox
        .run("compare --base ./absent --change +stable")
        .exits(1)
        .tells("`./absent` is not a rustc");
    for (profiler, remedy) in
        [("cachegrind", "apt install valgrind"), ("perf-record", "apt install linux-perf")]
    {
        run(project.compare(&format!("--profiler {profiler}")).env("PATH", ""))
            .exits(1)
            .tells(remedy);
    }
    assert!(!project.sandbox.path("target").exists());
}

#[test]
fn cachegrind_finds_a_toolchain_equal_to_itself() {
    let project = Project::new();
    if !project.has("valgrind", "--version") {
        return;
    }
    let comparison =
        run(&mut project.compare("--profiler cachegrind --runs 1 -- check")).exits(0).json();
    let total = comparison["total"]["before"]["median"].as_f64().unwrap();
    assert!(
        comparison["total"]["percent"].as_f64().unwrap().abs() < 0.1,
        "{}",
        comparison["total"]
    );
    let largest = &rows(&comparison)[0];
    assert!(largest["time"]["change"].as_f64().unwrap().abs() < total / 1000.0, "{largest}");
    assert!(
        rows(&comparison)
            .iter()
            .any(|row| row["key"].as_str().unwrap().contains("rustc_hir_typeck::"))
    );
}

#[test]
fn the_reader_and_its_threads_run_under_valgrind() {
    let project = Project::new();
    if !project.has("valgrind", "--version") {
        return;
    }
    let several_batches = profile(|builder| {
        for start in 0..20_000 {
            builder.interval("Task", "work", 1, start, start + 1, |_| {});
        }
    });
    let sandbox = project.sandbox.write("app.mm_profdata", several_batches);
    let mut valgrind = sandbox.command("valgrind", "--tool=none");
    valgrind.args([env!("CARGO_BIN_EXE_mmprof"), "summarize", "app"]);
    run(&mut valgrind).exits(0).prints("20000");
}

#[test]
fn perf_gives_samples_and_a_differential_flame_graph() {
    let project = Project::new();
    if !project.has("perf", "record --event cpu-clock:u --output trial.data true") {
        return;
    }
    let comparison =
        run(&mut project.compare("--profiler perf-record --runs 1 --freq 4000")).exits(0).json();
    assert!(comparison["total"]["after"]["median"].as_u64().unwrap() > 20);
    assert!(rows(&comparison).iter().any(|row| row["key"].as_str().unwrap().contains("rustc_")));
    assert!(project.sandbox.text("out/comparison.svg").contains("red grew"));
    project
        .sandbox
        .run("record --profiler perf-record --call-graph dwarf -- check")
        .exits(0)
        .prints("Self samples Of ");
}
