//! What each sink loses in each kind of death: the table in `docs/sinks.md`, row by row.

use crate::processes::{Host, text};
use crate::support::*;
use analyzeme::{Filter, FindingKind};
use measureme::Strategy;

const EARLY_EVENTS: usize = 5000;

fn count(host: &Host, label: &str) -> usize {
    let data = host.open();
    assert!(finding_kinds(&data).contains(&FindingKind::Unfinished));
    data.events(&Filter::new().label(label)).count()
}

fn end(mut host: Host, scenario: &str) -> Host {
    if scenario.ends_with(":kill") {
        drop(host.start());
    } else {
        assert_eq!(
            host.run().status.success(),
            scenario.ends_with(":exit") || scenario.ends_with(":return")
        );
    }
    host
}

fn early_events_after(scenario: &str, strategy: Strategy) -> usize {
    count(&end(Host::new(scenario, strategy), scenario), "early")
}

#[test]
fn an_exit_or_a_return_from_main_loses_nothing() {
    at_once(FILE_STRATEGIES, |strategy| {
        for scenario in ["idle:exit", "at-once:exit", "at-once:return"] {
            assert_eq!(early_events_after(scenario, strategy), EARLY_EVENTS, "{scenario}");
        }
        let host = end(Host::new("flood:exit", strategy), "flood:exit");
        assert_eq!(open_upstream(&host.file()).num_events(), 205_000);
        #[cfg(unix)]
        host.assert_no_space_is_reserved();
    });
}

#[test]
fn a_kill_or_an_abort_while_recording_loses_only_the_last_250_ms() {
    at_once(FILE_STRATEGIES, |strategy| {
        for scenario in
            ["recording:kill", "recording:abort", "recording:crash", "integers:kill", "busy:kill"]
        {
            assert_eq!(early_events_after(scenario, strategy), EARLY_EVENTS, "{scenario}");
        }
    });
}

#[test]
fn a_kill_after_a_hang_takes_the_tail_of_the_blocking_sink_alone() {
    assert_eq!(early_events_after("idle:kill", Strategy::Background), EARLY_EVENTS);
    let host = end(Host::new("idle:kill", Strategy::Blocking), "idle:kill");
    // A periodic flush may have fallen due among the events, but none follows the last.
    assert!(count(&host, "early") < EARLY_EVENTS);
}

#[test]
fn no_death_takes_anything_from_the_mapped_sink() {
    for scenario in ["idle:kill", "at-once:kill", "at-once:abort", "at-once:crash"] {
        assert_eq!(early_events_after(scenario, Strategy::Mapped), EARLY_EVENTS, "{scenario}");
    }
}

#[test]
fn only_the_mapped_sink_keeps_the_intervals_that_were_open() {
    for strategy in FILE_STRATEGIES {
        for scenario in ["recording:kill", "at-once:exit"] {
            let host = end(Host::new(scenario, strategy), scenario);
            assert_eq!(count(&host, "open"), usize::from(strategy == Strategy::Mapped));
        }
    }
}

#[test]
#[cfg_attr(any(not(target_os = "linux"), measureme_portable), ignore = "it needs Linux's counters")]
fn under_another_counter_a_kill_loses_a_few_pages_and_an_exit_nothing() {
    at_once(FILE_STRATEGIES, |strategy| {
        let kept = |scenario| {
            let mut host = Host::new(scenario, strategy);
            host.command.env("MEASUREME_COUNTER", "page-faults");
            let host = end(host, scenario);
            count(&host, "early") + count(&host, "late")
        };
        assert_eq!(kept("flood:exit"), 205_000);
        if strategy == Strategy::Mapped {
            assert_eq!(kept("flood:kill"), 205_000);
        } else {
            // An open page for each thread, and six on their way.
            assert!(kept("flood:kill") >= 205_000 - 8 * 8192);
        }
        if strategy == Strategy::Background {
            assert_eq!(kept("idle:kill"), EARLY_EVENTS);
        }
    });
}

#[test]
fn a_kill_between_writes_leaves_a_file_that_upstream_reads() {
    let host = end(Host::new("flood:kill", Strategy::Blocking), "flood:kill");
    assert!(open_upstream(&host.file()).num_events() > 180_000);
    assert_eq!(finding_kinds(&open(&host.file())), [FindingKind::Unfinished]);
}

