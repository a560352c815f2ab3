//! Signals, cores and a temporary directory that takes nothing.

use crate::support::*;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

/// More events than fit in a batch, under many labels and items.
fn large(events: u64) -> Vec<u8> {
    profile(|builder| {
        for step in 0..events {
            let name = format!("query{}\x1Eapp::item{}", step % 301, step % 1009);
            builder.interval(
                "Query",
                &name,
                (step / 999 % 3) as u32,
                step * 10,
                step * 10 + 5,
                |_| {},
            );
        }
    })
}

fn file_names(sandbox: &Sandbox) -> Vec<String> {
    let entries = walkdir::WalkDir::new(sandbox.path("out")).into_iter().flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    files.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect()
}

#[test]
fn a_signal_leaves_no_unfinished_file() {
    let sandbox = Sandbox::new();
    sandbox.write("app.mm_profdata", large(200_000)).write("out/kept", "old");
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        let mut child = sandbox.mmprof("events app -o out/kept").spawn().unwrap();
        while file_names(&sandbox).len() < 2 {
            assert!(child.try_wait().unwrap().is_none(), "it ended before it could be signalled");
        }
        run(Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", child.id()))).exits(0);
        let status = child.wait().unwrap();
        assert_eq!(file_names(&sandbox), ["kept"]);
        // Under `nohup`, or in the background of a script, one of them is ignored.
        if signal == libc::SIGTERM || !status.success() {
            assert_eq!(status.signal(), Some(signal));
        }
        assert_eq!(sandbox.text("out/kept") == "old", !status.success());
        sandbox.write("out/kept", "old");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn one_core_gives_the_same_bytes_as_all() {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let cores = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let first = cores.trim().split(['-', ',']).next().unwrap();
    if Command::new("taskset").arg("--version").output().is_err() {
        return skip("there is no taskset");
    }
    let sandbox = Sandbox::new();
    sandbox.write("a.mm_profdata", large(60_000)).write("b.mm_profdata", large(20_000));
    for line in [
        "summarize . --by item --format json",
        "export a --format perfetto -o -",
        "export a --format flamegraph --items",
    ] {
        let mut pinned = sandbox.command("taskset", &format!("-c {first}"));
        pinned.arg(env!("CARGO_BIN_EXE_mmprof")).args(line.split(' '));
        assert!(run(&mut pinned).exits(0).stdout == sandbox.run(line).exits(0).stdout, "{line}");
    }
}

#[test]
fn a_temporary_directory_that_takes_nothing_is_named_and_fails_the_command() {
    let sandbox = Sandbox::new();
    sandbox.write("small.mm_profdata", plain()).write("large.mm_profdata", large(30_000));
    let mut padded = large(10);
    padded.resize(40 << 20, 0);
    sandbox.write("b.mm_profdata.zst", zstd::encode_all(&padded[..], 1).unwrap());
    for line in [
        "summarize small -",
        "summarize small b.mm_profdata.zst",
        "export small b.mm_profdata.zst --format folded",
        "archive put key b.mm_profdata.zst",
    ] {
        let mut command = sandbox.mmprof(line);
        command.env("TMPDIR", sandbox.path("gone"));
        command.stdin(std::fs::File::open(sandbox.path("large.mm_profdata")).unwrap());
        run(&mut command)
            .exits(1)
            .tells("error: cannot write to the temporary directory")
            .tells("gone");
    }
}
