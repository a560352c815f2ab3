//! The gate on real builds: `record --runs`, `compare` of revisions, and the recipe in the docs.

use crate::report::each;
use crate::support::*;
use serde_json::json;
use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

fn git(sandbox: &Sandbox, line: &str) -> String {
    let settings = "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false";
    run(&mut sandbox.command("git", &format!("{settings} {line}"))).exits(0).stdout
}

/// `main`, then the branch `comment` that adds one, then `derives`, which adds 60.
fn repository() -> Option<Sandbox> {
    let sandbox = Sandbox::new();
    if sandbox.command("git", "--version").output().is_err() {
        skip("git is not installed");
        return None;
    }
    let source = |derive: &str| -> String {
        let item = |at| {
            format!("{derive} pub struct S{at}(u8); pub fn f{at}(s: S{at}) -> u8 {{ s.0 + 1 }}\n")
        };
        (0..60).map(item).collect()
    };
    sandbox.package(".", "app", "[workspace]", &source(""));
    sandbox.write(".gitignore", "/target\n/data\n/bin\nCargo.lock\n");
    git(&sandbox, "init --initial-branch main");
    git(&sandbox, "add .");
    git(&sandbox, "commit -m first");
    for (branch, text) in
        [("comment", format!("// Why.\n{}", source(""))), ("derives", source("#[derive(Debug)]"))]
    {
        git(sandbox.write("src/lib.rs", text), &format!("checkout -b {branch}"));
        git(&sandbox, &format!("commit -am {branch}"));
    }
    Some(sandbox)
}

fn all_but_target(sandbox: &Sandbox) -> BTreeMap<PathBuf, Vec<u8>> {
    let files = walkdir::WalkDir::new(sandbox.path("")).into_iter();
    let files = files.filter_entry(|entry| entry.file_name() != "target").flatten();
    files.map(|it| (it.path().to_owned(), std::fs::read(it.path()).unwrap_or_default())).collect()
}

#[test]
fn revisions_are_compared_and_the_repository_is_left_as_it_was() {
    let Some(sandbox) = repository() else { return };
    git(sandbox.write("src/lib.rs", "staged"), "add .");
    let before = all_but_target(sandbox.write("src/lib.rs", "not even staged"));
    let compare = |revision| {
        let gate = "--metric count --fail-above 2 --runs 1 --format json -- check";
        sandbox.run(&format!("compare --base-rev main --change-rev {revision} {gate}"))
    };
    assert_eq!(compare("comment").exits(0).json()["total"]["change"], 0);
    let failed = compare("HEAD").exits(1).tells("crates: `app` +").tells("labels: `");
    failed.tells("{derive Debug for S").tells("at `src/lib.rs:");
    compare("absent").exits(1).tells("`absent` is no commit");
    assert!(all_but_target(&sandbox) == before);
}

#[test]
fn the_recipe_in_the_docs_works() {
    let Some(sandbox) = repository() else { return };
    let blocks = include_str!("../../../docs/ci.md").split("## A recipe").nth(1).unwrap();
    let blocks = Vec::from_iter(blocks.split("```").filter_map(|it| it.strip_prefix("sh\n")));
    sandbox.write("bin/gh", "#!/bin/sh\nfor last; do :; done; cat \"$last\"");
    std::fs::set_permissions(sandbox.path("bin/gh"), PermissionsExt::from_mode(0o755)).unwrap();
    let ours = Path::new(env!("CARGO_BIN_EXE_mmprof")).parent().unwrap().display();
    let path =
        format!("{}:{ours}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    let job = |branch: &str, script: &str| {
        git(&sandbox, &format!("checkout {branch}"));
        run(sandbox.command("sh", "-ec").arg(script).env("PATH", &path))
    };
    git(&sandbox, "update-ref refs/remotes/origin/main main");
    let without_base = job("comment", blocks[1]).exits(1).tells("/check");
    assert!(!without_base.stderr.contains("comment.md"), "{}", without_base.stderr);
    job("main", blocks[0]).exits(0);
    job("comment", blocks[1]).exits(0).prints("**Passed:**");
    job("derives", blocks[1]).exits(1).prints("**Failed:**").prints("{derive Debug for S");
}

#[test]
fn several_runs_are_one_input() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "pub fn one() {}");
    sandbox.run("record -o three --runs 3 -- check").exits(0);
    sandbox.run("archive put key three").exits(0);
    let total = &sandbox.run("diff three key --format json").json()["total"];
    assert_eq!([&total["before"]["runs"], &total["after"]["runs"]], [3, 3]);
    assert!(total["interval"]["low"].as_f64().unwrap() < 0.0, "{total}");
    for input in ["three", "key"] {
        let typeck = format!("summarize {input} --label typeck --format json");
        assert_eq!(each(&sandbox.run(&typeck).json()["rows"], "count"), json!([1]));
    }
    sandbox.run("record -o three -- check").exits(0);
    sandbox.run("diff three key").prints("1 run before, 3 after");
}

#[test]
fn a_lost_profile_fails_the_gate_and_other_events_are_named() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "pub fn one() {}");
    sandbox.write("src/main.rs", "fn main() {}").run("record -o whole -- check").exits(0);
    sandbox.run("record -o thin --events generic-activity -- check").exits(0);
    let gate = |sides: &str| sandbox.run(&format!("diff {sides} --metric count --fail-above 2"));
    gate("whole thin").exits(0).tells("the events went from `default,args` to `generic-activity`");
    gate("thin whole").exits(1).tells("the events went from `generic-activity`");
    gate("whole whole --label typo").exits(0).tells("compared nothing");
    sandbox.run("diff whole whole --metric size --label typeck").exits(1).tells("takes no filter");

    std::fs::remove_dir_all(&unit_directories(&sandbox, "thin")[0]).unwrap();
    gate("whole thin").exits(1).tells("damaged or missing");
    sandbox.run("archive put key thin").exits(0);
    gate("whole key").exits(1).tells("damaged or missing");
}
