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

fn run(ending: &str, directory: &Path, sink: &str) -> Ran {
    let mut host = program(env!("CARGO_BIN_EXE_host"));
    host.arg(format!("global:{ending}")).env("MEASUREME_SINK", sink);
    let output = host.env("MEASUREME_PROFILE_DIR", directory).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran { stdout: text(output.stdout), stderr: text(output.stderr) }
}

fn profile(ending: &str, sink: &str) -> ProfilingData {
    let directory = tempfile::tempdir().unwrap();
    assert_eq!(run(ending, &directory.path().join("new"), sink).stderr, "");
    let build = mmprof_core::Build::open(directory.path()).unwrap();
    let [input] = build.inputs() else { panic!("{build:?}") };
    assert!(input.path().file_name().unwrap().to_str().unwrap().starts_with("host-"));
    open(input.open().unwrap().as_bytes())
}

#[test]
fn it_records_every_thread_and_is_finished_at_the_exit() {
    for strategy in ALL_STRATEGIES {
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
fn the_exit_ends_the_open_scopes_of_every_thread() {
    for sink in FILE_STRATEGIES.map(|strategy| strategy.to_string()) {
        for ending in ["exit-inside", "thread-inside"] {
            let data = profile(ending, &sink);
            assert_eq!((open_labels(&data), data.num_events()), (vec!["inside".to_owned()], 11));
        }
        let data = profile("deep", &sink);
        assert_eq!(open_labels(&data), ["deep"; 5000]);
        assert_eq!(data.call_tree().iter().map(|call| call.depth()).max(), Some(5000));
    }
}

/// It checks that the profile has no other fault.
fn open_labels(data: &ProfilingData) -> Vec<String> {
    assert_eq!(finding_kinds(data), [FindingKind::OpenIntervals]);
    assert_eq!(data.file_info().finished, Some(true));
    data.open_intervals().into_iter().map(|interval| interval.label).collect()
}

#[cfg(unix)]
#[test]
fn an_exit_among_busy_threads_keeps_each_scope_exactly_once() {
    for sink in FILE_STRATEGIES.repeat(4) {
        let data = profile("busy", &sink.to_string());
        assert_eq!(open_labels(&data).iter().filter(|label| *label == "outer").count(), 8);
        let mut next_numbers = BTreeMap::new();
        for event in data.events(&Filter::new().label("numbered")) {
            let next = next_numbers.entry(event.thread_id()).or_insert(0);
            assert_eq!(event.args(), [next.to_string()]);
            *next += 1;
        }
        assert_same_analyses_as_upstream(data.as_bytes());
    }
}

#[cfg(unix)]
#[test]
fn the_exit_ends_open_spans_of_tracing() {
    for sink in ALL_STRATEGIES {
        let data = profile("spans", &sink.to_string());
        assert_eq!(open_labels(&data), ["host::daemons: outer", "host::daemons: inner"]);
        assert_eq!(data.open_intervals()[0].args, ["file=main.js"]);
    }
}

#[cfg(unix)]
#[test]
fn a_thread_is_named_in_its_last_destructor() {
    let data = profile("destructor", "background");
    assert_eq!(data.thread_name(data.event(0).unwrap().thread_id()).unwrap(), "ending");
}

#[cfg(unix)]
#[test]
fn a_parent_that_leaves_at_once_after_a_fork_keeps_its_events() {
    for sink in STRATEGIES {
        assert_eq!(labels(&profile("leave", &sink.to_string())), ["step"]);
    }
}

#[cfg(unix)]
#[test]
fn each_child_of_a_daemon_has_a_profile_of_its_own_with_true_names() {
    for sink in ALL_STRATEGIES {
        let directory = tempfile::tempdir().unwrap();
        let mut host = program(env!("CARGO_BIN_EXE_host"));
        host.arg("global:daemon").env("MEASUREME_SINK", sink.to_string()).current_dir(&directory);
        let output = host.env("MEASUREME_PROFILE_DIR", "relative").output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");

        let build = mmprof_core::Build::open(directory.path()).unwrap();
        let mut found = Vec::from_iter(build.inputs().iter().map(|input| {
            let data = input.open().unwrap();
            assert_eq!(data.findings(), []);
            assert_same_events_as_upstream(data.as_bytes());
            let describe =
                |it: analyzeme::Event<'_>| format!("{}{:?}", it.label, it.additional_data);
            let timed = data.iter_full().filter(|it| !it.payload.is_integer());
            Vec::from_iter(timed.map(describe))
                .join(" ")
                .replace('"', "")
                .replace("host::daemons: ", "")
        }));
        found.sort();
        let own = |who| format!("traced[arg={who}] step[{who}] held[] kept[] service[port=80]");
        let expected =
            [own("child"), own("grandchild"), own("parent") + " entered across[] across[]"];
        assert_eq!(found, expected);
    }
}

#[test]
fn arguments_are_stored_only_on_request() {
    let name = format!("host{} ", std::env::consts::EXE_SUFFIX);
    assert_eq!(profile("return", "background").metadata().cmd, name);

    let directory = tempfile::tempdir().unwrap();
    let mut host = program(env!("CARGO_BIN_EXE_host"));
    host.args(["global:return", "--token=abc"]).env("MEASUREME_STORE_ARGUMENTS", "1");
    assert!(host.env("MEASUREME_PROFILE_DIR", directory.path()).output().unwrap().status.success());
    let data =
        mmprof_core::Build::open(directory.path()).unwrap().inputs()[0].open_verbatim().unwrap();
    assert!(data.metadata().cmd.ends_with(" global:return --token=abc "));
}

#[test]
fn it_is_off_without_a_directory_and_warns_once_of_a_bad_one() {
    let off = run("return", Path::new(""), "nonsense");
    assert_eq!([off.stdout, off.stderr], ["", ""]);

    let file = tempfile::NamedTempFile::new().unwrap();
    let refused = run("return", file.path(), "blocking");
    assert_eq!(refused.stderr.matches("MEASUREME_PROFILE_DIR records nothing").count(), 1);
    assert_eq!(refused.stdout, "");
}

#[test]
fn an_earlier_profile_of_the_same_process_id_stays() {
    let directory = tempfile::tempdir().unwrap();
    run("name-taken", directory.path(), "blocking");
    let build = mmprof_core::Build::open(directory.path()).unwrap();
    let [earlier, new] = build.inputs() else { panic!("{build:?}") };
    assert_eq!(std::fs::read(earlier.path()).unwrap(), b"earlier");
    assert_eq!(new.open().unwrap().num_events(), 10);
}
