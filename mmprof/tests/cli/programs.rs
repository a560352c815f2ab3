//! The profile of a program that is not rustc.

use crate::report::each;
use crate::support::*;
use serde_json::{Value, json};

/// Thread 1 has intervals, thread 2 only instants and integers. Two requests overlap, and one hangs.
fn server() -> Sandbox {
    let bytes = profile(|builder| {
        builder.integer("Heap", "bytes", 1, 64);
        for (arg, start, end) in [("a.js", 100, 200), ("b.js", 200, 500), ("a.js", 500, 540)] {
            builder.interval("Query", &format!("link\x1E{arg}"), 1, start, end, |_| {});
        }
        builder.interval("GenericActivity", "join_worker_thread", 1, 600, 700, |_| {});
        builder.integer("Heap", "bytes", 1, 128).instant("QueryCacheHit", "hit", 1, 710);
        builder.instant("Mark", "ready\x1Enow", 2, 50);
        builder.instant("MeasuremeGauge", "depth", 2, 60).integer("MeasuremeGauge", "depth", 2, 0);
        for (id, start, end) in [("request\x1E/a", 110, 400), ("request\x1E/b", 150, 900)] {
            builder.instant("MeasuremeSpan", id, 2, end).integer("MeasuremeSpan", id, 2, start);
            builder.integer("MeasuremeSpanStart", id, 1, start);
        }
        builder.integer("MeasuremeSpanStart", "request\x1E/c", 1, 400);
    });
    let sandbox = Sandbox::new();
    sandbox.write("server.mm_profdata", bytes);
    sandbox
}

fn chrome(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let trace = sandbox.run(&format!("export server --format chrome {flags}")).exits(0).json();
    let others = trace.as_array().unwrap().iter().filter(|it| it["ph"] != "X" && it["ph"] != "M");
    let line =
        |it: &Value| ["ph", "name", "ts", "id2", "args"].map(|key| it[key].to_string()).join(" ");
    others.map(|it| line(it).replace('"', "").replace(" null", "").replace("local:", "#")).collect()
}

#[test]
fn chrome_shows_instants_counters_and_spans() {
    let sandbox = server();
    let expected = [
        "C bytes 0.1 {value:64}",
        "C bytes 0.7 {value:128}",
        "i ready 0.05 {arg0:now}",
        "C depth 0.06 {value:0}",
        "b request 0.11 {#1} {arg0:/a}",
        "e request 0.4 {#1}",
        "b request 0.15 {#2} {arg0:/b}",
        "e request 0.9 {#2}",
        "b request 0.4 {#3} {arg0:/c,never_ended:true}",
        "e request 0.9 {#3}",
    ];
    assert_eq!(chrome(&sandbox, ""), expected);
    assert_eq!(chrome(&sandbox, "--cache-hits")[2], "i hit 0.71");
    assert_eq!(chrome(&sandbox, "--kind QueryCacheHit"), ["i hit 0.71"]);
    assert_eq!(chrome(&sandbox, "--to 105ns"), [expected[0], expected[2], expected[3]]);
    assert_eq!(
        chrome(&sandbox, "--max-events 1"),
        ["b request 0.15 {#1} {arg0:/b}", "e request 0.9 {#1}"]
    );
    // Four intervals and three spans leave room for two more.
    assert_eq!(chrome(&sandbox, "--max-events 9"), [&expected[..2], &expected[4..]].concat());
    assert_eq!(chrome(&sandbox, "--min-duration 1ns"), [&expected[..2], &expected[3..]].concat());
}

#[test]
fn perfetto_gives_spans_that_overlap_tracks_of_their_own() {
    let sandbox = server();
    let probe = "import perfetto.protos";
    let Some(python) = sandbox.python(probe, "Python's `perfetto` package") else { return };
    sandbox.write("read.py", include_str!("read_perfetto.py"));
    sandbox.run("export server --format perfetto -o out").exits(0);
    let read = run(&mut sandbox.command(&python, "read.py out")).exits(0).stdout;
    let expected = [
        "server/bytes = 128 at 700",
        "server/bytes = 64 at 100",
        "server/depth = 0 at 60",
        "server/request MeasuremeSpan request 110 400 ['/a']",
        "server/request MeasuremeSpan request 150 900 ['/b']",
        "server/request MeasuremeSpan request 400 900 ['/c', 'true']",
        "server/thread 2 Mark ready 50 50 ['now']",
    ];
    assert_eq!(Vec::from_iter(read.lines().filter(|it| !it.contains("thread 1"))), expected);
}