#[test]
fn the_exit_handler_never_hangs_or_crashes_the_exit() {
    let states = [
        "writer-needs-a-held-lock",
        "writer-needs-a-thread-local",
        "inside-a-writer",
        "owned-by-a-thread-local",
        "flooding",
    ];
    for strategy in FILE_STRATEGIES {
        at_once(states, |state| {
            let mut host = Host::new(&format!("exit:{state}"), strategy);
            let output = host.run();
            assert_eq!((output.status.code(), text(&output.stderr)), (Some(7), ""), "{state}");
            let early = host.open().events(&Filter::new().label("early")).count();
            assert_eq!(early, EARLY_EVENTS, "{state}");
        });
    }
}

#[cfg(windows)]
#[test]
fn a_dll_loses_nothing_when_it_is_unloaded_or_its_threads_are_gone() {
    for strategy in FILE_STRATEGIES {
        for (scenario, is_finished) in [
            ("record_and_drop:unload", true),
            ("record_and_leak:unload", false),
            ("record_and_leak:exit-on-another-thread", false),
            ("record_in_a_thread_local:exit", true),
        ] {
            let mut host = Host::new(&format!("plugin:{scenario}"), strategy);
            let output = host.run();
            assert_eq!((output.status.code(), text(&output.stderr)), (Some(0), ""), "{scenario}");
            let data = open(&host.file());
            let found = (data.num_events(), data.file_info().finished);
            assert_eq!(found, (EARLY_EVENTS, Some(is_finished)), "{scenario}, {strategy}");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn dlclose_keeps_every_event_and_unloads_unless_there_is_a_writer_thread() {
    at_once(FILE_STRATEGIES, |strategy| {
        let usual = if strategy == Strategy::Background { "loaded" } else { "unloaded" };
        for (function, state) in [
            ("record_and_drop", usual),
            ("record_and_leak", usual),
            ("record_and_finish_at_exit", usual),
            ("record_in_the_destructor", "unloaded"),
        ] {
            let mut host = Host::new(&format!("plugin:{function}:unload"), strategy);
            let output = host.run();
            let found = (output.status.code(), text(&output.stdout), text(&output.stderr));
            assert_eq!(found, (Some(0), state, ""), "{function}, {strategy}");
            assert_eq!(open(&host.file()).num_events(), EARLY_EVENTS, "{function}, {strategy}");
        }
    });
}

#[cfg(unix)]
#[test]
fn a_forked_child_is_told_that_it_records_nothing() {
    let tells = |message: &[u8]| {
        let parts =
            ["run.mm_profdata", "a fork", "create the profiler after the fork", "10 events"];
        text(message).lines().count() == 1 && parts.iter().all(|part| text(message).contains(part))
    };
    for strategy in FILE_STRATEGIES {
        for how in ["finish", "drop", "exit", "start-again", "record-nothing"] {
            let mut host = Host::new(&format!("fork:and-{how}"), strategy);
            let output = host.run();
            match how {
                "finish" => {
                    assert!(tells(&output.stdout) && output.stderr.is_empty(), "{output:?}")
                }
                "record-nothing" => assert_eq!(text(&output.stderr), ""),
                _ => assert!(tells(&output.stderr), "{how}: {output:?}"),
            }
            assert_eq!(labels(&host.open()), ["parent"]);
            if how == "start-again" {
                assert_eq!(labels(&open(&host.read("child.mm_profdata"))), ["child"]);
            }
        }
    }
}

#[cfg(unix)]
#[test]
fn a_forked_child_neither_hangs_nor_writes() {
    for strategy in FILE_STRATEGIES {
        for counter in ["wall-time", "page-faults"] {
            if counter != "wall-time" && !crate::counters::is_available(counter.parse().unwrap()) {
                continue;
            }
            let mut host = Host::new("fork:while-recording", strategy);
            host.command.env("MEASUREME_COUNTER", counter);
            assert_eq!(text(&host.run().stdout), "child done\n".repeat(20));
            let data = open(&host.file());
            assert_eq!(data.findings(), []);
            assert!(data.num_events() > 0 && labels(&data).iter().all(|label| label == "parent"));
        }
    }
}
