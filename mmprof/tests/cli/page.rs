//! `report --format html`.

use crate::support::*;
use serde_json::{Value, json};

const MILLI: u64 = 1_000_000;

fn unit(name: &str, start: u64, end: u64, waited_for: &[usize]) -> Value {
    let waits = Vec::from_iter(waited_for.iter().map(|unit| json!({"unit": unit, "until": "end"})));
    json!({"name": name, "is_own": true, "status": "succeeded", "start": start * MILLI, "end": end * MILLI, "waited_for": waits})
}

fn write_page(sandbox: &Sandbox, command: &str, units: &[Value], profile: Vec<u8>) {
    let log = json!({"version": 1, "command": command, "start_time": 0, "wall_time": units[units.len() - 1]["end"],
        "scope": "full", "status": "succeeded", "cores": 2, "units": units, "packages": []});
    sandbox
        .write("build/mmprof-build.json", log.to_string())
        .write("build/app-1.mm_profdata", profile);
    sandbox.run("report build --format html -o page.html").exits(0);
}

#[test]
fn the_page_works_by_keyboard_and_keeps_names_as_text() {
    let sandbox = Sandbox::new();
    let hostile = "</script><!--<img src=x onerror=alert(1)>{{data}}";
    let units =
        [unit("base", 0, 1000, &[]), unit("side", 100, 600, &[]), unit(hostile, 1000, 4000, &[0])];
    let work = profile(|builder| {
        builder
            .interval("Query", "typeck\x1Eapp::slow", 1, 0, 700, |inside| {
                inside.interval("GenericActivity", hostile, 1, 100, 300, |_| {});
            })
            .interval("Query", "typeck\x1Eapp::quick", 1, 700, 1000, |_| {});
    });
    let copies = [json!({"name": hostile, "llvm_time": 5})];
    let generic = json!({"path": "app::quick", "copies": 7, "largest_copies": copies});
    sandbox.write("build/app-1.items.json", json!({"functions": [generic]}).to_string());
    write_page(&sandbox, &format!("cargo build -p {}", hostile.replace(' ', ",")), &units, work);
    sandbox.use_page(include_str!("use_page.py"), "page.html", hostile);
}

#[test]
fn the_page_of_a_large_build_can_still_be_attached() {
    let (sandbox, long) = (Sandbox::new(), "x".repeat(300));
    let units = Vec::from_iter((0..900).map(|at| unit(&format!("u{at}{long}"), at, at + 1, &[])));
    let work = profile(|builder| {
        for at in 0..4000 {
            let item = format!("typeck\x1Eapp::f{at}{long}");
            builder.interval("Query", &item, 1, at * 100, at * 100 + 100, |inside| {
                inside.interval(
                    "Query",
                    &format!("q{at}{long}"),
                    1,
                    at * 100,
                    at * 100 + 99,
                    |_| {},
                );
            });
        }
    });
    write_page(&sandbox, "cargo build", &units, work);
    let page = sandbox.text("page.html");
    assert!(
        page.len() < 5_000_000 && page.contains("u899x") && page.contains("app::f0x"),
        "{}",
        page.len()
    );
}

#[test]
#[cfg(unix)]
fn record_hands_the_page_to_a_browser() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "pub fn shown() {}");
    let ran = run(sandbox.mmprof("record --open -- check").env("BROWSER", "true")).exits(0);
    ran.tells("the report is in");
    assert!(sandbox.text("target/mmprof/report.html").contains("app::shown"));
    run(sandbox.mmprof("record --open -- check").env("BROWSER", "no-such-browser"))
        .exits(0)
        .tells("open it yourself");
}
