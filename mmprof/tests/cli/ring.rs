//! A service's ring: taking a snapshot, and finding the slow request in it.

use crate::support::*;
use measureme::Profiler;
use std::time::Duration;

/// Its ring is in `live`, and it is stuck after some requests, of which one was slow.
fn service(sandbox: &Sandbox) -> Profiler {
    let path = sandbox.path("live/service.mm_profdata");
    let profiler = Profiler::builder().keep_last(1 << 20).create(path).unwrap();
    for user in 0..6000 {
        let fields = format!("route=/{}\x1Euser={user}", ["home", "cart"][user % 2]);
        let _request = profiler.scope_with_arg("request", &fields);
        if user == 5901 {
            let _cause = profiler.scope("price");
            std::thread::sleep(Duration::from_millis(700));
        }
    }
    std::mem::forget(profiler.scope("stuck"));
    profiler
}

#[test]
fn a_snapshot_is_taken_of_a_running_program_or_of_a_dead_one() {
    let sandbox = Sandbox::new();
    let _running = service(&sandbox);
    sandbox.write("live/dead.mm_profdata", sandbox.read("live/service.mm_profdata"));
    let ran = sandbox.run("snapshot live -o now.mm_profdata").exits(0);
    ran.tells("service.mm_profdata`, whose program is running").tells("has overwritten");
    sandbox.run("snapshot live/dead -o dead.mm_profdata").exits(0).tells("whose program has ended");
    for name in ["now", "dead"] {
        assert!(sandbox.read(&format!("{name}.mm_profdata")).starts_with(b"MMPD"));
        sandbox.run(&format!("check {name}")).exits(0).prints("complete from 0.").prints("stuck");
    }
    for ring in ["dead", "service"] {
        sandbox.run(&format!("snapshot live -o live/{ring}.mm_profdata")).exits(1);
    }
    sandbox
        .run("summarize now dead")
        .prints("request")
        .tells("an earlier snapshot of the same ring");
}

#[test]
fn every_reading_command_takes_a_ring() {
    let sandbox = Sandbox::new();
    let _running = service(&sandbox);
    sandbox.run("pack live/service -o packed.mmz").exits(0);
    sandbox.run("repair live/service -o repaired.mm_profdata").exits(0);
    sandbox.run("archive put key live").exits(0);
    for command in [
        "summarize live",
        "summarize packed.mmz",
        "summarize repaired",
        "summarize key",
        "events live",
        "check live",
        "aggregate live live",
        "diff live live --top 0",
        "export live --format folded",
        "export live --format chrome",
    ] {
        sandbox.run(command).exits(0).prints("stuck");
    }
    assert!(sandbox.read("live/service.mm_profdata").starts_with(b"MMRG"));
}

#[test]
fn the_slowest_request_gives_the_flags_that_show_its_cause() {
    let sandbox = Sandbox::new();
    drop(service(&sandbox));
    let listed = sandbox.run("events live --label request --slowest 3").exits(0).stdout;
    let [slowest, _, _] = Vec::from_iter(listed.lines())[..] else { panic!("{listed}") };
    assert!(slowest.contains(r#"request ["route=/cart", "user=5901"]"#), "{listed}");
    let flags = &slowest[slowest.find("--from").unwrap()..];
    let rows = &sandbox.run(&format!("summarize live {flags} --format json")).json()["rows"];
    assert_eq!((&rows[0]["key"], &rows[1]["key"]), (&"price".into(), &"request".into()));
    assert_eq!(rows[1]["count"], 1);

    for field in ["route", "1"] {
        let line =
            format!("summarize live --field {field} --label request --sort name --format json");
        let rows = sandbox.run(&line).json()["rows"].as_array().unwrap().clone();
        assert!(rows.iter().map(|it| &it["key"]).eq(["route=/cart", "route=/home"]));
    }
    sandbox.run("summarize live --field route --by thread").exits(1).tells("goes with `--by arg`");
}
