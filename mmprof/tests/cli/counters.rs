//! `--profiler counters`, where the system counts for each process.

use crate::compare::Project;
use crate::support::*;
use serde_json::Value;
use std::os::unix::fs::PermissionsExt;

const NAMES: [&str; 5] = ["instructions", "cycles", "cpu_time", "page_faults", "peak_memory"];

fn stored(sandbox: &Sandbox, directory: &str) -> Value {
    let [unit] = &unit_directories(sandbox, directory)[..] else { panic!("expected one unit") };
    let file = unit.join("counters.json");
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

const TOUCH_400_MB: &str = "dd if=/dev/zero of=/dev/null bs=400000k count=1 conv=swab";

fn rustc_that_first(project: &Project, command: &str) -> std::path::PathBuf {
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in *'--crate-name tiny'*) {command};; esac\n\
         exec '{}' \"$@\"\n",
        project.rustc.display()
    );
    let path = project.sandbox.write("script/rustc", script).path("script/rustc");
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    path
}

#[test]
fn a_recording_stores_each_counter_or_why_it_is_missing() {
    let Project { sandbox, .. } = Project::new();
    for _ in 0..2 {
        let ran = run(sandbox
            .mmprof("record --profiler counters -o out -- check")
            .env("XPERF", "absent"));
        let ran = ran.exits(0).prints("Instructions Cycles CPU time Page faults Peak memory Crate");
        let unit = stored(&sandbox, "out");
        assert_eq!(unit["crate"], "tiny");
        for name in NAMES {
            match unit["counters"][name]["missing"].as_str() {
                Some(reason) => assert!(ran.stdout.contains(reason), "{}", ran.stdout),
                None => assert!(unit["counters"][name]["count"].as_u64().unwrap() > 100),
            }
        }
        if cfg!(target_os = "linux") && unit["counters"]["page_faults"]["count"].is_null() {
            skip("perf_event_open does not work here");
        }
    }
}

#[test]
fn a_comparison_sees_what_a_compilers_children_cost() {
    let project = Project::new();
    let compare = |format: &str| {
        let mut command = project.sandbox.mmprof("compare -o out --profiler counters --runs 2");
        command
            .arg("--base")
            .arg(&project.rustc)
            .arg("--change")
            .arg(rustc_that_first(&project, TOUCH_400_MB));
        run(command.args(["--format", format, "--", "check"])).exits(0)
    };
    let comparison = compare("json").json();
    let (counters, missing) = (&comparison["counters"], &comparison["missing"]);
    assert!(NAMES.iter().all(|name| counters[name].is_object() != missing[name].is_string()));
    let peak = |side: &str| counters["peak_memory"]["total"][side]["median"].as_u64().unwrap();
    assert!(peak("before") < 400_000_000 && peak("after") > 400_000_000, "{comparison}");
    if missing["page_faults"].is_null() {
        // Even with huge pages.
        assert!(counters["page_faults"]["crates"][0]["value"]["change"].as_i64().unwrap() > 190);
    }
    assert!(project.sandbox.text("out/comparison.txt").contains("Peak memory\n"));
    assert!(stored(&project.sandbox, "out/change/run-2")["counters"]["cpu_time"]["count"].is_u64());

    let csv = compare("csv").prints("\npeak_memory,tiny,bytes,").stdout;
    let instructions = csv.lines().find(|line| line.starts_with("instructions,,")).unwrap();
    assert_eq!(instructions.contains(",,,,,,,,,"), missing["instructions"].is_string());
}

#[test]
fn a_compiler_that_is_killed_has_no_counts() {
    let project = Project::new();
    let sandbox = &project.sandbox;
    let mut record = sandbox.mmprof("record --profiler counters -o out -- check");
    let ran = run(record.env("RUSTC", rustc_that_first(&project, "kill -9 $$")));
    ran.exits(1).prints("missing missing missing missing missing tiny").tells("the build failed");
    assert!(stored(sandbox, "out")["counters"]["cpu_time"]["missing"].is_string());
}
