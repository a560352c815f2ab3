//! `--profiler counters` on Windows, with scripts that stand in for `tracelog` and `xperf`.
//!
//! The two ignored tests are no tests: the scripts and the others run them as programs.

use crate::compare::Project;
use crate::support::*;
use crate::xperf::SAMPLE;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};
use windows_sys::Win32::System::Console::{CTRL_C_EVENT, GenerateConsoleCtrlEvent};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

/// The file `running` stands for the logger.
const TRACELOG: &str = r#"@echo off
echo tracelog %* >>"%~dp0log"
if defined NOT_ELEVATED echo Access is denied.
if defined NOT_ELEVATED exit 5
echo. >"%~dp0running"
exit 0
"#;
const XPERF: &str = r#"@echo off
echo xperf %* >>"%~dp0log"
if "%1"=="-stop" goto stop
if "%1"=="-merge" exit 0
set DUMP=%~4
"%STAND_IN%" --ignored play_back_a_dump
exit 0
:stop
if not exist "%~dp0running" exit 1
del "%~dp0running"
exit 0
"#;

fn project() -> Project {
    let project = Project::new();
    for (name, script) in [("tracelog", TRACELOG), ("xperf", XPERF)] {
        project.sandbox.write(&format!("the kit/{name}.cmd"), script.replace('\n', "\r\n"));
    }
    project
}

fn with_stand_ins(sandbox: &Sandbox, mut command: Command) -> Command {
    command.env("TRACELOG", sandbox.path("the kit").join("tracelog.cmd"));
    command.env("XPERF", sandbox.path("the kit").join("xperf.cmd"));
    command.env("STAND_IN", env::current_exe().unwrap());
    command
}

const RECORD: &str = "record --profiler counters -o out -- check";

fn record(sandbox: &Sandbox) -> Command {
    with_stand_ins(sandbox, sandbox.mmprof(RECORD))
}

/// Each call's tool and first argument.
fn steps(sandbox: &Sandbox) -> Vec<String> {
    let step = |line: &str| line.split(' ').take(2).collect::<Vec<_>>().join(" ");
    sandbox.text("the kit/log").lines().map(step).collect()
}

fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120));
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn files_named(name: &str, directory: &Path) -> Vec<std::path::PathBuf> {
    let entries = walkdir::WalkDir::new(directory).into_iter().flatten();
    entries.map(walkdir::DirEntry::into_path).filter(|path| path.ends_with(name)).collect()
}

/// Writes the sample, with the pids of the compiler that has just run.
#[test]
#[ignore = "the stand-in for xperf runs it"]
fn play_back_a_dump() {
    let Some(path) = env::var_os("DUMP") else { return };
    let mut dump =
        SAMPLE.replace("Events Lost: 0", &env::var("LOSS").unwrap_or("Events Lost: 0".into()));
    for file in files_named("counters.json", Path::new("out")) {
        let unit: serde_json::Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
        if let Some(process) = unit.get("process") {
            dump = dump
                .replace("(7000)", &format!("({})", process["pid"]))
                .replace(" 7000,", &format!(" {},", process["pid"]))
                .replace(" 6000,", &format!(" {},", process["parent_pid"]));
        }
    }
    fs::write(path, dump).unwrap();
}

#[test]
#[ignore = "it needs a console of its own"]
#[allow(unsafe_code)]
fn press_ctrl_c_during_a_build() {
    if env::var_os("STAND_IN").is_none() {
        return;
    }
    ctrlc::set_handler(|| {}).unwrap();
    let mut mmprof =
        Command::new(env!("CARGO_BIN_EXE_mmprof")).args(RECORD.split(' ')).spawn().unwrap();
    wait_until(|| !files_named(".mmprof", Path::new("out")).is_empty());
    std::thread::sleep(Duration::from_secs(3));
    // SAFETY: the call takes only numbers, and the console holds only this test's processes.
    assert_ne!(unsafe { GenerateConsoleCtrlEvent(CTRL_C_EVENT, 0) }, 0);
    // Under Wine, an interrupted cargo exits with 0, so the exit code tells nothing.
    mmprof.wait().unwrap();
}

