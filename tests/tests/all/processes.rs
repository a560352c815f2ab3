//! Real child processes: their variables, command lines and deaths.

use crate::support::*;
use analyzeme::{Filter, FindingKind};
use measureme::Strategy;
use std::io::{BufRead, BufReader};
use std::process::{Command, Output, Stdio};
use std::time::Duration;

pub struct Host {
    folder: tempfile::TempDir,
    pub command: Command,
}

impl Host {
    pub fn new(scenario: &str, strategy: Strategy) -> Self {
        Self::through(Command::new(env!("CARGO_BIN_EXE_host")), scenario, strategy)
    }

    fn through(mut command: Command, scenario: &str, strategy: Strategy) -> Self {
        let folder = tempfile::tempdir().unwrap();
        command
            .args([scenario, "run"])
            .current_dir(folder.path())
            .env("MEASUREME_SINK", strategy.to_string());
        Self { folder, command }
    }

    pub fn run(&mut self) -> Output {
        self.command.output().unwrap()
    }

    fn kill_when_ready(&mut self, after: Duration) {
        let mut child = self.command.stdout(Stdio::piped()).spawn().unwrap();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        std::thread::sleep(after);
        child.kill().unwrap();
        child.wait().unwrap();
    }

    pub fn file(&self) -> Vec<u8> {
        std::fs::read(self.folder.path().join("run.mm_profdata")).unwrap()
    }

    #[track_caller]
    fn assert_early_events_survived(&self) {
        let data = open(&self.file());
        for label in ["idle thread", "early"] {
            assert_eq!(data.events(&Filter::new().label(label)).count(), 100, "{label}");
        }
        assert!(finding_kinds(&data).contains(&FindingKind::Unfinished));
    }
}

pub fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[test]
fn variables_choose_the_sink_the_clock_and_tracing() {
    for strategy in STRATEGIES {
        let mut host = Host::new("finish", strategy);
        host.command
            .env("MEASUREME_CLOCK", "os")
            .env("MEASUREME_TRACE_SINK", "1")
            .env("MEASUREME_COUNTER", "");
        assert_eq!(text(&host.run().stdout).trim(), strategy.to_string());
        assert!(labels(&open(&host.file())).contains(&"sink_final_flush".to_owned()));
    }
}

#[test]
fn an_unknown_value_lists_the_valid_ones() {
    for (name, valid) in [
        ("MEASUREME_SINK", "blocking, background"),
        ("MEASUREME_CLOCK", "auto, os"),
        ("MEASUREME_TRACE_SINK", "0, 1"),
        ("MEASUREME_COUNTER", "cycles:u, cpu-clock, page-faults"),
    ] {
        let mut host = Host::new("finish", Strategy::Blocking);
        host.command.env(name, "fast");
        let stderr = host.run().stderr;
        assert!(
            [name, "\"fast\"", valid].iter().all(|part| text(&stderr).contains(part)),
            "{}",
            text(&stderr)
        );
    }
}

#[test]
fn headers_are_on_disk_when_the_constructor_returns() {
    for strategy in STRATEGIES {
        let mut host = Host::new("abort-at-once", strategy);
        assert!(!host.run().status.success());
        assert!(open_upstream(&host.file()).metadata().cmd.contains("abort-at-once"));
    }
}

#[test]
fn abort_and_exit_lose_only_the_last_moments() {
    for strategy in STRATEGIES {
        for fate in ["abort", "exit"] {
            let mut host = Host::new(fate, strategy);
            host.run();
            host.assert_early_events_survived();
        }
    }
}

#[test]
fn a_kill_loses_only_the_last_moments() {
    for strategy in STRATEGIES {
        let mut host = Host::new("work-then-hang", strategy);
        host.kill_when_ready(Duration::ZERO);
        host.assert_early_events_survived();
    }
}

#[test]
fn the_background_sink_saves_a_program_that_hangs() {
    let mut host = Host::new("hang", Strategy::Background);
    host.kill_when_ready(Duration::from_secs(1));
    host.assert_early_events_survived();
}

#[cfg(unix)]
#[test]
fn any_command_line_gives_valid_json() {
    use std::os::unix::ffi::OsStrExt;
    let mut host = Host::new("finish", Strategy::Blocking);
    host.command.arg("it's \"café\" \\ \t\n\x1b\x1e").arg(std::ffi::OsStr::from_bytes(b"\xFF\xFE"));
    host.run();
    let cmd = open_upstream(&host.file()).metadata().cmd.clone();
    assert!(cmd.ends_with("run it's \"café\" \\ \t\n\x1b\x1e \u{FFFD}\u{FFFD} "), "{cmd:?}");
    assert_same_events_as_upstream(&host.file());
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_whole_pages_and_one_warning() {
    for strategy in STRATEGIES {
        // A limit on file size fails a write halfway, as a full disk does.
        let mut shell = Command::new("sh");
        shell.args([
            "-c",
            r#"trap '' XFSZ; ulimit -f 2000; exec "$@""#,
            "sh",
            env!("CARGO_BIN_EXE_host"),
        ]);
        let mut host = Host::through(shell, "flood", strategy);
        let output = host.run();
        assert!(output.status.success());

        let (warning, kept) = (text(&output.stderr), open_upstream(&host.file()).num_events());
        assert_eq!(warning.lines().count(), 1, "{warning}");
        assert!(warning.contains("`run.mm_profdata`: File too large"), "{warning}");
        assert!(
            kept > 0
                && warning.contains(&format!("{kept} events were kept, {} events", 100_000 - kept)),
            "{warning}"
        );
        assert_eq!(finding_kinds(&open(&host.file())), [FindingKind::Unfinished]);
    }
}

#[cfg(unix)]
#[test]
fn a_forked_child_neither_hangs_nor_writes() {
    for strategy in STRATEGIES {
        for counter in ["wall-time", "page-faults"] {
            if counter != "wall-time" && !crate::counters::is_available(counter.parse().unwrap()) {
                continue;
            }
            let mut host = Host::new("fork", strategy);
            host.command.env("MEASUREME_COUNTER", counter);
            assert_eq!(text(&host.run().stdout), "child done\n".repeat(20));
            let data = open(&host.file());
            assert_eq!(data.findings(), []);
            assert!(data.num_events() > 0 && labels(&data).iter().all(|label| label == "parent"));
        }
    }
}
