//! `record` and `report` on builds with a planted cause. Those that link are in `linked`.

use crate::support::*;
use serde_json::{Value, json};

pub fn report(sandbox: &Sandbox) -> Value {
    sandbox.run("report target/mmprof/profiles --format json").exits(0).json()
}

pub fn each(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

fn named<'a>(report: &'a Value, name: &str) -> &'a Value {
    let mut units = report["units"].as_array().unwrap().iter();
    units.find(|unit| unit["name"] == name).unwrap_or_else(|| panic!("no `{name}` in {report:#}"))
}

/// The names of what a unit waited for, each with how far it had to get.
fn waits(report: &Value, name: &str) -> Vec<String> {
    let describe = |wait: &Value| {
        let other = &report["units"][wait["unit"].as_u64().unwrap() as usize];
        format!("{} {}", other["name"].as_str().unwrap(), wait["until"].as_str().unwrap())
    };
    let mut waits: Vec<_> =
        named(report, name)["waited_for"].as_array().unwrap().iter().map(describe).collect();
    waits.sort();
    waits
}

/// The member `app` uses `front`, which uses `heavy` and an old `util`, and a new `util`.
fn with_dependencies(heavy: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let app = "[dependencies]\nfront = { path = 'v/front', features = ['fast'] }\nutil = { path = 'v/new' }\n[workspace]\nexclude = ['v']";
    sandbox.package(".", "app", app, "pub use {front, util};");
    let front =
        "[features]\nfast = []\n[dependencies]\nheavy.path = '../heavy'\nutil.path = '../old'";
    sandbox.package("v/front", "front", front, "");
    sandbox.package("v/heavy", "heavy", "", heavy);
    sandbox.package("v/old", "util", "", "");
    sandbox.package("v/new", "util", "", "");
    sandbox.write("v/new/Cargo.toml", sandbox.text("v/new/Cargo.toml").replace("0.1.0", "0.2.0"));
    sandbox
}

#[test]
fn a_dependency_is_named_with_the_one_that_brings_it_in() {
    let sandbox = with_dependencies("");
    sandbox.run("record").exits(0);
    let first = report(&sandbox);

    // What ranks first must not depend on this machine, so the stored log gets times of its own.
    let log = sandbox.text("target/mmprof/profiles/mmprof-build.json");
    let mut log: Value = serde_json::from_str(&log).unwrap();
    let mut now = 0_u64;
    for unit in log["units"].as_array_mut().unwrap() {
        unit["start"] = now.into();
        now += if unit["name"] == "heavy" { 9_000_000_000 } else { 100_000_000 };
        (unit["metadata_ready"], unit["end"], unit["profile"]) =
            (now.into(), now.into(), Value::Null);
    }
    log["wall_time"] = now.into();
    sandbox.write("timed/mmprof-build.json", log.to_string());
    sandbox
        .run("report timed")
        .exits(0)
        .prints("1. compiling `heavy`, which only `front` brings in");
    let timed = sandbox.run("report timed --format json").json();
    assert_eq!(timed["causes"][0]["kind"], "dependency");
    assert_eq!(each(&timed["critical_path"], "package"), json!(["heavy", "front", "app"]));

    assert_eq!(waits(&first, "front"), ["heavy metadata", "util 0.1.0 metadata"]);
    let front = &first["dependencies"][0];
    assert_eq!(
        (&front["brings_in"], &front["features"]),
        (&json!(["front", "heavy", "util"]), &json!(["fast"]))
    );
    assert_eq!(
        (&named(&first, "util 0.2.0")["is_own"], &named(&first, "app")["source"]),
        (&json!(false), &json!("src/lib.rs"))
    );

    let trace = sandbox.run("export target/mmprof/profiles --format chrome").json();
    let units = trace.as_array().unwrap().iter().filter(|event| event["cat"] == "Unit");
    assert_eq!(units.count(), 5);
    sandbox.run("archive put key target/mmprof/profiles").exits(0);
    assert_eq!(sandbox.run("report key --format json").json(), first);
    sandbox
        .run("report key --format markdown")
        .exits(0)
        .prints("| 3 | `front` 0.1.0, features fast |");

    sandbox.run("record").exits(0).prints("Built earlier");
    let second = report(&sandbox);
    assert_eq!(each(&second["units"], "name"), json!(["app"]));
    assert_eq!(second["dependencies"][0]["earlier_time"], front["time"]);

    sandbox.run("record --deps -- check -p util@0.1.0 -p util@0.2.0").exits(0);
    let crates =
        sandbox.run("summarize target/mmprof/profiles --by crate --sort name --format json").json();
    assert_eq!(each(&crates["rows"], "key"), json!(["util 0.1.0", "util 0.2.0"]));
}

