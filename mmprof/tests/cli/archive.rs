//! `archive`, in a directory. The same story runs against S3.

use crate::support::*;

/// `mmprof` runs a command line against the store.
pub fn put_compare_get_and_prune(sandbox: &Sandbox, mmprof: impl Fn(&str) -> Ran) {
    // More than two parts of an upload.
    let large = noise(11 << 20);
    sandbox
        .write("old/app-111.mm_profdata", plain())
        .write("old/notes/large.items.json", &large)
        .write("new/app-222.mm_profdata", compilation(700));
    mmprof("archive put aaa111/regex/check old").exits(0).prints("/aaa111/regex/check\n");
    mmprof("archive put bbb222/regex/check old/app-111").exits(0);
    mmprof("archive put bbb222/regex/check new").exits(1).tells("--force");
    mmprof("archive put bbb222/regex/check new --force").exits(0);

    assert_eq!(mmprof("archive list --format json").json().as_array().unwrap().len(), 2);
    assert_eq!(mmprof("archive list bbb --format json").json()[0]["key"], "bbb222/regex/check");
    mmprof("diff aaa111 bbb222").exits(0).prints("400ns 700ns +300ns");
    mmprof("summarize bbb222/regex/check --by item").exits(0).prints("700ns 1 app::b");
    mmprof("summarize ccc333").exits(1).tells("no key");
    mmprof("archive get ccc333").exits(1).tells("there is no key `ccc333`");

    mmprof("archive get aaa111/regex/check -o back").exits(0);
    assert!(
        sandbox.read("back/app-111.mm_profdata") == plain()
            && sandbox.read("back/notes/large.items.json") == large
    );
    mmprof("archive get aaa111/regex/check -o back").exits(1).tells("--force");

    for age in ["6m", "6M", "1y6m"] {
        mmprof(&format!("archive prune --keep {age}")).exits(2).tells("`min` or `months`");
    }
    assert_eq!(mmprof("archive prune --keep 6months").exits(0).stdout, "");
    std::thread::sleep(std::time::Duration::from_secs(1));
    for flags in ["--dry-run", ""] {
        assert_eq!(
            mmprof(&format!("archive prune --keep 0s {flags}")).exits(0).stdout,
            "aaa111/regex/check\nbbb222/regex/check\n"
        );
    }
    assert_eq!(mmprof("archive list --format json").json(), serde_json::json!([]));
}

fn stored_files(sandbox: &Sandbox, store: &str) -> Vec<std::path::PathBuf> {
    let entries = walkdir::WalkDir::new(sandbox.path(store)).sort_by_file_name().into_iter();
    entries.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()).collect()
}

#[test]
fn the_default_store_needs_no_set_up_and_prune_spares_other_files() {
    let sandbox = Sandbox::new();
    sandbox.write("data/mmprof/archive/aaa111/regex/check/mine.txt", "keep");
    put_compare_get_and_prune(&sandbox, |line| sandbox.run(line));
    assert_eq!(
        stored_files(&sandbox, "data"),
        [sandbox.path("data/mmprof/archive/aaa111/regex/check/mine.txt")]
    );
}

#[test]
fn a_restored_recording_replaces_another_and_can_be_replaced() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "");
    for key in ["one", "two"] {
        sandbox.run("record -o new -- check").exits(0);
        sandbox.run(&format!("archive put {key} new")).exits(0);
        sandbox.run(&format!("archive get {key} -o back --force")).exits(0);
        assert_eq!(unit_directories(&sandbox, "back").len(), 1);
    }
    sandbox.run("record -o back -- check").exits(0);
    assert_eq!(unit_directories(&sandbox, "back").len(), 1);
    sandbox.write("app.mm_profdata", plain()).run("archive put bare app").exits(0);
    sandbox.run("archive get bare -o new").exits(1).tells("--force");
    sandbox.run("archive get bare -o new --force").exits(0);
    assert!(unit_directories(&sandbox, "new").is_empty());
    sandbox.write("back/mine.mm_profdata", plain());
    sandbox.run("archive get one -o back --force").exits(1).tells("would be mixed in");
}

