//! Every command on a profile with a side file, of a program that runs or was killed.

use crate::support::*;
use measureme::{Profiler, Strategy};
use serde_json::json;

/// Leaves `running/app`, and `killed/app` as a kill at this point would.
fn while_a_program_hangs(check: impl FnOnce(&Sandbox)) {
    let sandbox = Sandbox::new();
    let builder = Profiler::builder().strategy(Strategy::Mapped);
    let profiler = builder.create(sandbox.path("running/app.mm_profdata")).unwrap();
    let _outer = profiler.scope_with_arg("compile", "main\x1b.rs");
    let _inner = profiler.scope("link");
    (0..3).for_each(|_| drop(profiler.scope("step")));
    for name in ["app.mm_profdata", "app.mm_profdata.buffers"] {
        sandbox.write(&format!("killed/{name}"), sandbox.read(&format!("running/{name}")));
    }
    check(&sandbox);
}

#[track_caller]
fn assert_has_everything(sandbox: &Sandbox, input: &str) {
    let summary = sandbox.run(&format!("summarize {input} --format json")).exits(0).json();
    let rows = summary["rows"].as_array().unwrap();
    assert_eq!(rows.iter().map(|row| row["count"].as_u64().unwrap()).sum::<u64>(), 5);
    let open = summary["open_intervals"].as_array().unwrap();
    assert_eq!(open.iter().map(|it| &it["label"]).collect::<Vec<_>>(), ["compile", "link"]);
    assert_eq!(open[0]["args"], json!(["main\x1b.rs"]));
}

#[test]
fn check_shows_what_each_thread_is_in() {
    while_a_program_hangs(|sandbox| {
        let ran = sandbox.run("check killed").exits(3).prints("closed never");
        let ran = ran.prints("at the last time known").prints(r"compile (main\u{1b}.rs)");
        assert!(ran.stdout.find("compile (") < ran.stdout.find("  link\n"));
        sandbox.run("check killed/app.mm_profdata.buffers").exits(3).prints("link");

        std::thread::sleep(std::time::Duration::from_millis(200));
        sandbox.run("check running").prints("the program is running").prints("so far");
        let checked = sandbox.run("check running/app --format json").json();
        assert!(checked[0]["open_intervals"][1]["duration"].as_u64().unwrap() > 199_000_000);
    });
}

#[test]
fn summaries_and_exports_mark_what_never_ended() {
    while_a_program_hangs(|sandbox| {
        assert_has_everything(sandbox, "killed");
        sandbox.run("summarize killed").exits(0).prints("never ended in app");
        sandbox.run("events killed").exits(0).prints("link (never ended)\n");
        sandbox.run("export killed --format folded").exits(0).prints("link (never ended);step ");
        let trace = sandbox.run("export killed --format chrome").exits(0).json();
        let args_of = |name: &str| {
            &trace.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["args"]
        };
        assert_eq!(*args_of("compile"), json!({"arg0": "main\x1b.rs", "never_ended": true}));
        assert_eq!(*args_of("link"), json!({"never_ended": true}));
        assert!(args_of("step").is_null());
    });
}

#[test]
fn repair_pack_and_the_archive_lose_nothing() {
    while_a_program_hangs(|sandbox| {
        sandbox.run("repair killed -o whole.mm_profdata").exits(3).tells("events kept: 5");
        sandbox.run("check whole").exits(0).prints("closed cleanly");
        sandbox.run("pack killed -o app.mmz").exits(0);
        sandbox.run("archive put key killed").exits(0);
        sandbox.run("archive get key -o back").exits(0);
        assert!(!sandbox.path("back/app.mm_profdata.buffers").exists());
        for input in ["whole", "app.mmz", "key", "back"] {
            assert_has_everything(sandbox, input);
        }
    });
}

#[test]
fn a_cut_side_file_is_named() {
    while_a_program_hangs(|sandbox| {
        sandbox.write("killed/app.mm_profdata.buffers", "MMSF");
        sandbox
            .run("check killed")
            .exits(3)
            .prints("the side file (.buffers) is truncated or damaged");
        sandbox.run("archive put key killed").exits(0).tells("side file");
    });
}

#[test]
fn a_side_file_is_an_input_and_follows_its_profile_into_compression() {
    while_a_program_hangs(|sandbox| {
        sandbox.run("summarize killed -o killed/app.mm_profdata.buffers").exits(1);
        let profile = sandbox.read("killed/app.mm_profdata");
        sandbox.write("killed/app.mm_profdata.zst", zstd::encode_all(&profile[..], 0).unwrap());
        std::fs::remove_file(sandbox.path("killed/app.mm_profdata")).unwrap();
        assert_has_everything(sandbox, "killed");
    });
}

#[test]
fn a_stack_past_the_depth_that_is_kept_says_so() {
    let sandbox = Sandbox::new();
    let builder = Profiler::builder().strategy(Strategy::Mapped);
    let profiler = builder.create(sandbox.path("app.mm_profdata")).unwrap();
    let mut timers: Vec<_> = (0..255).map(|_| profiler.scope("deep")).collect();
    assert!(!sandbox.run("check app").stdout.contains("not kept"));
    timers.extend((0..5).map(|_| profiler.scope("deep")));
    sandbox.run("check app").prints("deep\n (any deeper ones were not kept)");
    sandbox.run("summarize app").prints("(250 more)");
}
