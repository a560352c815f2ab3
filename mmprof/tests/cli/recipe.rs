//! The manual's recipe for CI, on a repository with a commit for each way to get slower or break.

use crate::gate::git;
use crate::report::each;
use crate::support::*;
use serde_json::json;
use std::path::Path;
use std::process::Stdio;

const DEPENDENCIES: &str = "[dependencies]\nmac.path = 'mac'\nold.path = 'v/old'";
const SCRIPT: &str = "fn main() {}";
const MACRO: &str = "#[proc_macro] pub fn same(it: proc_macro::TokenStream) -> proc_macro::TokenStream { std::thread::sleep(std::time::Duration::from_secs(0)); it }";

fn structs(derive: &str, count: usize) -> String {
    (0..count).map(|at| format!("{derive} pub struct S{at}(pub u8);\n")).collect()
}

struct Repository(Sandbox);

impl Repository {
    /// `app` has a build script, a procedural macro and a dependency. `main` has been archived.
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let heavy = structs("#[derive(Debug, Clone, PartialEq, PartialOrd, Hash)]", 700);
        sandbox.package("mac", "mac", "[lib]\nproc-macro = true", MACRO);
        sandbox.package(
            "v/old",
            "old",
            "[features]\nall = []",
            &format!("#[cfg(feature = \"all\")] pub mod all {{ {heavy} }}"),
        );
        sandbox.package("v/heavy", "heavy", "", &heavy);
        sandbox.write("build.rs", SCRIPT).write(".gitignore", "/target\n/data\n/bin\nCargo.lock\n");
        sandbox.script("bin/gh", "for last; do :; done; cat \"$last\"");
        let repository = Self(sandbox);
        repository.write_app(DEPENDENCIES, "");
        for line in [
            "init --initial-branch main",
            "add .",
            "commit -m first",
            "update-ref refs/remotes/origin/main main",
        ] {
            git(&repository.0, line);
        }
        repository.job(1).exits(1).tells("/check");
        repository.job(0).exits(0);
        repository
    }

    fn write_app(&self, dependencies: &str, derive: &str) {
        let manifest = format!("{dependencies}\n[workspace]\nexclude = ['v']");
        self.0.package(".", "app", &manifest, &format!("mac::same! {{}}\n{}", structs(derive, 60)));
    }

    /// Runs the recipe's job for the main branch, or for a pull request.
    fn job(&self, number: usize) -> Ran {
        let section = include_str!("../../../docs/ci.md").split("## A recipe").nth(1).unwrap();
        let script =
            section.split("```").filter_map(|it| it.strip_prefix("sh\n")).nth(number).unwrap();
        let ours = Path::new(env!("CARGO_BIN_EXE_mmprof")).parent().unwrap().display();
        let path =
            format!("{}:{ours}:{}", self.0.path("bin").display(), std::env::var("PATH").unwrap());
        run(self.0.command("sh", "-ec").arg(script).env("PATH", path))
    }

    fn pull_request(&self, edit: impl FnOnce(&Sandbox)) -> Ran {
        git(&self.0, "checkout -B change main");
        edit(&self.0);
        git(&self.0, "commit -am change");
        self.job(1)
    }

    fn base(&self) -> String {
        git(&self.0, "rev-parse main").trim().to_owned()
    }
}