#[test]
fn a_rebuild_builds_what_changed_and_says_why() {
    let sandbox = Sandbox::new();
    sandbox.write("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['base', 'top', 'side']");
    sandbox.package("base", "base", "", "pub const MODE: Option<&str> = option_env!(\"MODE\");");
    sandbox.package("top", "top", "[dependencies]\nbase.path = '../base'", "pub fn a() {}");
    sandbox.package("side", "side", "", "");
    sandbox.run("record --rebuild").exits(0).prints("nothing to start from");
    sandbox.run("record --rebuild").exits(0).prints("Everything was up to date");

    sandbox.write("top/src/lib.rs", "pub fn a() {} // edited");
    let ran = sandbox.run("record --rebuild -- -q").exits(0).prints("`top`: the file `top");
    assert_eq!(ran.stderr, "");
    let edited = report(&sandbox);
    assert_eq!(
        (each(&edited["units"], "name"), each(&edited["units"], "trigger")),
        (json!(["top"]), json!(["file"]))
    );
    let reuse = &edited["units"][0]["reuse"];
    assert!(reuse["queries"].as_u64() < reuse["queries_from_scratch"].as_u64(), "{reuse}");

    run(sandbox.mmprof("record --rebuild").env("MODE", "x").env("CARGO_TERM_COLOR", "always"))
        .exits(0);
    let changed = report(&sandbox);
    assert_eq!(each(&changed["units"], "trigger"), json!(["variable", "dependency"]));
    assert!(
        changed["causes"][0]["name"]
            .as_str()
            .unwrap()
            .ends_with("MODE changed, from unset to set, so 2 units ran")
    );

    sandbox.write("side/src/lib.rs", "broken").run("record --rebuild -- -p side").exits(1);
    sandbox.write("side/src/lib.rs", "").run("record --rebuild -- -p side").exits(0);
    let trigger = &report(&sandbox)["units"][0]["trigger"];
    assert!(trigger == "file" || trigger == "retry", "{trigger}");
}

#[test]
fn a_rebuild_is_not_blamed_on_a_setting_that_was_undone() {
    let sandbox = Sandbox::new();
    let manifest = "[workspace]\n[features]\nfast = []\n[profile.dev]\nincremental = false";
    sandbox.package(".", "app", manifest, "");
    sandbox.run("record --rebuild -- check").exits(0);
    run(sandbox.mmprof("record --rebuild -- check").env("RUSTFLAGS", "--cfg a")).exits(0);
    sandbox.run("record --rebuild -- check --features fast").exits(0).prints("with the feature");
    sandbox.run("record --rebuild -- check").exits(0).prints("Everything was up to date");
    sandbox.run("record --rebuild -- check --config profile.dev.debug=0").exits(0);
    let reason = report(&sandbox)["units"][0]["reason"].to_string();
    assert!(reason.contains("the profile's settings changed"), "{reason}");
}

#[test]
fn the_reuse_of_checks_does_not_depend_on_the_events() {
    let queries = |events: &str| {
        let sandbox = Sandbox::new();
        sandbox.package(".", "app", "[workspace]", "#[derive(Debug)] pub struct A(Vec<String>);");
        sandbox.run(&format!("record --rebuild --events {events} -- check")).exits(0);
        let all = sandbox
            .run("summarize target/mmprof/profiles --by kind --kind Query --format json")
            .json();
        [&report(&sandbox)["units"][0]["reuse"]["queries"], &all["rows"][0]["count"]]
            .map(|it| it.as_u64().unwrap())
    };
    let ([plain, _], [counted, with_naming]) = (queries("default"), queries("default,args"));
    assert!(plain == counted && counted < with_naming, "{plain} {counted} {with_naming}");
}

