//! What the writer thread and the recorder's writes must not do to the program around them.
#![cfg(target_os = "linux")]

use crate::processes::{Host, text};
use crate::support::*;
use measureme::{Profiler, Strategy};
use std::time::Duration;
use std::{fs, thread};

#[test]
fn a_host_that_blocks_a_signal_to_wait_for_it_gets_it() {
    for strategy in FILE_STRATEGIES {
        let output = Host::new("wait-for-signal", strategy).run();
        assert!(output.status.success(), "{output:?}");
    }
}

#[test]
fn a_closed_pipe_raises_no_signal() {
    for strategy in STRATEGIES {
        let output = Host::new("closed-pipe", strategy).run();
        assert!(output.status.success(), "{output:?}");
        assert!(text(&output.stderr).contains("the recording has stopped"), "{output:?}");
    }
}

#[test]
fn the_writer_thread_blocks_every_signal_and_sleeps_while_there_is_nothing_to_write() {
    let mut host = Host::new("idle:kill", Strategy::Background);
    let child = host.start();
    let tasks = fs::read_dir(format!("/proc/{}/task", child.id())).unwrap();
    let mut statuses = tasks.map(|task| task.unwrap().path().join("status"));
    let read = |path: &_| fs::read_to_string(path).unwrap();
    let writer = statuses.find(|path| read(path).contains("measureme-write")).unwrap();
    let field = |name: &str| {
        let status = read(&writer);
        status.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim().to_owned()
    };
    let blocked = u64::from_str_radix(&field("SigBlk:"), 16).unwrap();
    for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGUSR1, libc::SIGTERM, libc::SIGCHLD] {
        assert_eq!(blocked >> (signal - 1) & 1, 1, "{signal}");
    }
    // On a busy machine it may still be writing. A timer would fire in every one of these pauses.
    let sleeps_through_a_pause = |_| {
        let before = field("voluntary_ctxt_switches:");
        thread::sleep(Duration::from_millis(400));
        field("voluntary_ctxt_switches:") == before
    };
    assert!((0..10).any(sleeps_through_a_pause));
}

#[test]
fn a_traced_sink_goes_idle_too() {
    let memory = measureme::MemoryBuffer::new();
    let profiler = Profiler::builder().trace_sink(true).write_to(memory.clone()).unwrap();
    drop(profiler.scope("request"));
    let stays_the_same = |_| {
        let before = memory.to_vec();
        thread::sleep(Duration::from_millis(400));
        memory.to_vec() == before
    };
    assert!((0..10).any(stays_the_same));
}

#[test]
fn a_host_that_closes_every_descriptor_keeps_its_own_files_and_its_profile() {
    for strategy in ALL_STRATEGIES {
        let mut host = Host::new("global:close-all", strategy);
        let output = host.command.env("MEASUREME_PROFILE_DIR", ".").output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        let build = mmprof_core::Build::open(host.directory.path()).unwrap();
        let data = build.inputs()[0].open().unwrap();
        assert_eq!((data.num_events(), data.findings()), (20_001, &[][..]));
    }
}

#[test]
fn each_child_of_a_daemon_thread_records_and_ends_with_that_thread() {
    let mut host = Host::new("global:fork-from-thread", Strategy::Background);
    let output = host.command.env("MEASUREME_PROFILE_DIR", ".").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let build = mmprof_core::Build::open(host.directory.path()).unwrap();
    let filter = analyzeme::Filter::new().kind("host::daemons").label("traced");
    let traced = build
        .inputs()
        .iter()
        .map(|input| input.open().unwrap().events(&filter).filter_map(|it| it.duration()).count());
    assert_eq!(traced.sum::<usize>(), 20);
}

#[test]
fn a_child_that_outlives_its_parent_does_not_keep_the_profile_in_use() {
    use std::process::Stdio;
    for strategy in ALL_STRATEGIES {
        let mut host = Host::new("fork:and-outlive", strategy);
        let mut parent = host.command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let _keeps_child_alive = parent.stdin.take();
        std::io::Read::read_exact(parent.stdout.as_mut().unwrap(), &mut [0; 6]).unwrap();
        parent.wait().unwrap();
        assert!(!host.open().file_info().running);
        let path = host.directory.path().join("run.mm_profdata");
        // No profiler replaces a ring that was never finished.
        let name = if strategy == Strategy::Ring { "run_2.mm_profdata" } else { "run.mm_profdata" };
        assert_eq!(Profiler::new(&path).unwrap().path(), Some(&*path.with_file_name(name)));
    }
}

#[test]
fn the_first_event_after_a_pause_leaves_the_writing_to_the_thread() {
    struct NotesThread(std::sync::mpsc::Sender<thread::ThreadId>);
    impl std::io::Write for NotesThread {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            let _ = self.0.send(thread::current().id());
            Ok(bytes.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let (sender, writers) = std::sync::mpsc::channel();
    let profiler = Profiler::builder().write_to(NotesThread(sender)).unwrap();
    // The caller does help if the machine stalls it in the middle of its call.
    let is_left_to_thread = |_| {
        thread::sleep(Duration::from_millis(400));
        writers.try_iter().for_each(drop);
        drop(profiler.scope_with_arg("request", "/index.html"));
        writers.recv().unwrap() != thread::current().id()
    };
    assert!((0..5).any(is_left_to_thread));
}