#[test]
fn summaries_have_percentiles_arguments_and_spans() {
    let sandbox = server();
    let table =
        sandbox.run("summarize server --percentiles").prints("3 0 40ns 100ns 300ns 300ns link");
    table.prints("1.54µs 3 290ns 290ns 750ns 750ns request (1 never ended)");
    let csv = "label,self,total,count,cache_hits,unit,min,p50,p99,max\nlink,440,440,3,0,ns,40,100,300,300\n";
    sandbox.run("summarize server --percentiles --format csv").prints(csv);
    sandbox.run("summarize server --format csv").prints("unit\nlink,440,440,3,0,ns\n");

    let by_arg = sandbox.run("summarize server --by arg --percentiles --format json").json();
    assert_eq!(each(&by_arg["rows"], "key"), json!(["b.js", "a.js", "<no argument>"]));
    assert_eq!(each(&by_arg["rows"], "min"), json!([300, 40, 100]));
    assert_eq!(each(&by_arg["spans"], "key"), json!(["/b", "/c", "/a"]));

    sandbox.run("archive put key server").exits(0);
    sandbox.run("summarize key").prints("1.54µs 3 request");
    sandbox.run("summarize key --percentiles --by crate").prints("40ns 100ns 300ns 300ns server");
    sandbox.run("summarize server --format json -o saved.json").exits(0);
    sandbox.run("summarize saved.json --percentiles").exits(1).tells("give the profile");
}

#[test]
fn summaries_have_gauges_and_spans_in_any_time_range() {
    let sandbox = server();
    for range in ["", "--from 0", "--to 5m", "--from 0 --to 2h"] {
        sandbox.run(&format!("summarize server {range}")).prints("1 0 0.0 0 depth");
        let csv = sandbox.run(&format!("summarize server --format csv {range}"));
        csv.prints("\nrequest (async span),0,1540,3,0,ns\n");
    }
    assert!(!sandbox.run("summarize server --from 61ns").stdout.contains("depth"));
    let clipped = sandbox.run("summarize server --percentiles --from 390ns --to 399ns");
    clipped.prints("18ns 2 290ns 290ns 750ns 750ns request").prints("300ns 300ns 300ns 300ns link");

    let samples = profile(|builder| {
        for value in [4, 10, 1] {
            builder.instant("MeasuremeGauge", "depth", 1, 5).integer(
                "MeasuremeGauge",
                "depth",
                1,
                value,
            );
        }
    });
    sandbox.write("more.mm_profdata", samples).run("summarize more --format json -o more.json");
    sandbox.run("summarize server more.json").prints("4 0 3.8 10 depth");
}

/// Equal polls, a span for the whole run, a tiny one, and `count` requests.
fn service(count: u64, request: u64, tiny: u64) -> Vec<u8> {
    profile(|builder| {
        builder.interval("app", "app: request", 1, 0, 1000, |_| {});
        let requests = (0..count).map(|_| ("app: request", request));
        for (label, end) in requests.chain([("app: serve", 1_000_000), ("app: tiny", tiny)]) {
            builder.integer("MeasuremeSpanEnd", label, 1, end).integer(
                "MeasuremeSpan",
                label,
                1,
                0,
            );
        }
    })
}

#[test]
fn the_gate_judges_the_mean_time_of_each_async_span() {
    let sandbox = Sandbox::new();
    sandbox.write("old.mm_profdata", service(100, 8, 1));
    sandbox
        .write("slow.mm_profdata", service(5, 103, 1))
        .write("same.mm_profdata", service(200, 8, 5));
    let failed = sandbox.run("diff old slow --fail-above 20").exits(1);
    failed
        .prints("8ns 103ns +95ns +1187.50% 100 5 -95* app: request")
        .tells("`app: request` went from 8ns to 103ns");
    sandbox.run("diff old same --fail-above 20").exits(0);
    sandbox.run("diff slow old --fail-above 20").exits(0);
    sandbox.run("diff old slow --fail-above 20 --label serve").exits(0);
    sandbox
        .run("diff old slow --format csv")
        .prints("\napp: request (async span mean),both,ns,8,8,8,103,");
    let json = sandbox.run("diff old slow --fail-above 20 --format json").json();
    assert_eq!(
        (&json["gate"]["spans"], &json["spans"][0]["value"]["change"]),
        (&json!(["app: request"]), &json!(95))
    );
    sandbox.run("aggregate old slow").prints("8ns 55ns 103ns");
    sandbox.run("archive put key old").exits(0);
    sandbox.run("diff key slow --fail-above 20").exits(1);
}

