//! The hardware counters' code, on a software event that every kernel has.

use super::perf_event::EventSpec;
use super::{Formula, PerThreadCounter, PerfCounter, Source};
use crate::counters::Meter;
use crate::format::index::IndexEntry;
use crate::{MemoryBuffer, PageTag, Profiler, RawEvent, split_streams};
use perf_event_open_sys::bindings as perf;
use std::fs::File;
use std::io::Write;
use std::process::Command;
use std::sync::Barrier;
use std::thread;

const IS_CHILD: &str = "MEASUREME_TEST_HAS_FEW_DESCRIPTORS";
const THREADS: usize = 300;

fn perf_cpu_clock() -> Option<Meter> {
    let config = perf::PERF_COUNT_SW_CPU_CLOCK.into();
    let counted = vec![EventSpec { source: perf::PERF_TYPE_SOFTWARE, config }];
    match PerfCounter::open(Formula { counted, subtracted: None }) {
        Ok(counter) => Some(Meter::PerThread(PerThreadCounter(Source::Perf(counter)))),
        Err(cause) => {
            assert!(std::env::var_os("MMPROF_TEST_NO_SKIP").is_none(), "{cause:?}");
            // Unlike `eprintln!`, this gets past the test harness's capture.
            let _ = writeln!(std::io::stderr(), "skipped: no perf_event_open: {cause:?}");
            None
        }
    }
}

#[test]
fn many_threads_leave_the_host_its_descriptors_and_the_profile_a_mark() {
    let Some(meter) = perf_cpu_clock() else { return };
    if std::env::var_os(IS_CHILD).is_none() {
        let mut child = Command::new("sh");
        child.args(["-c", "ulimit -n 128 && exec \"$0\" many_threads_leave"]).env(IS_CHILD, "1");
        let output = child.arg(std::env::current_exe().unwrap()).output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 1 passed"), "{output:?}");
        return;
    }

    let memory = MemoryBuffer::new();
    let profiler = Profiler::builder().write_with_meter(memory.clone(), meter).unwrap();
    let barrier = Barrier::new(THREADS + 1);
    let hosts_files = thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| {
                drop(profiler.scope("work"));
                barrier.wait();
                barrier.wait();
            });
        }
        barrier.wait();
        let files: Vec<_> = std::iter::from_fn(|| File::open("/dev/null").ok()).collect();
        barrier.wait();
        files.len()
    });
    assert!(hosts_files >= 96, "{hosts_files}");

    let unmeasured = profiler.finish().unwrap().unmeasured_events;
    assert!((268..290).contains(&unmeasured), "{unmeasured}");
    let streams = split_streams(&memory.to_vec()[8..]);
    let events = streams[&PageTag::Events][8..].chunks(32).map(RawEvent::deserialize);
    let empty = events.filter(|event| event.start_value() == event.end_value()).count();
    assert_eq!(empty as u64, unmeasured);
    let entries = streams[&PageTag::StringIndex][8..].as_chunks().0;
    assert!(entries.contains(&IndexEntry::unmeasured_mark(unmeasured).to_bytes()));
}
