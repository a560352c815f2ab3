//! `record` among signals, other recordings and other people's wrappers.

use crate::report::{each, report};
use crate::support::*;
use serde_json::json;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// `app` uses `quick`. While the file `hang` exists, the wrapper runs it before compiling `app`.
fn workspace() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[dependencies]\nquick.path = 'quick'\n[workspace]", "");
    sandbox.package("quick", "quick", "", "");
    let body = "if [ \"$CARGO_CRATE_NAME\" = app ] && [ -e hang ]; then echo $$ > id; mv id pid; . ./hang; fi\nexec \"$@\"";
    sandbox.script("wrap", body);
    sandbox.write(".cargo/config.toml", "build.rustc-wrapper = './wrap'");
    sandbox
}

fn kill(signal: &str, target: &str) -> bool {
    run(Command::new("sh").arg("-c").arg(format!("kill -{signal} {target}"))).code == Some(0)
}

/// Returns when it has reached `app`, with the id of that compiler.
fn start_hanging(sandbox: &Sandbox, hang: &str) -> (Child, String) {
    let _ = std::fs::remove_file(sandbox.write("hang", hang).path("pid"));
    let mut command = sandbox.mmprof("record -- check");
    let mut child =
        command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while !sandbox.path("pid").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    (child, sandbox.text("pid").trim().to_owned())
}

fn has_ended(pid: &str) -> bool {
    let is_zombie =
        || std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|it| it.contains(") Z "));
    (0..500).any(|_| {
        !kill("0", pid) || is_zombie() || {
            std::thread::sleep(Duration::from_millis(10));
            false
        }
    })
}

#[test]
fn a_signal_ends_the_children_reports_what_ran_and_spares_the_last_recording() {
    let sandbox = workspace();
    sandbox.run("record -- check").exits(0);
    let good = report(&sandbox);
    sandbox
        .write("src/lib.rs", "#![allow(long_running_const_eval)]\npub static NEVER: () = loop {};");
    for (signal, group, hang) in [
        ("INT", "-", ""),
        ("INT", "", ""),
        ("TERM", "-", ""),
        ("TERM", "", "trap '' TERM; exec sleep 600"),
    ] {
        let (child, compiler) = start_hanging(&sandbox, hang);
        assert!(kill(signal, &format!("{group}{}", child.id())));
        let output = child.wait_with_output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(
            printed.contains("`app` was still compiling after")
                && printed.contains("Finished: `quick`"),
            "{printed}"
        );
        assert!(output.status.code() == Some(1) && has_ended(&compiler), "{signal} {group}");
        assert_eq!(report(&sandbox), good);
    }
    sandbox
        .run("diff target/mmprof/profiles target/mmprof/unfinished --fail-above 500")
        .exits(1)
        .tells("prove nothing");
    let unfinished = sandbox.run("report target/mmprof/unfinished --format json").exits(0);
    assert_eq!(
        (each(&unfinished.json()["units"], "status"), unfinished.stderr),
        (json!(["succeeded", "interrupted"]), String::new())
    );
}

#[test]
fn recordings_take_turns_and_a_killed_one_leaves_nothing_to_mix_in() {
    let sandbox = workspace();
    let crates = || {
        each(
            &sandbox
                .run("summarize target/mmprof/profiles --by crate --sort name --format json")
                .json()["rows"],
            "key",
        )
    };
    let wait = "while [ -e hang ]; do sleep 0.05; done";
    for kills_first in [false, true] {
        let (mut first, _) = start_hanging(&sandbox, wait);
        let mut second = sandbox.mmprof("record -- check -p quick");
        let mut second = second.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let mut told =
            std::io::BufRead::lines(std::io::BufReader::new(second.stderr.take().unwrap()));
        assert!(told.any(|line| line.unwrap().contains("waiting for another recording")));
        if kills_first {
            first.kill().unwrap();
        }
        std::fs::remove_file(sandbox.path("hang")).unwrap();
        assert_eq!(first.wait().unwrap().success(), !kills_first);
        told.for_each(drop);
        assert!(second.wait().unwrap().success());
        assert_eq!(
            (crates(), each(&report(&sandbox)["units"], "name")),
            (json!(["quick"]), json!(["quick"]))
        );
    }
}

#[test]
fn a_compiler_that_dies_of_a_signal_is_named() {
    let sandbox = workspace();
    for death in ["kill -KILL $$", "sh -c 'kill -KILL $$'; exit $?"] {
        let ran = sandbox.write("hang", death).run("record -- check -q").exits(1);
        ran.tells("`app` died of SIGKILL after").tells("peak memory of");
    }
}