#[test]
fn a_slower_build_fails() {
    let repository = Repository::new();
    let gate = |flags: &str| {
        repository.0.run(&format!(
            "diff {}/check target/recording --fail-above 20 {flags}",
            repository.base()
        ))
    };
    let comment = |it: &Sandbox| _ = it.write("build.rs", format!("// Why.\n{SCRIPT}"));
    repository.pull_request(comment).exits(0).prints("**Passed:** `count` changed by +0.00%");

    let derives =
        repository.pull_request(|_| repository.write_app(DEPENDENCIES, "#[derive(Debug)]"));
    derives.exits(1).prints("**Failed:**").prints("{derive Debug for S");

    let slow = "fn main() { let start = std::time::Instant::now(); while start.elapsed().as_secs() < 2 {} }";
    let script = repository.pull_request(|it| _ = it.write("build.rs", slow));
    script.exits(1).prints("time: `app (build script run): <running a build script>` went");
    gate("--metric time").exits(1);
    gate("--metric cpu").exits(1).tells("`app (build script run)` +");

    let slow =
        repository.pull_request(|it| _ = it.write("mac/src/lib.rs", MACRO.replace("(0)", "(1)")));
    slow.exits(1).prints("time: `app: expand_proc_macro` went");
    assert_eq!(gate("--format json").json()["gate"]["decided_by"], "time");

    let feature = repository.pull_request(|_| {
        repository.write_app(&format!("{DEPENDENCIES}\nold.features = ['all']"), "")
    });
    feature.exits(1).prints("the dependency `old 0.1.0` gained `all`");

    // The second time, the dependency is in the cache.
    for _ in 0..2 {
        let added = repository.pull_request(|_| {
            repository.write_app(&format!("{DEPENDENCIES}\nheavy.path = 'v/heavy'"), "")
        });
        added.exits(1).prints("added the dependency `heavy 0.1.0`");
    }
    for metric in ["time", "count", "cpu", "size"] {
        gate(&format!("--metric {metric}")).exits(1).tells("`heavy (dependency)` +");
    }
    repository.0.run("summarize target/recording --format json -o target/saved.json").exits(0);
    let saved = repository.0.run(&format!(
        "diff {} target/saved.json --allow-unlike --fail-above 2",
        repository.base() + "/check"
    ));
    saved.exits(1).tells("added the dependency `heavy 0.1.0`");

    let edited = repository
        .pull_request(|it| _ = it.write("v/old/src/lib.rs", it.text("v/heavy/src/lib.rs")));
    edited.exits(1).prints("may have other sources or settings");
}

#[test]
fn a_failure_does_not_pass_for_speed() {
    let repository = Repository::new();
    let (sandbox, key) = (&repository.0, repository.base() + "/check");
    let early = repository.pull_request(|_| {
        repository.write_app(&format!("{DEPENDENCIES}\nold.features = ['typo']"), "")
    });
    early.exits(1).prints("**Failed:**").prints("left from before a `record` that did not finish");
    sandbox.run("archive put other target/recording").exits(1).tells("left from before");
    sandbox.run("summarize target/recording").exits(0).tells("left from before");

    let error = "fn main() { println!(\"cargo::error=no\") }";
    repository.pull_request(|it| _ = it.write("build.rs", error)).exits(1).prints("**Failed:**");
    for format in ["table", "markdown", "csv"] {
        let diff = sandbox.run(&format!("diff {key} target/recording --format {format}"));
        diff.exits(0).prints("the change is of a build that failed");
    }
    let json = sandbox.run(&format!("diff {key} target/recording --format json")).json();
    assert_eq!(json["context"]["incomplete_change"], "failed");
    sandbox
        .run(&format!("archive put {key} target/recording --force"))
        .exits(1)
        .tells("may not replace");

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut piped = sandbox.mmprof(&format!("diff {key} target/recording --fail-above 2"));
    assert_eq!(piped.stdout(writer).stderr(Stdio::null()).status().unwrap().code(), Some(1));

    sandbox.run("archive put failed/check target/recording --date 2100-01-01T00:00:00Z").exits(0);
    repository.pull_request(|_| repository.write_app(DEPENDENCIES, "#[derive(Debug)]")).exits(1);
    sandbox.run("archive put next/check target/recording --date 2100-01-02T00:00:00Z").exits(0);
    let steps = &sandbox.run("history --metric count --format json").json()["steps"];
    assert_eq!(
        [each(steps, "previous_key"), each(steps, "left_out")],
        [json!([key]), json!([["failed/check"]])]
    );
}

