//! `summarize`, `check`, `repair`, `events`, `pack`, and the conventions that all commands share.

use crate::support::*;
use serde_json::json;
use std::process::Stdio;

fn with_plain() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app-0001234.mm_profdata", plain());
    sandbox
}

#[test]
fn summarize_shows_each_key() {
    let sandbox = with_plain();
    let summarize = |flags: &str| sandbox.run(&format!("summarize app-0001234 {flags}")).exits(0);
    summarize("")
        .prints("app: wall 1.00µs, busy 1.00µs on 1 thread, idle gaps 0ns")
        .prints("400ns 40.0% 400ns 1 check");
    summarize("--top 1").prints("600ns 60.0% 2 (2 more)");
    summarize("--top 1 --sort total").prints("300ns 30.0% 1.00µs 1 compile");
    summarize("--by item")
        .prints("400ns 40.0% 400ns 1 app::b")
        .prints("300ns 30.0% 1.00µs 1 <no item>");
    summarize("--by kind").prints("700ns 70.0% 700ns 2 Query");
    summarize("--by thread").prints("1.00µs 100.0% 1.00µs 3 1");
    summarize("--by crate").prints("1.00µs 100.0% 1.00µs 3 app");
    summarize("--kind Query --from 0.3us --to 600").prints("100ns 50.0% 100ns 1 parse");
    summarize("--format csv --label check")
        .prints("label,self,total,count,cache_hits,unit\ncheck,400,400,1,0,ns\n");

    let saved = summarize("--format json").json();
    assert_eq!(saved["metadata"]["cmd"], "app ");
    assert_eq!(
        serde_json::from_value::<analyzeme::AnalysisResults>(saved).unwrap().query_data.len(),
        3
    );
}

#[test]
fn phases_split_the_busy_time() {
    let bytes = profile(|builder| {
        builder.interval("Query", "typeck", 1, 0, 100, |_| {});
        builder.interval("GenericActivity", "codegen_crate", 1, 100, 600, |inside| {
            inside.interval("Query", "layout_of", 1, 200, 300, |_| {});
        });
        builder.interval(
            "GenericActivity",
            "self_profile_alloc_query_strings",
            1,
            600,
            650,
            |_| {},
        );
        builder.interval("GenericActivity", "link", 1, 700, 900, |_| {}).interval(
            "GenericActivity",
            "LLVM_passes",
            2,
            200,
            350,
            |_| {},
        );
    });
    let ran = Sandbox::new()
        .write("a.mm_profdata", bytes)
        .run("summarize a --by item")
        .tells("query-keys");
    ran.prints("wall 900ns, busy 1.00µs on 2 threads, idle gaps 50ns\nof 450ns of work: front end 22.2%, codegen 22.2%, linking 44.5%, profiler 11.1%; another 550ns only waited");
}

#[test]
fn the_profilers_own_queries_belong_to_no_item() {
    let bytes = profile(|builder| {
        builder.interval("Query", "typeck\x1Eapp::main", 1, 0, 100, |_| {});
        builder.interval(
            "GenericActivity",
            "self_profile_alloc_query_strings",
            1,
            100,
            400,
            |inside| {
                inside.interval("Query", "module_children\x1Ecore::arch", 1, 100, 400, |_| {});
            },
        );
    });
    Sandbox::new()
        .write("a.mm_profdata", bytes)
        .run("summarize a --by item")
        .prints("300ns 75.0% 300ns 1 <the profiler itself>\n");
}

#[cfg(unix)]
#[test]
fn redirections_and_links_are_seen_through() {
    let sandbox = with_plain();
    let file =
        |name| std::fs::File::options().read(true).append(true).open(sandbox.path(name)).unwrap();
    run(sandbox
        .mmprof("summarize - -o app-0001234.mm_profdata")
        .stdin(file("app-0001234.mm_profdata")))
    .exits(1)
    .tells("is an input");
    run(sandbox
        .write("log", "earlier\n")
        .mmprof("summarize app-0001234 -o /dev/stdout")
        .stdout(file("log")))
    .exits(0);
    assert!(sandbox.text("log").starts_with("earlier\napp: wall"));

    sandbox.write("real/a.mm_profdata", plain()).write("outer/empty", "");
    std::os::unix::fs::symlink("../real", sandbox.path("outer/link")).unwrap();
    sandbox.run("summarize outer").exits(0).prints("check");
    sandbox.run("archive put key outer --store real").exits(1).tells("a link");
    sandbox.run("archive put key outer/link --store real").exits(0);
    assert_eq!(sandbox.run("archive prune --keep 0s --store outer").exits(0).stdout, "");
}

