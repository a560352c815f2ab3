//! The process-wide profiler, in a process of its own.

use crate::processes::program;
use crate::support::*;
use analyzeme::{Filter, FindingKind, ProfilingData};
use std::collections::BTreeMap;
use std::path::Path;

struct Ran {
    stdout: String,
    stderr: String,
}

fn run(ending: &str, folder: &Path, sink: &str) -> Ran {
    let mut host = program(env!("CARGO_BIN_EXE_host"));
    host.arg(format!("global:{ending}")).env("MEASUREME_SINK", sink);
    let output = host.env("MEASUREME_PROFILE_DIR", folder).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn profile(ending: &str, sink: &str) -> ProfilingData {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(run(ending, &folder.path().join("new"), sink).stderr, "");
    let build = analyzeme::build::Build::open(folder.path()).unwrap();
    let [input] = build.inputs() else { panic!("{build:?}") };
    assert!(input.path().file_name().unwrap().to_str().unwrap().starts_with("host-"));
    open(input.open().unwrap().as_bytes())
}

#[test]
fn it_records_every_thread_and_is_finished_at_the_exit() {
    for strategy in FILE_STRATEGIES {
        let data = profile("return", &strategy.to_string());
        assert_eq!((data.findings(), data.file_info().finished), (&[][..], Some(true)));
        let rows = data.rows_by_label(&Filter::new());
        let counts = BTreeMap::from_iter(rows.iter().map(|row| (&*row.key, row.count)));
        assert_eq!(counts, BTreeMap::from([("load", 1), ("step", 9)]));
        assert_eq!(data.events(&Filter::new().label("load")).next().unwrap().args(), ["main.js"]);
        let threads = data.timeline().threads.into_iter();
        let mut names = Vec::from_iter(threads.map(|it| data.thread_name(it.thread_id).unwrap()));
        names.sort();
        assert_eq!([&names[0], &names[1], &names[8]], ["main", "worker 0", "worker 7"]);
        assert_same_analyses_as_upstream(data.as_bytes());
    }
}

#[test]
#[cfg_attr(windows, ignore = "Wine tells no program of an exit on another thread than the creator")]
fn an_exit_inside_a_scope_does_not_read_as_finished() {
    let data = profile("exit-inside", "blocking");
    assert_eq!((finding_kinds(&data), data.num_events()), (vec![FindingKind::Unfinished], 10));
    for ending in ["exit-inside", "thread-inside"] {
        assert_eq!(profile(ending, "mapped").open_intervals()[0].label, "inside");
    }
}

#[test]
fn it_is_off_without_a_folder_and_warns_once_of_a_bad_one() {
    let off = run("return", Path::new(""), "nonsense");
    assert_eq!([off.stdout, off.stderr], ["", ""]);

    let file = tempfile::NamedTempFile::new().unwrap();
    let refused = run("return", file.path(), "blocking");
    assert_eq!(refused.stderr.matches("MEASUREME_PROFILE_DIR records nothing").count(), 1);
    assert_eq!(refused.stdout, "");
}

#[test]
fn an_earlier_profile_of_the_same_process_id_stays() {
    let folder = tempfile::tempdir().unwrap();
    run("name-taken", folder.path(), "blocking");
    let build = analyzeme::build::Build::open(folder.path()).unwrap();
    let [earlier, new] = build.inputs() else { panic!("{build:?}") };
    assert_eq!(std::fs::read(earlier.path()).unwrap(), b"earlier");
    assert_eq!(new.open().unwrap().num_events(), 10);
}
