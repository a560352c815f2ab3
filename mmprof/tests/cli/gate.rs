//! The gate on real builds: `record --runs` and `compare` of revisions.

use crate::report::each;
use crate::support::*;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;

pub fn git(sandbox: &Sandbox, line: &str) -> String {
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
fn two_comparisons_at_once_keep_their_own_runs() {
    let Some(sandbox) = repository() else { return };
    let compare = |revision| {
        sandbox
            .run(&format!(
                "compare --base-rev main --change-rev {revision} --fail-above 2 --runs 2 -- check"
            ))
            .code
    };
    let codes = std::thread::scope(|scope| {
        ["derives", "comment"]
            .map(|it| scope.spawn(move || compare(it)))
            .map(|it| it.join().unwrap())
    });
    assert_eq!(codes, [Some(1), Some(0)]);
}

#[test]
fn each_revision_has_its_own_toolchain() {
    let Some((sandbox, old)) = repository().zip(rust_1_89()) else { return };
    let file = format!("toolchain.path = {:?}", old.parent().unwrap());
    git(sandbox.write("rust-toolchain.toml", file), "add .");
    git(&sandbox, "commit -m older");
    git(&sandbox, "checkout main");
    let mut compare =
        sandbox.mmprof("compare --base-rev main --change-rev derives --runs 1 -- check");
    run(compare.env_remove("RUSTUP_TOOLCHAIN")).exits(0).prints("to `rustc 1.89.0");
}

#[test]
fn ctrl_c_leaves_no_copy() {
    let sandbox = Sandbox::new();
    sandbox.package("repo", "app", "[workspace]", "");
    for line in ["init", "add .", "commit -m first"] {
        git(&sandbox, &format!("-C repo {line}"));
    }
    // The first comes while cargo is asked about a copy, and the second during a build.
    let cargo = run(sandbox.command("sh", "-c").arg("command -v cargo")).stdout;
    for moment in ["metadata", "check"] {
        let stop = format!(
            "case \"$PWD $1\" in *mmprof-copy*' {moment}') kill -INT $PPID; sleep 1;; esac"
        );
        sandbox.script("bin/cargo", &format!("{stop}\nexec {} \"$@\"", cargo.trim()));
        let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
        let mut compare = sandbox.mmprof("compare --base-rev HEAD --change-rev HEAD -- check");
        assert_ne!(run(compare.current_dir(sandbox.path("repo")).env("PATH", path)).code, Some(0));
        assert_eq!(sandbox.path("").read_dir().unwrap().count(), ["bin", "repo"].len(), "{moment}");
    }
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
    gate("whole thin").exits(1).tells("the events went from `default,args` to `generic-activity`");
    gate("whole thin --allow-unlike").exits(0).prints("the events went from");
    gate("whole whole --label typo").exits(1).tells("compared nothing");
    sandbox.run("diff whole whole --metric size --label typeck").exits(1).tells("takes no filter");

    std::fs::remove_dir_all(&unit_directories(&sandbox, "thin")[0]).unwrap();
    gate("whole thin").exits(1).tells("damaged or missing");
    sandbox.run("archive put key thin").exits(0);
    gate("whole key").exits(1).tells("damaged or missing");
}