#[test]
fn a_manifest_that_cargo_cannot_read_outdates_the_default_recording() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "");
    sandbox.run("record -- check").exits(0);
    sandbox.write("Cargo.toml", "[").run("record -- check").exits(1);
    sandbox.run("diff target/mmprof/profiles target/mmprof/profiles --fail-above 2").exits(1);
}

#[test]
fn another_selection_of_packages_tests_or_events_is_unlike() {
    let sandbox = Sandbox::new();
    sandbox.write("Cargo.toml", "workspace = { members = ['x', 'y'], resolver = '2' }");
    sandbox.package("x", "x", "", "");
    sandbox.package("y", "y", "", "");
    sandbox.run("record -o all -- test --lib").exits(0);
    for line in ["--manifest-path x/Cargo.toml", "quick", "-- --list"] {
        sandbox.run(&format!("record -o some -- test --lib {line}")).exits(0);
        sandbox.run("diff all some --fail-above 900").exits(1).tells("the selection went");
    }
    sandbox.run("summarize all --label typeck --format json -o some.json").exits(0);
    sandbox.run("diff all some.json --fail-above 900").exits(1).tells("the filter went");
}

#[test]
fn what_a_build_script_reads_or_has_kept_is_no_way_around_the_gate() {
    let sandbox = Sandbox::new();
    let script = r#"fn main() {
        let made = std::env::var("OUT_DIR").unwrap() + "/made";
        let seconds = std::fs::read_to_string("seconds.txt").unwrap().parse().unwrap();
        if std::fs::File::create_new(made).is_ok() { std::thread::sleep(std::time::Duration::from_secs(seconds)) }
    }"#;
    sandbox.package(
        ".",
        "app",
        "[dependencies]\ndep.path = 'v/dep'\n[workspace]\nexclude = ['v']",
        "",
    );
    sandbox.package("v/dep", "dep", "", "");
    sandbox.write("v/dep/build.rs", script);
    for (name, seconds) in [("quick", "0"), ("slow", "4")] {
        sandbox
            .write("v/dep/seconds.txt", seconds)
            .run(&format!("record -o {name} -- check"))
            .exits(0);
    }
    sandbox.run("diff quick slow --fail-above 2").exits(1).tells("`dep (dependency)` +");
}

#[test]
fn unlike_builds_are_refused_and_their_difference_is_stated() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "pub fn one() {}");
    let host = run(&mut sandbox.command("rustc", "--print host-tuple")).stdout;
    sandbox.run("record -o base -- check").exits(0);
    sandbox.run("record -o same -- -q c --offline -j1").exits(0);
    sandbox.run("diff base same --fail-above 2").exits(0);
    for (line, target, setting) in [
        ("--incremental -- check", None, "mode went from `record` to `record --incremental`"),
        ("-- check --release", None, "to `cargo check --release`"),
        ("-- check", Some(host.trim()), "target went from `the host`"),
        ("-- check -p app --manifest-path Cargo.toml", None, "to `cargo check --package app`"),
        ("-- build", None, "command went from `cargo check` to `cargo build`"),
    ] {
        let mut record = sandbox.mmprof(&format!("record -o other {line}"));
        run(record.envs(target.map(|it| ("CARGO_BUILD_TARGET", it)))).exits(0);
        sandbox.run("diff other base --fail-above 900").exits(1).tells("--allow-unlike");
        sandbox.run("diff other base --fail-above 900 --allow-unlike").exits(0);
        sandbox.run("diff base other").exits(0).prints(setting);
    }

    for (key, recording) in
        [("x/check", "base"), ("x/build", "other"), ("y/build", "other"), ("y2/check", "other")]
    {
        sandbox.run(&format!("archive put {key} {recording}")).exits(0);
    }
    sandbox
        .run("diff x y --fail-above 2")
        .exits(1)
        .tells("keys went from `build; check` to `build`");
    let steps = &sandbox.run("history --metric count --format json").json()["steps"];
    assert_eq!(
        [each(steps, "is_unlike"), steps[0]["growth"]["crates"].clone()],
        [json!([true]), json!([])]
    );
}