#[test]
fn profiled_crates_bypass_a_compiler_cache() {
    let sandbox = Sandbox::new();
    sandbox.package(
        ".",
        "app",
        "[dependencies]\ndep.path = 'v/dep'\n[workspace]\nexclude = ['v']",
        "",
    );
    sandbox.package("v/dep", "dep", "", "");
    let cache = sandbox.script(
        "sccache",
        "echo \"$CARGO_CRATE_NAME $CARGO_INCREMENTAL\" >> \"$0.log\"; exec \"$@\"",
    );
    let mut record = sandbox.mmprof("record --incremental -- check");
    run(record.env("RUSTC_WRAPPER", cache).env_remove("CARGO_INCREMENTAL"))
        .exits(0)
        .tells("bypass");
    assert_eq!(sandbox.text("sccache.log").split_whitespace().collect::<Vec<_>>(), ["dep"]);
    let units = &report(&sandbox)["units"];
    assert!(units[0]["cpu_time"].is_null() && units[1]["cpu_time"].is_u64(), "{units}");
}

#[test]
fn a_long_command_line_and_a_wrapper_in_a_file_of_settings_are_understood() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "");
    sandbox.script("tools/wrap", "echo \"$@\" >> \"$0.log\"; exec \"$@\"");
    let flags = format!("['--cfg', 'long=\"{}\"']", "x".repeat(1_100_000));
    sandbox.write(
        "settings/ci.toml",
        format!("[build]\nrustc-wrapper = 'tools/wrap'\nrustflags = {flags}"),
    );
    sandbox.run("record -- check --all-targets --config settings/ci.toml").exits(0);
    assert!(
        sandbox
            .text("tools/wrap.log")
            .lines()
            .any(|line| line.contains(" @") && line.contains("-Zself-profile="))
    );
    let crates =
        sandbox.run("summarize target/mmprof/profiles --by crate --sort name --format json").json();
    assert_eq!(each(&crates["rows"], "key"), json!(["app", "app (test)"]));
}

#[test]
fn bootstrap_for_another_crate_unlocks_nothing() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "#![feature(never_type)]");
    for crates in ["other", "other,app"] {
        let plain = run(sandbox.command("cargo", "check").env("RUSTC_BOOTSTRAP", crates));
        let recorded = run(sandbox.mmprof("record -- check").env("RUSTC_BOOTSTRAP", crates));
        assert_eq!(
            recorded.code == Some(0),
            plain.code == Some(0),
            "{crates}: {}",
            recorded.stderr
        );
    }
}

#[test]
fn a_killed_recording_still_counts_for_the_dependencies_that_it_built() {
    let sandbox = workspace();
    sandbox.package(
        ".",
        "app",
        "[dependencies]\nquick.path = 'quick'\n[workspace]\nexclude = ['quick']",
        "",
    );
    // `app` starts when `quick`'s metadata is ready, which is before its end.
    let ended =
        "until grep -rqs '\"has_ended\": true' target/mmprof/*/mmprof-notes; do sleep 0.05; done";
    let (mut first, _) = start_hanging(&sandbox, &format!("{ended}; kill -KILL 0"));
    first.wait().unwrap();
    std::fs::remove_file(sandbox.path("hang")).unwrap();
    sandbox.run("record -- check").exits(0);
    assert_eq!(each(&report(&sandbox)["dependencies"], "package"), json!(["quick"]));
}

#[test]
fn a_compiler_that_leaves_an_empty_profile_spares_the_last_recording() {
    let sandbox = workspace();
    sandbox.package(".", "app", "[workspace]\nexclude = ['quick']", "");
    sandbox.run("record -- check").exits(0);
    let good = report(&sandbox);
    let directory = "$(printf '%s\\n' \"$@\" | sed -n 's/^-Zself-profile=//p')";
    sandbox.write("hang", format!("touch \"{directory}/app-1.mm_profdata\"; kill -KILL $$"));
    sandbox.run("record -- check").exits(1);
    assert_eq!(report(&sandbox), good);
}

#[test]
fn our_variables_and_stubs_do_not_reach_the_users_build() {
    let sandbox = Sandbox::new();
    let source = "pub const A: Option<&str> = option_env!(\"CARGO_TARGET_DIR\");
        pub const B: Option<&str> = option_env!(\"RUSTC_BOOTSTRAP\");
        #[test] fn t() { assert!(std::env::current_exe().unwrap().starts_with(std::env::var(\"CARGO_TARGET_DIR\").unwrap())); }";
    sandbox.package(".", "app", "[workspace]", source);
    sandbox.write("build.rs", "fn main() { println!(\"cargo:rerun-if-changed=build.rs\"); }");
    let line = "record --rebuild -- test --lib --config build.build-dir='theirs'";
    sandbox.run(line).exits(0).tells("Running `");
    sandbox.run(line).exits(0);
    assert_eq!(each(&report(&sandbox)["units"], "kind"), json!(["test"]));
    assert!(!sandbox.path("theirs").exists());
}

#[test]
fn a_profile_that_cannot_be_packed_is_kept() {
    let sandbox = workspace();
    let directory = "$(printf '%s\\n' \"$@\" | sed -n 's/^-Zself-profile=//p')";
    let block = format!(
        "\"$@\"; cd \"{directory}\"; mkdir $(ls *.mm_profdata | sed s/mm_profdata/mmz/); exit"
    );
    sandbox.write("hang", block).run("record --pack -- check").exits(0).tells("stays unpacked");
    sandbox.run("summarize target/mmprof/profiles").exits(0).prints("2 profiles");
}