#[test]
fn profiles_without_a_log_give_what_they_hold() {
    let sandbox = Sandbox::new();
    sandbox
        .write("old/app-x/app-111.mm_profdata", plain())
        .write("faults.mm_profdata", counting_faults());
    sandbox.run("report old").exits(0).prints("knows of nothing else").prints("Nothing stands out");
    assert_eq!(sandbox.run("report old --format json").json()["wall_time"], 1000);
    sandbox.run("report faults").exits(1).tells("needs wall time");
    sandbox.write("old/mmprof-build.json", "{").run("report old").exits(1).tells("delete it");
}

#[test]
fn a_name_stays_text_in_markdown() {
    let name = "a` <b>[x](y)|*\x1b";
    let unit = json!({"name": name, "is_own": true, "status": "succeeded", "end": 900_000_000, "reason": name});
    let log = json!({"version": 1, "command": name, "start_time": 0, "wall_time": 900_000_000,
        "status": "succeeded", "scope": "full", "units": [unit], "packages": []});
    let sandbox = Sandbox::new();
    let markdown = sandbox
        .write("r/mmprof-build.json", log.to_string())
        .run("report r --format markdown")
        .exits(0)
        .stdout;
    for line in markdown.lines() {
        let outside_code: String = line.split('`').step_by(2).collect();
        assert!(!outside_code.replace("\\<", "").contains('<') && !line.contains('\x1b'), "{line}");
    }
}

/// A build of 10 s in which `left` and `right` both need `base`, and each takes a fifth or more.
fn with_shared_dependency(machine_idle_time: u64) -> Sandbox {
    const SECOND: u64 = 1_000_000_000;
    let unit = |name: &str, start: u64, end: u64| {
        json!({"name": name, "package": name, "version": "1.0.0", "status": "succeeded",
            "start": start * SECOND, "end": end * SECOND, "cpu_time": (end - start) * SECOND})
    };
    let package = |name: &str, dependencies: &[usize], units: &[usize]| {
        let manifest = (name == "app").then_some("Cargo.toml");
        json!({"name": name, "version": "1.0.0", "manifest": manifest, "dependencies": dependencies, "units": units})
    };
    let log = json!({"version": 1, "command": "cargo build", "start_time": 0, "wall_time": 10 * SECOND,
        "status": "succeeded", "scope": "full", "cores": 2, "facts": {"machine_idle_time": machine_idle_time * SECOND},
        "units": [unit("base", 0, 5), unit("left", 5, 8), unit("right", 8, 10)],
        "packages": [package("base", &[], &[0]), package("left", &[0], &[1]), package("right", &[0], &[2]), package("app", &[1, 2], &[])]});
    let sandbox = Sandbox::new();
    sandbox.write("target/mmprof/profiles/mmprof-build.json", log.to_string());
    sandbox
}

#[test]
fn a_shared_dependency_has_its_time_and_those_who_share_it() {
    let sandbox = with_shared_dependency(10);
    let report = report(&sandbox);
    assert_eq!(report["causes"][0]["name"], "compiling `base`, which `left` and `right` bring in");
    assert_eq!(each(&report["causes"], "advice"), json!(["", "", ""]));
    sandbox
        .run("report target/mmprof/profiles")
        .prints("Alone, wall time Alone, sum Shared, sum")
        .prints("3.00s 3.00s 5.00s 1 `left` 1.0.0; shares 1 crate with `right`");
}

#[test]
fn cores_that_other_work_took_are_not_idle() {
    let (quiet, busy) = (with_shared_dependency(10), with_shared_dependency(2));
    quiet.run("report target/mmprof/profiles").prints("CPU use: 50% of 2 cores.\n");
    busy.run("report target/mmprof/profiles").prints("Other work on the machine took 40%");
    assert_eq!(report(&busy)["idle_core_time"], 2_000_000_000_u64);
}