#[test]
fn one_trace_around_the_build_is_divided_by_process() {
    let Project { sandbox, .. } = project();
    run(&mut record(&sandbox)).exits(0).prints("750 8600 130.00µs");
    assert_eq!(
        steps(&sandbox),
        ["xperf -stop", "tracelog -start", "xperf -stop", "xperf -merge", "xperf -i"]
    );
    let log = sandbox.text("the kit/log").replace('"', "");
    let flags = "-eflag CSWITCH+PROC_THREAD+LOADER -PMC InstructionRetired,TotalCycles:CSWITCH -b 1024 -min 512 -max 2048";
    assert!(log.contains("-start mmprof-counters -f ") && log.contains(flags), "{log}");
    assert!(!sandbox.path("the kit/running").exists());

    let recording = files_named("counters.json", &sandbox.path("out"));
    run(record(&sandbox).env("LOSS", "Events Lost: 9")).exits(1).tells("lost 9 events");
    assert_eq!(files_named("counters.json", &sandbox.path("out")), recording);
}

#[test]
fn a_comparison_has_a_trace_for_each_run() {
    let project = project();
    let command = project.compare("--profiler counters --runs 1 -- check");
    let comparison = run(&mut with_stand_ins(&project.sandbox, command)).exits(0).json();
    assert_eq!(comparison["counters"]["instructions"]["total"]["after"]["median"], 750);
    assert_eq!(steps(&project.sandbox).iter().filter(|step| *step == "xperf -i").count(), 2);
}

#[test]
fn a_missing_tool_or_right_is_named_with_its_remedy() {
    let Project { sandbox, .. } = project();
    run(record(&sandbox).env("XPERF", "absent")).exits(1).tells("Windows Performance Toolkit");
    run(record(&sandbox).env("TRACELOG", "absent")).exits(1).tells("its path in TRACELOG");
    let ran = run(record(&sandbox).env("NOT_ELEVATED", "1")).exits(1);
    assert!(
        !ran.tells("Run as administrator").tells("Access is denied").stderr.contains("Checking")
    );
}

#[test]
fn the_logger_stops_when_the_build_fails() {
    let Project { sandbox, .. } = project();
    sandbox.write("src/lib.rs", "not Rust");
    run(&mut record(&sandbox)).exits(1).tells("the build failed").prints("750");
    assert!(!sandbox.path("the kit/running").exists());
    run(record(&sandbox).arg("--no-such-flag")).exits(1).tells("before it compiled anything");
    assert!(!sandbox.path("the kit/running").exists());
}

#[test]
fn the_logger_stops_at_ctrl_c() {
    let Project { sandbox, .. } = project();
    sandbox
        .write("src/lib.rs", "#![allow(long_running_const_eval)] pub const NEVER: () = loop {};");
    let this = env::current_exe().unwrap();
    let user = sandbox.command(this.to_str().unwrap(), "--ignored press_ctrl_c --nocapture");
    run(with_stand_ins(&sandbox, user).creation_flags(CREATE_NO_WINDOW))
        .exits(0)
        .prints("did not run to its end");
    assert_eq!(steps(&sandbox)[1..3], ["tracelog -start", "xperf -stop"]);
    assert!(!sandbox.path("the kit/running").exists());
}

#[test]
fn the_logger_stops_when_mmprof_is_killed() {
    let Project { sandbox, .. } = project();
    let mut mmprof = record(&sandbox).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| sandbox.path("the kit/running").exists());
    mmprof.kill().unwrap();
    mmprof.wait().unwrap();
    wait_until(|| !sandbox.path("the kit/running").exists());
    assert_eq!(steps(&sandbox), ["xperf -stop", "tracelog -start", "xperf -stop"]);
}