#[test]
fn neither_requests_in_flight_nor_a_time_range_lower_the_mean_of_a_span() {
    let sandbox = Sandbox::new();
    for (name, duration, in_flight) in [("old", 20, 0), ("new", 100, 100)] {
        let requests = profile(|builder| {
            builder.instant("MeasuremeSpan", "request", 1, duration).integer(
                "MeasuremeSpan",
                "request",
                1,
                0,
            );
            (0..in_flight)
                .for_each(|_| _ = builder.integer("MeasuremeSpanStart", "request", 1, 99));
        });
        sandbox.write(&format!("{name}.mm_profdata"), requests);
    }
    for range in ["", "--from 19ns"] {
        sandbox.run(&format!("diff old new --fail-above 20 {range}")).exits(1).prints("20ns 100ns");
    }
}

#[test]
fn a_label_matches_after_its_kind_and_after_nothing_else() {
    let bytes = profile(|builder| {
        for (kind, label, start) in
            [("Task", "parse", 0), ("Task", "error: parse", 10), ("app", "app: parse", 20)]
        {
            builder.interval(kind, label, 1, start, start + 5, |_| {}).instant(
                kind,
                label,
                1,
                start + 5,
            );
        }
    });
    let sandbox = Sandbox::new();
    sandbox.write("app.mm_profdata", bytes);
    for (command, count) in [("summarize", 2), ("events", 4)] {
        let shown = sandbox.run(&format!("{command} app --label parse")).stdout;
        assert!(shown.matches("parse").count() == count && !shown.contains("error"), "{shown}");
    }
}

#[test]
fn a_damaged_name_is_read_only_by_a_command_that_shows_it() {
    let mut bytes = profile(|builder| {
        builder.interval("Task", "work", 1, 0, 10, |_| {}).instant("Log", "a late line", 1, 500);
    });
    let at = bytes.windows(4).position(|window| window == b"late").unwrap();
    bytes[at] = 0xC0;
    let sandbox = Sandbox::new();
    sandbox.write("app.mm_profdata", bytes);
    for line in ["events app", "export app --format chrome"] {
        sandbox.run(line).exits(0).tells("not UTF-8");
    }
    for line in [
        "events app --to 100ns",
        "export app --format chrome --max-events 1",
        "export app --format folded",
    ] {
        assert!(!sandbox.run(line).exits(0).stderr.contains("UTF-8"), "{line}");
    }
}

#[test]
fn nothing_is_said_of_compilers() {
    let sandbox = server();
    for by in ["label", "item"] {
        let ran = sandbox.run(&format!("summarize server --by {by}")).exits(0);
        for word in ["front end", "linking", "wait", "rustc"] {
            assert!(!(ran.stdout.clone() + &ran.stderr).contains(word), "{word}: {}", ran.stdout);
        }
    }
    for line in ["diff server server", "aggregate server server"] {
        assert!(!sandbox.run(line).prints("join_worker_thread").stdout.contains("wait"));
    }
    sandbox.run("report server").exits(1).tells("not a profile of rustc");
}

#[test]
fn threads_go_by_their_names() {
    let sandbox = Sandbox::new();
    let profiler = measureme::Profiler::new(sandbox.path("app")).unwrap();
    let text = profiler.alloc_string("work");
    let id = measureme::EventId::from_label(text);
    drop(profiler.start_recording_interval_event(text, id, 7));
    profiler.record_instant_event(text, id, 8);
    profiler.name_thread(7, "\"busy\"");
    profiler.name_thread(8, "idle");
    drop(profiler);
    sandbox.run("pack app -o app.mmz").exits(0);
    sandbox.run("summarize app.mmz --by thread").prints("7 (\"busy\")");
    let trace = sandbox.run("export app.mmz --format chrome").json();
    let names = trace.as_array().unwrap().iter().filter(|it| it["name"] == "thread_name");
    assert_eq!(Vec::from_iter(names.map(|it| &it["args"]["name"])), ["\"busy\"", "idle"]);
}