#[test]
fn summaries_are_enough_for_a_diff() {
    let sandbox = Sandbox::new();
    sandbox.write("app.mm_profdata", plain()).run("archive put one app --store store").exits(0);
    let packed =
        stored_files(&sandbox, "store").into_iter().find(|path| path.extension().unwrap() == "mmz");
    std::fs::remove_file(packed.unwrap()).unwrap();
    sandbox.run("diff one one --store store").exits(0).prints("check");
    sandbox.run("diff one one --store store --by item").exits(0).prints("app::b");
    sandbox.run("diff one one --store store --by thread").exits(1).tells("is gone");
}

#[test]
fn nothing_leaves_the_store() {
    let sandbox = Sandbox::new();
    sandbox.write("app.mm_profdata", plain());
    for key in ["../up", "/root", "a/../../b", "a//b", r"a\..\b", "C:/x"] {
        sandbox
            .run(&format!("archive put {key} app --store store"))
            .exits(2)
            .tells("leave the store");
    }
    sandbox.run("archive put one app --store store").exits(0);
    let manifest = sandbox
        .text("store/one/mmprof-manifest.json")
        .replace(r#""name": "app"#, r#""name": "../app"#);
    sandbox
        .write("store/one/mmprof-manifest.json", manifest)
        .run("archive get one -o back --store store")
        .exits(1)
        .tells("outside its key");
}

#[test]
fn a_stored_archive_of_version_1_keeps_opening() {
    let store = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/archive-v1");
    let sandbox = Sandbox::new();
    run(sandbox.mmprof("summarize demo --store").arg(store)).exits(0).prints("typeck");
    run(sandbox.mmprof("archive get demo --store").arg(store)).exits(0);
    sandbox.run("check v9").exits(0).prints("2 intervals, 1 instants");
    run(sandbox.mmprof("diff demo demo --by item --store").arg(store)).exits(0).prints("Item");
    let listed = run(sandbox.mmprof("archive list --format json --store").arg(store)).json();
    assert_eq!(listed[0]["date"], listed[0]["stored"]);
    run(sandbox.mmprof("history --metric count --store").arg(store)).exits(0).prints("1 2 2");
}

#[test]
fn prune_goes_by_the_upload_and_takes_what_a_killed_put_left() {
    let sandbox = Sandbox::new();
    let put = "archive put kept app --store store --date 2001-02-03T04:05:06+01:00";
    sandbox.write("app.mm_profdata", plain()).run(put).exits(0);
    let listed = sandbox.run("archive list --store store --format json").json();
    assert_eq!(listed[0]["date"], "2001-02-03T03:05:06Z");
    sandbox.run("archive put other app --date yesterday").exits(2).tells("expected a date");

    let whole = stored_files(&sandbox, "store");
    let upload = "store/killed/mmprof-0123456789abcdef";
    let left = [
        &format!("{upload}/app.mm_profdata.mmz#1"),
        &format!("{upload}/.tmpAbC123"),
        "store/kept/mmprof-manifest.json#1",
    ];
    for name in left {
        sandbox.write(name, "half");
    }
    assert_eq!(sandbox.run("archive prune --store store").exits(0).stdout, "");
    for name in left {
        let file = std::fs::File::options().write(true).open(sandbox.path(name)).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30)).unwrap();
    }
    sandbox.run("archive prune --store store").exits(0).prints("mmz#1 (unfinished)");
    assert_eq!(stored_files(&sandbox, "store"), whole);
}

/// Its profile has a thread's name, a gauge and two spans.
#[test]
fn a_stored_key_with_a_date_keeps_opening() {
    let store = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/archive-v1-dated");
    let sandbox = Sandbox::new();
    let mmprof = |line: &str| run(sandbox.mmprof(line).arg("--store").arg(store)).exits(0);
    assert_eq!(mmprof("archive list --format json").json()[0]["date"], "2026-03-01T12:00:00Z");
    mmprof("summarize demo").prints("2 request (1 never ended)");
    mmprof("summarize demo --by thread").prints("1 (main)");
    mmprof("export demo --format chrome").prints(r#""args":{"value":7}"#);
}
