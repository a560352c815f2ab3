//! `report --format html`.

use crate::support::*;
use serde_json::{Value, json};

const MILLI: u64 = 1_000_000;

fn unit(name: &str, start: u64, end: u64, waited_for: &[usize]) -> Value {
    let waits = Vec::from_iter(waited_for.iter().map(|unit| json!({"unit": unit, "until": "end"})));
    json!({"name": name, "is_own": true, "status": "succeeded", "start": start * MILLI, "end": end * MILLI, "waited_for": waits})
}

fn log(command: &str, units: &[Value]) -> Value {
    json!({"version": 1, "command": command, "start_time": 0, "wall_time": units[units.len() - 1]["end"],
        "scope": "full", "status": "succeeded", "cores": 2, "units": units, "packages": []})
}

fn write_page(sandbox: &Sandbox, command: &str, units: &[Value], profile: Vec<u8>) {
    sandbox
        .write("build/mmprof-build.json", log(command, units).to_string())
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
fn a_crowded_page_answers_a_readers_questions() {
    let sandbox = Sandbox::new();
    let mut units = vec![unit("syn", 0, 2000, &[]), unit("regex_automata", 0, 7900, &[])];
    units[0]["metadata_ready"] = (1000 * MILLI).into();
    units.extend((0..20).map(|at| unit(&format!("tiny{at}"), 2000 + at, 2001 + at, &[])));
    units.extend([unit("serde_derive", 8000, 9000, &[0]), unit("app", 9000, 15_000, &[22])]);
    units[22]["waited_for"][0]["until"] = "metadata".into();
    units.iter_mut().for_each(|unit| unit["is_own"] = (unit["name"] == "app").into());
    (units[23]["target"], units[23]["profile"]) = ("app".into(), "build/app-1.mm_profdata".into());

    let large = [("app::slow", 4000), ("core::sort", 500), ("app::quick", 100)];
    let large = large.map(|(name, millis)| (name.to_owned(), millis * MILLI));
    let small = (0..300).map(|at| (format!("app::small{at}"), MILLI));
    let tiny = (0..5).map(|at| (format!("app::tiny{at}"), 10));
    let work = profile(|builder| {
        let mut now = 0;
        for (name, time) in large.into_iter().chain(small).chain(tiny) {
            let key = name.replacen("::", "[ab82]::", 1);
            builder.interval(
                "Query",
                &format!("typeck\x1EDefId(0:1 ~ {key})"),
                1,
                now,
                now + time,
                |_| {},
            );
            now += time;
        }
    });
    let copies = [json!({"name": "app::quick::<u8>", "llvm_time": 5})];
    let names = json!({
        "functions": [{"path": "app::quick", "copies": 7, "size": 70, "largest_copies": copies}],
        "definitions": {
            "app::slow": {"kind": "item", "location": "src/lib.rs:1023"},
            "app::quick": {"kind": "item", "location": "src/lib.rs:103"},
        },
    });
    sandbox.write("build/app-1.items.json", names.to_string());
    write_page(&sandbox, "cargo build", &units, work);
    sandbox.use_page(include_str!("question_page.py"), "page.html", "");
}

#[test]
fn every_kind_of_recording_has_a_page() {
    let sandbox = Sandbox::new();
    let write = |name: &str, edit: &dyn Fn(&mut Value)| {
        let units = [unit("base", 0, 1000, &[]), unit("app", 1000, 2000, &[0])];
        let mut log = log("cargo build", &units);
        edit(&mut log);
        sandbox.write(&format!("{name}/mmprof-build.json"), log.to_string());
        sandbox.run(&format!("report {name} --format html -o {name}.html")).exits(0);
    };
    for status in ["failed", "interrupted"] {
        write(status, &|log| {
            (log["status"], log["units"][1]["status"]) = (status.into(), status.into());
        });
    }
    write("rebuild", &|log| {
        log["scope"] = "rebuild".into();
        log["units"][0]["trigger"] = "file".into();
        log["units"][0]["reason"] = "the file `src/lib.rs` has changed".into();
        log["units"][0]["reuse"] = json!({"queries": 10, "queries_from_scratch": 100,
            "codegen_units": 0, "codegen_units_reused": 0});
        log["units"][1]["start"] = (1100 * MILLI).into();
    });
    write("dependencies", &|log| {
        let graph: [(_, _, &[usize]); 5] = [
            ("heavy", 1500, &[]),
            ("only_light", 1700, &[]),
            ("front", 1710, &[0]),
            ("light", 1720, &[0, 1]),
            ("app", 2000, &[2, 3]),
        ];
        let (mut units, mut packages, mut start) = (Vec::new(), Vec::new(), 0);
        for (index, (name, end, needs)) in graph.into_iter().enumerate() {
            let mut unit = unit(name, std::mem::replace(&mut start, end), end, needs);
            (unit["package"], unit["version"]) = (name.into(), "1.0.0".into());
            unit["is_own"] = (name == "app").into();
            units.push(unit);
            packages.push(
                json!({"name": name, "version": "1.0.0", "features": [], "earlier_time": 0,
                "manifest": (name == "app").then_some("Cargo.toml"),
                "dependencies": needs, "units": [index]}),
            );
        }
        (log["units"], log["packages"]) = (units.into(), packages.into());
    });
    write("fresh", &|log| (log["scope"], log["units"]) = ("rebuild".into(), json!([])));
    sandbox.package(".", "app", "[workspace]", "pub fn shown() {}");
    sandbox.run("record -o profiles -- check").exits(0);
    std::fs::remove_file(sandbox.path("profiles/mmprof-build.json")).unwrap();
    sandbox.run("report profiles --format html -o profiles.html").exits(0);
    sandbox.use_page(include_str!("odd_pages.py"), "", "");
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