#[test]
fn rows_that_only_wait_are_marked_and_left_out_of_the_work() {
    let bytes = profile(|builder| {
        builder.interval("Query", "typeck", 1, 0, 100, |_| {});
        builder.interval("GenericActivity", "finish_ongoing_codegen", 1, 100, 400, |_| {});
        builder.interval("GenericActivity", "LLVM_thinlto", 2, 100, 400, |_| {});
        builder.interval("GenericActivity", "LLVM_lto_optimize", 3, 100, 400, |_| {});
    });
    let ran = Sandbox::new().write("a.mm_profdata", bytes).run("summarize a");
    ran.prints("of 400ns of work: front end 25.0%, codegen 75.0%")
        .prints("Of 1.00µs")
        .prints("300ns 30.0% 300ns 1 LLVM_thinlto (waits for other rows)");
}

mod linked {
    use super::*;

    const SLOW_SCRIPT: &str = r#"fn main() {
        let cargo = std::env::var("CARGO").unwrap();
        assert!(std::process::Command::new(cargo).arg("check").current_dir("v/inner").status().unwrap().success());
        std::thread::sleep(std::time::Duration::from_secs(3));
    }"#;

    #[test]
    fn a_build_script_is_timed_and_may_run_cargo() {
        let sandbox = Sandbox::new();
        sandbox.package(
            "my work",
            "app",
            "[dependencies]\nz-sys.path = 'v/sys'\n[workspace]\nexclude = ['v']",
            "",
        );
        sandbox.package("my work/v/inner", "inner", "[workspace]", "");
        sandbox.package("my work/v/sys", "z-sys", "links = 'z'", "");
        sandbox
            .write("my work/build.rs", SLOW_SCRIPT)
            .write("my work/v/sys/build.rs", "fn main() {}");
        run(sandbox.mmprof("record -o target/mmprof/profiles -- -m").arg("my work/Cargo.toml"))
            .exits(0);
        let report = report(&sandbox);
        let script = report["causes"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["kind"] == "build-script")
            .unwrap();
        assert!(
            script["location"] == "build.rs" && script["time"].as_u64().unwrap() > 1_500_000_000,
            "{script}"
        );
        assert_eq!(
            waits(&report, "app (build script run)"),
            ["app (build script) end", "z-sys (build script run) end"]
        );
        assert_eq!(named(&report, "z-sys (build script run)")["is_own"], false);
        assert_eq!(
            report["units"].as_array().unwrap().len(),
            6,
            "the inner build is the script's time"
        );
    }

    #[test]
    fn a_missing_or_rewritten_file_keeps_a_build_script_running() {
        let sandbox = Sandbox::new();
        sandbox.package(".", "app", "[workspace]", "");
        sandbox
            .write("build.rs", r#"fn main() { println!("cargo:rerun-if-changed=missing.env"); }"#);
        sandbox.run("record --rebuild -- check").exits(0);
        sandbox.run("record --rebuild -- check").exits(0).prints("`missing.env` is missing");
        assert_eq!(report(&sandbox)["causes"][0]["kind"], "always-dirty");

        let rewrite = r#"fn main() { println!("cargo:rerun-if-changed=made.txt"); std::thread::sleep(std::time::Duration::from_millis(20)); std::fs::write("made.txt", "").unwrap(); }"#;
        sandbox.write("build.rs", rewrite).run("record --rebuild -- check").exits(0);
        sandbox.run("record --rebuild -- check").exits(0).prints("which writes it again");
    }

    #[test]
    fn tests_and_doctests_are_units_and_keep_the_users_runner() {
        let sandbox = Sandbox::new();
        let check = if cfg!(unix) { "assert!(std::env::var(\"RUNNER\").is_ok());" } else { "" };
        sandbox.package(
            ".",
            "app",
            "[workspace]",
            &format!(
                "/// ```\n/// app::f();\n/// ```\npub fn f() {{}}\n#[test] fn t() {{ {check} }}"
            ),
        );
        if cfg!(unix) {
            sandbox.write(
                ".cargo/config.toml",
                "[target.'cfg(unix)']\nrunner = ['env', 'RUNNER=a b']",
            );
        }
        sandbox.run("record -- test").exits(0).prints("doctests");
        let report = report(&sandbox);
        assert_eq!(
            each(&report["units"], "kind"),
            json!(["compilation", "compilation", "test", "doctests"])
        );
        assert_eq!(waits(&report, "app (doctests)"), ["app (test run) end", "app end"]);
    }
}