#[test]
fn a_directory_goes_on_past_a_bad_file_and_skips_probes() {
    let sandbox = with_plain();
    sandbox
        .write("sub/lib-0000007.mm_profdata", plain())
        .write("bad.mm_profdata", "text")
        .write("___-0000008.mm_profdata", plain());
    sandbox
        .run("summarize . absent --by crate")
        .exits(0)
        .prints("2 profiles")
        .prints("50.0% 1.00µs 3 lib")
        .tells("bad.mm_profdata` is not a profile")
        .tells("absent");
    sandbox.run("summarize absent").exits(1).tells("absent.mm_profdata");
    sandbox.run("summarize").exits(2);
    sandbox.run("events .").exits(1).tells("holds 3 profiles");
}

#[test]
fn other_counters_never_print_as_time() {
    let sandbox = with_plain();
    sandbox.write("faults.mm_profdata", counting_faults());
    let shown = sandbox.run("summarize faults").prints("busy 1000 pf").prints("Self pf").stdout
        + &sandbox.run("events faults").stdout;
    assert!(!shown.contains("0ns") && !shown.contains("µs") && !shown.contains("wall"), "{shown}");
    sandbox.run("export faults --format chrome").exits(1).tells("counts pf");
    sandbox.run("diff faults app-0001234").exits(1).tells("mix the counters");
}

#[test]
fn labels_act_on_no_terminal_or_spreadsheet() {
    let sandbox = Sandbox::new();
    sandbox.write("odd.mm_profdata", odd_labels());
    for line in [
        "summarize odd",
        "events odd",
        "diff odd odd",
        "diff odd odd --format markdown",
        "aggregate odd",
    ] {
        assert!(!sandbox.run(line).prints(r"two\nlines").stdout.contains('\x1b'), "{line}");
    }
    for line in ["summarize odd", "events odd", "diff odd odd", "aggregate odd"] {
        sandbox.run(&format!("{line} --format csv")).prints("'=1+1");
    }
    assert_eq!(
        sandbox.run("events odd --format jsonl --from 100 --to 200").json()["label"],
        ODD_LABELS[1]
    );
}

#[test]
fn check_and_repair_tell_damage_by_their_exit_code() {
    let sandbox = with_plain();
    sandbox
        .run("check app-0001234")
        .exits(0)
        .prints("events 3 intervals, 0 instants")
        .prints("closed cleanly")
        .prints("findings none");
    let bytes = plain();
    sandbox.write("cut.mm_profdata", &bytes[..bytes.len() - 30]);
    let checked = sandbox.run("check cut --format json").exits(3).json();
    assert_eq!(
        checked[0]["findings"][0],
        json!({"kind": "cut-page", "offset": bytes.len() - 30, "events": 1})
    );
    sandbox.run("check cut absent").exits(1).prints("cut.mm_profdata");

    sandbox
        .run("repair cut -o whole.mm_profdata")
        .exits(3)
        .tells("events kept: 2, lost: at least 1");
    sandbox.run("check whole --strict --no-map").exits(0);
    sandbox.run("repair cut -o ./cut.mm_profdata").exits(1).tells("is an input");
    assert_eq!(sandbox.read("cut.mm_profdata").len(), bytes.len() - 30);
}

#[test]
fn a_packed_file_opens_from_a_path_or_standard_input() {
    let sandbox = with_plain();
    sandbox.run("pack app-0001234 -o app.mmz").exits(0);
    sandbox.run("unpack app.mmz -o back").exits(0);
    assert_eq!(sandbox.read("back"), plain());
    run(sandbox.mmprof("summarize -").stdin(std::fs::File::open(sandbox.path("app.mmz")).unwrap()))
        .prints("400ns 40.0%");

    let packed = sandbox.read("app.mmz");
    sandbox.write("cut.mmz", &packed[..packed.len() - 1]);
    sandbox.run("unpack cut.mmz -o back").exits(1).tells("is truncated").tells("--salvage");
    sandbox.run("unpack cut.mmz -o saved --salvage").exits(3);
    assert_eq!([sandbox.read("back"), sandbox.read("saved")], [plain(), plain()]);
    sandbox.run("check cut.mmz").exits(3).prints("compressed data is truncated");
}

#[test]
fn a_closed_pipe_ends_quietly_and_a_full_disk_does_not() {
    let many = profile(|builder| {
        (0..20_000).for_each(|time| _ = builder.instant("Tick", "tick", 1, time))
    });
    let sandbox = Sandbox::new();
    let mut child = sandbox
        .write("many.mm_profdata", many)
        .mmprof("events many")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    if cfg!(target_os = "linux") {
        sandbox
            .run("summarize many -o /dev/full")
            .exits(1)
            .tells("cannot write `/dev/full`: No space left");
    }
}

#[test]
fn help_has_examples_and_shells_have_completions() {
    let sandbox = Sandbox::new();
    for command in "record summarize diff aggregate compare export events check repair pack unpack archive completions".split(' ') {
        sandbox.run(&format!("{command} --help")).exits(0).prints(&format!("mmprof {command} ")).prints("Example");
    }
    sandbox.run("completions bash").exits(0).prints("--fail-above");
}
