//! The stand-ins for upstream's tools.

use crate::report::each;
use crate::support::*;
use serde_json::{Value, json};

macro_rules! tool {
    ($sandbox:ident, $name:literal, $line:expr) => {
        run(&mut $sandbox.command(env!(concat!("CARGO_BIN_EXE_", $name)), $line))
    };
}

fn with_profiles() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("old.mm_profdata", plain()).write("new.mm_profdata", compilation(2400));
    sandbox
}

fn json_file(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_slice(&sandbox.read(name)).unwrap()
}

#[test]
fn summarize_prints_upstreams_tables() {
    let sandbox = with_profiles();
    tool!(sandbox, "summarize", "summarize old")
        .prints("| Item | Self time | % of total time | Time | Item count |\n+--")
        .prints("| check . | 400.00ns | 40.000 | 400.00ns | 1 |")
        .prints("Total cpu time: 1µs\n");
    tool!(sandbox, "summarize", "summarize old -p 35")
        .prints("Filtered results account for 40.000% of total time.");
    let diff = tool!(sandbox, "summarize", "diff old new -e pars")
        .prints("| check . | +2µs | +500.00% | +2µs | +500.00% | +0 |")
        .prints("Total cpu time: +2µs");
    assert!(!diff.stdout.contains("parse"));
    tool!(sandbox, "summarize", "aggregate old new")
        .prints("Largest 3 spreads:")
        .prints("| 400.00ns | 1.40µs | 2.40µs | 2.00µs |");
    tool!(sandbox, "summarize", "").exits(2).tells("Usage");
}

fn with_sizes(time: u64, size: u64) -> Vec<u8> {
    profile(|builder| {
        builder.interval("Query", "mir\x1Eapp::f\x1Esrc/a.rs:1", 1, 1500, 1500 + time, |_| {});
        builder.interval("Query", "late_lint", 2, 2000, 2007, |_| {});
        builder.integer("ArtifactSize", "rlib", 1, size).integer(
            "ArtifactSize",
            "work_product",
            1,
            3,
        );
    })
}

/// Scripts parse these, so every space counts.
#[test]
fn tables_and_events_have_upstreams_bytes() {
    let sandbox = Sandbox::new();
    sandbox.write("old.mm_profdata", with_sizes(1_234_567, 10));
    sandbox.write("new.mm_profdata", with_sizes(1_000_001, 25));
    let summary = "\
+------------+-----------+-----------------+--------+------------+
| Item       | Self time | % of total time | Time   | Item count |
+------------+-----------+-----------------+--------+------------+
| mir .....  | 1.23ms    | 99.999          | 1.23ms | 1          |
| late_lint  | 7.00ns    | 0.001           | 7.00ns | 1          |
+------------+-----------+-----------------+--------+------------+
Total cpu time: 1.234574ms
+--------------+---------------+
| Item         | Artifact Size |
+--------------+---------------+
| rlib         | 10 bytes      |
| work_product | 3 bytes       |
+--------------+---------------+
";
    assert_eq!(tool!(sandbox, "summarize", "summarize old").stdout, summary);
    assert!(
        tool!(sandbox, "summarize", "summarize old -p 1").stdout.contains("| mir ..... | 1.23ms")
    );

    let diff = tool!(sandbox, "summarize", "diff old new").stdout;
    for line in [
        "| mir .....  | -234.566µs | -19.00%          | -234.566µs | -19.00%     | +0         | +0         | +0ns   ",
        "Total cpu time: -234.566µs\n",
        "| rlib         | 15 bytes             |\n| work_product | 0 bytes              |\n",
    ] {
        assert!(diff.contains(line), "{diff}");
    }

    let event = "{\n    kind: Query,\n    label: mir,\n    additional_data: [app::f,src/a.rs:1],\n    payload: 0 μs - 1234 μs,\n    thread_id: 1,\n}\n";
    assert!(tool!(sandbox, "mmview", "old").stdout.starts_with(event));
}

#[test]
fn removed_rows_exclusions_and_json_are_as_upstreams() {
    let sandbox = with_profiles();
    sandbox.write("sizes.mm_profdata", with_sizes(1000, 10));
    let diff = tool!(sandbox, "summarize", "diff sizes new -e work_");
    assert!(!diff.stdout.contains("work_product"));
    diff.prints("| -1µs | -100.00% | -1µs | -100.00% | -1 | +0 | -0ns | -0ns | -0ns |")
        .prints("| rlib | -10 bytes |");
    tool!(sandbox, "summarize", "summarize old -p 101").exits(1).tells("between 0 and 100");
    for (line, output) in
        [("summarize old --json", "old.json"), ("diff old new --json", "new.json")]
    {
        tool!(sandbox, "summarize", line).exits(0);
        assert!(!sandbox.text(output).contains(char::is_whitespace), "{line}");
    }
}

