//! `diff` and `aggregate`.

use crate::support::*;

#[test]
fn rows_that_come_and_go_are_marked() {
    let sandbox = Sandbox::new();
    let other = profile(|builder| {
        _ = builder.interval("Query", "check", 1, 0, 600, |_| {}).interval(
            "Query",
            "lint",
            1,
            600,
            650,
            |_| {},
        )
    });
    sandbox
        .write("a.mm_profdata", plain())
        .write("b.mm_profdata", other)
        .write("empty.mm_profdata", profile(|_| {}));
    sandbox
        .run("diff a b")
        .exits(0)
        .prints("400ns 600ns +200ns +50.00% 1 1 +0 check")
        .prints("0ns 50ns +50ns new 0 1 +1* lint")
        .prints("gone 1 0 -1* parse");
    sandbox.run("diff a a").prints("400ns 400ns +0ns +0.00% 1 1 +0 check");
    for format in ["table", "json", "csv", "markdown"] {
        let shown = sandbox.run(&format!("diff empty b --format {format}")).prints("new").stdout;
        assert!(!shown.contains("NaN") && !shown.contains("inf"), "{shown}");
    }
}

#[test]
fn only_what_exceeds_the_spread_is_marked_or_fails() {
    let sandbox = Sandbox::new();
    for (side, times) in
        [("old", [380, 400, 420]), ("noisy", [410, 500, 590]), ("slow", [590, 600, 610])]
    {
        sandbox.write_runs(side, times);
    }
    sandbox
        .run("diff old noisy --metric time --fail-above 5")
        .exits(0)
        .prints("400ns (380ns..420ns) 500ns (410ns..590ns) +100ns +25.00%");
    sandbox
        .run("diff old slow --metric time --fail-above 5")
        .exits(1)
        .prints("+200ns* +50.00%")
        .tells("more than 5%");
    sandbox.run("diff old slow --metric time --fail-above 25").exits(0);
    sandbox.run("diff old/app-380 noisy/mmprof-runs/1 --metric time --fail-above 5").exits(1);
    sandbox.write("cut.mm_profdata", &plain()[..plain().len() - 30]);
    sandbox.run("diff old cut --metric time --fail-above 5").exits(1).tells("prove nothing");
    let listed =
        sandbox.run("diff --base old/app-380 old/mmprof-runs/2 --change slow --format json").json();
    assert_eq!(
        listed["rows"][0]["time"]["before"],
        serde_json::json!({"min": 380, "median": 400, "max": 420, "runs": 2})
    );
    sandbox
        .run("diff old slow --format markdown")
        .prints("| +200ns\\* | +50.00% | 1 | 1 | +0 | `check` |");
    sandbox.run("aggregate old").exits(0).prints("380ns 400ns 420ns 10.0% 1 check");
    let row = &sandbox.run("aggregate old --format json").json()["rows"][0];
    assert_eq!((row["key"].as_str(), row["time"]["median"].as_u64()), (Some("check"), Some(400)));
}

#[test]
fn processes_of_one_name_add_up() {
    let sandbox = Sandbox::new();
    for (directory, workers) in [("two", 2), ("eight", 8)] {
        for pid in 100..100 + workers {
            sandbox.write(&format!("{directory}/worker-{pid}.mm_profdata"), plain());
        }
    }
    sandbox.run("diff two eight --metric time --fail-above 20").exits(1).prints("2.00µs -> 8.00µs");
}

#[test]
fn directories_and_saved_summaries_pair_by_crate() {
    let sandbox = Sandbox::new();
    sandbox.write("old/a-111.mm_profdata", plain()).write("old/b-112.mm_profdata", plain());
    sandbox
        .write("new/b-221.mm_profdata", compilation(900))
        .write("new/a-222.mm_profdata", plain())
        .write("new/c-223.mm_profdata", plain());
    sandbox.run("summarize old --format json -o old.json").exits(0);
    for base in ["old", "old.json"] {
        sandbox
            .run(&format!("diff {base} new"))
            .exits(0)
            .prints("+500ns +125.00% 1 1 +0 b: check")
            .prints("new 0 3 +3* c\n");
    }
    sandbox.run("diff old.json new --by item").exits(1).tells("give the profile");
}

#[test]
fn upstreams_json_is_read_itself() {
    let sandbox = Sandbox::new();
    let results = analyzeme::ProfilingData::from_paged_buffer(compilation(100), None)
        .unwrap()
        .perform_analysis();
    sandbox
        .write("a.json", format!("\u{FEFF}{}", serde_json::to_string(&results).unwrap()))
        .write("a.mm_profdata", plain());
    sandbox.run("diff a.json a.mm_profdata").prints("100ns 400ns +300ns");
    sandbox.write("other.json", "{}").run("diff other.json a").exits(1).tells("is not a summary");
}
