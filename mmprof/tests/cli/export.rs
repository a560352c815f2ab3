//! `export`.

use crate::support::*;
use serde_json::{Value, json};

fn intervals(trace: &Value) -> Vec<&Value> {
    trace.as_array().unwrap().iter().filter(|event| event["ph"] == "X").collect()
}

#[test]
fn chrome_has_one_event_for_each_interval() {
    let sandbox = Sandbox::new();
    sandbox.write("app-111.mm_profdata", plain()).write("odd-112.mm_profdata", odd_labels());
    let trace = sandbox.run("export . --format chrome").json();
    let parse = json!({"name": "parse", "cat": "Query", "ph": "X", "ts": 0.1, "dur": 0.3, "pid": 0, "tid": 1, "args": {"arg0": "app::a"}});
    assert_eq!((intervals(&trace).len(), intervals(&trace)[0]), (7, &parse));
    assert_eq!(
        (&intervals(&trace)[5]["name"], &intervals(&trace)[5]["pid"]),
        (&json!(ODD_LABELS[2]), &json!(1))
    );
    let names: Vec<_> = trace
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|event| event["args"]["name"].as_str())
        .collect();
    assert_eq!(names, ["app", "thread 1", "odd", "thread 1"]);

    let count = |flags: &str| {
        intervals(
            &sandbox.run(&format!("export . --format chrome {flags}")).tells("dropped").json(),
        )
        .len()
    };
    assert_eq!(
        [count("--max-events 2"), count("--max-events 5"), count("--min-duration 0.3us")],
        [2, 5, 3]
    );
    sandbox.run("export . --format folded --max-events 2").exits(2);
}

#[test]
fn arguments_are_escaped_for_json() {
    let bytes = profile(|builder| {
        _ = builder.interval("Task", "a\x1E\"\x1E\\\x1E\n\x1Eé", 1, 0, 9, |_| {})
    });
    let trace = Sandbox::new().write("a.mm_profdata", bytes).run("export a --format chrome").json();
    assert_eq!(trace[0]["args"], json!({"arg0": "\"", "arg1": "\\", "arg2": "\n", "arg3": "é"}));
}

#[test]
fn threads_that_never_meet_share_a_row() {
    let bytes = profile(|builder| {
        [(1, 0, 50), (2, 20, 70), (3, 60, 90)].into_iter().for_each(|(thread, start, end)| {
            _ = builder.interval("Task", "a", thread, start, end, |_| {})
        })
    });
    let trace = Sandbox::new()
        .write("a.mm_profdata", bytes)
        .run("export a --format chrome --collapse-threads")
        .json();
    assert_eq!(intervals(&trace).iter().map(|event| &event["tid"]).collect::<Vec<_>>(), [1, 2, 1]);
}

#[test]
fn each_label_is_one_frame() {
    let sandbox = Sandbox::new();
    sandbox
        .write("odd.mm_profdata", odd_labels())
        .write("old.mm_profdata", plain())
        .write("new.mm_profdata", compilation(700));
    let folded = sandbox.run("export odd --format folded").stdout;
    assert_eq!(folded.lines().map(|line| line.split(';').count()).collect::<Vec<_>>(), [2; 4]);
    let svg = sandbox
        .run("export odd --format flamegraph")
        .prints("(100 ns, 25.00%)")
        .prints("&lt;b&gt;&amp;")
        .stdout;
    assert_eq!(svg.matches("(100 ns, 25.00%)").count(), 4);

    sandbox.run("export old --format folded --items").prints("old;compile;check app::b 400\n");
    sandbox.run("export new --base old --format folded").prints("new;compile;check 400 700\n");
    sandbox
        .run("export new --base old --format flamegraph")
        .prints("check (700 ns, 53.85%; +23.08%)");
}

/// Decodes with Perfetto's own definitions, and nests the slices as its viewer does.
#[test]
fn perfetto_reads_back_with_its_own_definitions() {
    let sandbox = Sandbox::new();
    let probe = "import perfetto.protos";
    let Some(python) = sandbox.python(probe, "Python's `perfetto` package") else { return };
    let ties = profile(|builder| {
        builder.interval("Task", "outer\x1Ex\x1E", 1, 10, 50, |inside| {
            inside
                .interval("Task", "first", 1, 10, 30, |_| {})
                .interval("Task", "empty", 1, 30, 30, |_| {})
                .interval("Task", "second", 1, 30, 50, |_| {});
        });
    });
    sandbox.write("app.mm_profdata", ties).write("read.py", include_str!("read_perfetto.py"));
    sandbox.run("export app --format perfetto -o app.pftrace").exits(0);
    let slices = run(&mut sandbox.command(&python, "read.py app.pftrace")).exits(0).stdout;
    let expected = [
        "app/thread 1 Task empty 30 30 []",
        "app/thread 1 Task first 10 30 []",
        "app/thread 1 Task outer 10 50 ['x', '']",
        "app/thread 1 Task second 30 50 []",
    ];
    assert_eq!(slices.lines().collect::<Vec<_>>(), expected);

    let builder = measureme::Profiler::builder().strategy(measureme::Strategy::Mapped);
    let running = builder.create(sandbox.path("app.mm_profdata")).unwrap();
    let _open = running.scope("open");
    sandbox.run("export app --format perfetto -o app.pftrace").exits(0);
    run(&mut sandbox.command(&python, "read.py app.pftrace")).exits(0).prints("['true']");
}

#[test]
fn text_that_turns_its_direction_is_escaped_in_stacks() {
    let bytes = profile(|builder| {
        _ = builder.interval("Task", "a\u{202E}b\u{2067}\u{200F}\u{2028}", 1, 0, 9, |_| {})
    });
    let sandbox = Sandbox::new();
    sandbox.write("x\u{202E}y.mm_profdata", bytes);
    for format in ["folded", "flamegraph"] {
        let ran = sandbox.run(&format!("export . --format {format}"));
        let ran = ran.prints(r"a\u{202e}b\u{2067}\u{200f}\u{2028}").prints(r"x\u{202e}y");
        assert!(!ran.stdout.contains(['\u{202E}', '\u{2067}', '\u{200F}', '\u{2028}']));
    }
}

#[test]
fn perfetto_gets_no_slice_deeper_than_it_can_nest() {
    let bytes = profile(|builder| {
        for level in (0..600).rev() {
            let label = if level < 50 { "outer" } else { "inner" };
            builder.interval("Task", label, 1, level, 2000 - level, |_| {});
        }
    });
    let sandbox = Sandbox::new();
    sandbox.write("a.mm_profdata", bytes);
    sandbox.run("export a --format perfetto -o out").exits(0).tells("folded 88 intervals");
    sandbox.run("export a --format perfetto -o out --label inner").tells("folded 38 intervals");
    assert_eq!(sandbox.run("export a --format perfetto -o out --label outer").exits(0).stderr, "");
}