#[test]
fn crox_writes_one_line_keeps_pids_and_numbers_collapsed_threads_from_zero() {
    let sandbox = Sandbox::new();
    let mut threads = profile(|builder| {
        for (thread, start, end) in [(9, 0, 5000), (4, 1000, 9000), (7, 6000, 8000)] {
            builder.interval("Task", "work", thread, start, end, |_| {});
        }
    });
    sandbox.write("other.mm_profdata", &threads);
    tool!(sandbox, "crox", "other other --collapse-threads").exits(0);
    assert!(!sandbox.text("chrome_profiler.json").contains(['\n', ' ']));
    let trace = json_file(&sandbox, "chrome_profiler.json");
    assert_eq!(each(&trace, "tid"), json!([0, 1, 0, 0, 0, 1, 0, 0]));
    assert_eq!(each(&trace, "pid"), json!([0, 0, 0, 0, 0, 0, 0, 0]));
    assert_eq!(trace[3]["name"], "process_sort_index");

    let metadata = br#"{"start_time":0,"process_id":1,"cmd":"rustc --crate-name app "}"#;
    let start = threads.windows(2).position(|window| window == b"{\"").unwrap();
    let len = threads[start..].iter().position(|&byte| byte == 0xFF).unwrap();
    threads[start..][..len].fill(b' ');
    threads[start..][..metadata.len()].copy_from_slice(metadata);
    sandbox.write("rustc.mm_profdata", threads);
    tool!(sandbox, "crox", "rustc").exits(0);
    assert_eq!(json_file(&sandbox, "chrome_profiler.json")[3]["args"], json!({"name": "app"}));
}

#[cfg(unix)]
#[test]
fn outputs_are_as_private_as_the_profile() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = with_profiles();
    let private = std::fs::Permissions::from_mode(0o600);
    std::fs::set_permissions(sandbox.path("new.mm_profdata"), private).unwrap();
    tool!(sandbox, "crox", "old new").exits(0);
    tool!(sandbox, "flamegraph", "new").exits(0);
    tool!(sandbox, "stack_collapse", "new").exits(0);
    tool!(sandbox, "summarize", "diff new old --json").exits(0);
    tool!(sandbox, "mmedit", "truncate new").exits(0);
    for output in [
        "chrome_profiler.json",
        "rustc.svg",
        "out.stacks_folded",
        "old.json",
        "new.truncated.mm_profdata",
    ] {
        assert_eq!(sandbox.path(output).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn diff_reads_the_json_it_was_given() {
    let sandbox = with_profiles();
    tool!(sandbox, "summarize", "summarize old.mm_profdata --json").exits(0);
    sandbox.write("old.mm_profdata", compilation(1));
    tool!(sandbox, "summarize", "diff old.json new --json").exits(0);
    let check = &json_file(&sandbox, "new.json")["query_data"][0];
    assert_eq!(
        (&check["self_time"], &check["self_time_change"]),
        (&json!({"duration": {"secs": 0, "nanos": 2000}, "is_positive": true}), &json!(500.0))
    );
    tool!(sandbox, "summarize", "diff new old.json --json").exits(0).tells("old.diff.json");
    assert_eq!(json_file(&sandbox, "old.json")["total_time"]["nanos"], 1000);
}

#[test]
fn outputs_have_upstreams_names_and_survive_a_mistyped_path() {
    let sandbox = with_profiles();
    for stem in ["new", "mistyped"] {
        let code = i32::from(stem == "mistyped");
        tool!(sandbox, "crox", &format!("{stem} --minimum-duration 1")).exits(code);
        tool!(sandbox, "flamegraph", stem).exits(code);
        tool!(sandbox, "stack_collapse", stem).exits(code);
        let trace = json_file(&sandbox, "chrome_profiler.json");
        assert_eq!(
            trace[1],
            json!({"name": "compile", "cat": "GenericActivity", "ph": "X", "ts": 0, "dur": 3, "pid": 0, "tid": 1, "args": null})
        );
        assert!(sandbox.text("rustc.svg").contains("check (2,400 ns"));
        assert_eq!(
            sandbox.text("out.stacks_folded"),
            "rustc;compile 300\nrustc;compile;check 2400\nrustc;compile;parse 300\n"
        );
    }
}

#[test]
fn mmview_prints_blocks_and_mmedit_truncates() {
    let sandbox = with_profiles();
    tool!(sandbox, "mmview", "new -t 1").prints("{\n kind: GenericActivity,\n label: compile,\n additional_data: [],\n payload: 0 μs - 3 μs,\n thread_id: 1,\n}\n");
    assert_eq!(tool!(sandbox, "mmview", "new -t 2").stdout, "");

    sandbox.write(
        "long.mm_profdata",
        profile(|builder| {
            (0..20_000).for_each(|time| _ = builder.instant("Tick", "tick", 1, time))
        }),
    );
    tool!(sandbox, "mmedit", "truncate long").exits(0);
    assert_eq!(
        sandbox.run("check long.truncated.mm_profdata --format json").exits(0).json()[0]["instants"],
        8192
    );
}
