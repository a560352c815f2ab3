//! Real child processes: their variables, command lines, allocators and limits.

use crate::support::*;
use measureme::Strategy;
use std::io::{BufRead, BufReader};
use std::process::{Command, Output, Stdio};

pub struct Host {
    pub directory: tempfile::TempDir,
    pub command: Command,
}

/// The words that start a program of the tests' own. Under QEMU, the emulator comes first.
fn launch(path: &str) -> Vec<String> {
    let emulator = std::env::var("MEASUREME_TEST_EMULATOR").unwrap_or_default();
    emulator.split_whitespace().chain([path]).map(str::to_owned).collect()
}

pub fn program(path: &str) -> Command {
    let words = launch(path);
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

pub struct KilledOnDrop(std::process::Child);

#[cfg(target_os = "linux")]
impl KilledOnDrop {
    pub fn id(&self) -> u32 {
        self.0.id()
    }
}

impl Drop for KilledOnDrop {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

impl Host {
    pub fn new(scenario: &str, strategy: Strategy) -> Self {
        Self::through(program(env!("CARGO_BIN_EXE_host")), scenario, strategy)
    }

    /// Runs `setup` in the shell that then becomes the host.
    #[cfg(unix)]
    pub fn in_shell(setup: &str, scenario: &str, strategy: Strategy) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!(r#"{setup}; exec "$@""#), "sh"]);
        shell.args(launch(env!("CARGO_BIN_EXE_host")));
        Self::through(shell, scenario, strategy)
    }

    fn through(mut command: Command, scenario: &str, strategy: Strategy) -> Self {
        let directory = tempfile::tempdir().unwrap();
        command
            .args([scenario, "run"])
            .current_dir(directory.path())
            .env("MEASUREME_SINK", strategy.to_string());
        Self { directory, command }
    }

    pub fn run(&mut self) -> Output {
        self.command.output().unwrap()
    }

    /// Returns once the child has printed a line.
    pub fn start(&mut self) -> KilledOnDrop {
        let mut child = KilledOnDrop(self.command.stdout(Stdio::piped()).spawn().unwrap());
        BufReader::new(child.0.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        child
    }

    /// The profile, with its side file.
    pub fn open(&self) -> analyzeme::ProfilingData {
        analyzeme::OpenOptions::new().open(self.directory.path().join("run.mm_profdata")).unwrap()
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.directory.path().join(name)).unwrap()
    }

    pub fn file(&self) -> Vec<u8> {
        self.read("run.mm_profdata")
    }

    #[cfg(unix)]
    pub fn assert_no_space_is_reserved(&self) {
        crate::paths::assert_no_space_is_reserved(&self.directory.path().join("run.mm_profdata"));
    }
}

pub fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[test]
fn variables_choose_the_sink_the_clock_and_tracing() {
    for strategy in FILE_STRATEGIES {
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
fn the_default_is_the_background_sink_unless_counts_must_repeat() {
    for (counter, sink) in
        [("", "background"), ("cpu-clock", "background"), ("page-faults", "blocking")]
    {
        if counter.parse().ok().is_none_or(crate::counters::is_available) {
            let mut host = Host::new("finish", Strategy::Mapped);
            host.command.env_remove("MEASUREME_SINK").env("MEASUREME_COUNTER", counter);
            assert_eq!(text(&host.run().stdout).trim(), sink);
        }
    }
}

#[test]
fn an_unknown_value_lists_the_valid_ones() {
    for (name, valid) in [
        ("MEASUREME_SINK", "blocking, background, mapped"),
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
    for strategy in FILE_STRATEGIES {
        let mut host = Host::new("abort-at-once", strategy);
        assert!(!host.run().status.success());
        assert!(open_upstream(&host.file()).metadata().cmd.contains("abort-at-once"));
    }
}

#[test]
fn an_allocator_may_record_and_every_event_is_kept_or_counted() {
    for strategy in FILE_STRATEGIES {
        for storage in ["file", "memory", "greedy"] {
            if strategy == Strategy::Mapped && storage != "file" {
                continue;
            }
            let command = program(env!("CARGO_BIN_EXE_allocating_host"));
            let mut host = Host::through(command, storage, strategy);
            let output = host.run();
            let counts: Vec<usize> =
                text(&output.stdout).split_whitespace().flat_map(str::parse).collect();
            let [made, kept, discarded] = counts[..] else { panic!("{output:?}") };
            assert_eq!(kept + discarded, made, "{storage}");
            if storage != "memory" {
                assert_eq!(discarded > 0, storage == "greedy");
            }
            let data = open(&host.file());
            assert_eq!((data.num_events(), data.file_info().finished), (kept, Some(true)));
            assert_eq!(
                labels(&data).iter().filter(|label| label.starts_with("label ")).count(),
                600
            );
        }
    }
}

#[test]
fn an_allocator_that_records_does_not_lead_the_exit_handler_into_a_stuck_writer() {
    at_once(STRATEGIES, |strategy| {
        let command = program(env!("CARGO_BIN_EXE_allocating_host"));
        assert_eq!(Host::through(command, "stuck", strategy).run().status.code(), Some(7));
    });
}

#[test]
fn an_allocator_may_record_while_the_sink_is_traced() {
    for strategy in STRATEGIES {
        let command = program(env!("CARGO_BIN_EXE_allocating_host"));
        let mut host = Host::through(command, "memory", strategy);
        host.command.env("MEASUREME_TRACE_SINK", "1");
        assert!(host.run().status.success());
        assert!(labels(&open(&host.file())).contains(&"sink_final_flush".to_owned()));
    }
}

#[cfg(unix)]
#[test]
fn a_link_to_standard_output_writes_to_the_file_behind_it() {
    for strategy in FILE_STRATEGIES {
        let mut host = Host::new("flood", strategy);
        let directory = host.directory.path();
        std::os::unix::fs::symlink("/dev/stdout", directory.join("run.mm_profdata")).unwrap();
        let mut redirected = std::fs::File::create_new(directory.join("out")).unwrap();
        host.command.stdout(redirected.try_clone().unwrap());
        assert!(host.run().status.success());

        let mut through_descriptor = Vec::new();
        std::io::Read::read_to_end(&mut redirected, &mut through_descriptor).unwrap();
        assert_eq!(open(&through_descriptor).num_events(), 100_000);
        assert!(host.read("out") == through_descriptor);
    }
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

/// A limit on file size fails a write halfway, as a full disk does.
#[cfg(target_os = "linux")]
fn host_on_a_small_disk(strategy: Strategy) -> Host {
    Host::in_shell("ulimit -f 2000", "flood", strategy)
}

#[cfg(target_os = "linux")]
#[test]
fn no_room_for_a_side_file_is_an_error_at_creation() {
    let mut host = host_on_a_small_disk(Strategy::Mapped);
    host.run();
    assert_eq!(std::fs::read_dir(host.directory.path()).unwrap().count(), 0);
    std::fs::write(host.directory.path().join("run.mm_profdata"), "an old profile").unwrap();
    let output = host.run();
    assert_eq!(host.file(), b"an old profile");
    assert_eq!(output.status.code(), Some(1));
    let parts = ["run.mm_profdata.buffers", "File too large", "`blocking` and `background`"];
    assert!(parts.iter().all(|part| text(&output.stderr).contains(part)), "{output:?}");
    assert!(!host.directory.path().join("run.mm_profdata.buffers").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_leaves_whole_pages_and_warns_at_once_and_at_the_end() {
    for strategy in STRATEGIES {
        let mut host = host_on_a_small_disk(strategy);
        let output = host.run();
        assert!(output.status.success());

        let (warning, kept) = (text(&output.stderr), open_upstream(&host.file()).num_events());
        assert_eq!(warning.lines().count(), 2, "{warning}");
        assert!(warning.contains("`run.mm_profdata`: File too large"), "{warning}");
        assert!(
            kept > 0
                && warning.contains(&format!("{kept} events were kept, {} events", 100_000 - kept)),
            "{warning}"
        );
        assert_eq!(finding_kinds(&open(&host.file())), [analyzeme::FindingKind::Unfinished]);
    }
}
