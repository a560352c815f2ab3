//! Writes that fail for a while, and then work again.

use crate::support::*;
use analyzeme::{FindingKind, ProfilingData};
use measureme::{MemoryBuffer, PageTag, SerializationSinkBuilder, SinkOptions, split_streams};
use std::io::{self, ErrorKind, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// Takes bytes while it has room, so that a write can fail in the middle of a page.
#[derive(Clone)]
struct Disk {
    memory: MemoryBuffer,
    room: Arc<AtomicUsize>,
}

impl Disk {
    fn new() -> Self {
        Self { memory: MemoryBuffer::new(), room: Arc::new(AtomicUsize::new(usize::MAX)) }
    }
}

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let take = |room: usize| Some(room.saturating_sub(bytes.len()));
        match self.room.fetch_update(SeqCst, SeqCst, take).unwrap().min(bytes.len()) {
            0 => Err(ErrorKind::StorageFull.into()),
            len => self.memory.write(&bytes[..len]),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(target_os = "linux")]
fn count(data: &ProfilingData, label: &str) -> u64 {
    data.events(&analyzeme::Filter::new().label(label)).count() as u64
}

fn lost_events(data: &ProfilingData) -> Option<u64> {
    data.findings().iter().find(|it| it.kind == FindingKind::LostEvents).map(|it| it.events)
}

#[test]
fn short_outages_at_any_byte_cost_nothing() {
    for strategy in STRATEGIES {
        for is_buffered in [false, true] {
            let disk = Disk::new();
            let builder = builder(strategy).page_size(256);
            let profiler = match is_buffered {
                true => builder.write_to(io::BufWriter::new(disk.clone())).unwrap(),
                false => builder.write_to(disk.clone()).unwrap(),
            };
            for room in 0..300 {
                disk.room.store(room, SeqCst);
                (0..20).for_each(|_| drop(profiler.scope_with_arg("work", &room.to_string())));
                assert_eq!(profiler.flush().unwrap_err().io_error().kind(), ErrorKind::StorageFull);
                // Every other outage ends in two steps.
                disk.room.store(room % 2 * 7, SeqCst);
                profiler.flush().unwrap_err();
                disk.room.store(usize::MAX, SeqCst);
                profiler.flush().unwrap();
            }
            let (stats, file) = (profiler.finish().unwrap(), disk.memory.to_vec());
            assert_eq!(
                [stats.events, stats.bytes, stats.discarded_bytes],
                [6000, file.len() as u64, 0]
            );
            assert_eq!(open(&file).findings(), []);
            let data = open_upstream(&file);
            let args =
                data.iter_full().map(|event| event.additional_data[0].parse::<usize>().unwrap());
            assert!(args.eq((0..6000).map(|number| number / 20)));
        }
    }
}

#[test]
fn names_after_a_gap_stay_true_when_even_the_strings_did_not_fit() {
    let disk = Disk::new();
    let profiler = measureme::Profiler::builder().write_to(disk.clone()).unwrap();
    drop(profiler.scope("before"));
    profiler.flush().unwrap();
    disk.room.store(1000, SeqCst);
    let long = "x".repeat(1 << 20);
    for _ in 0..70 {
        profiler.alloc_string(long.as_str());
    }
    drop(profiler.scope_named("during"));
    profiler.flush().unwrap_err();
    disk.room.store(usize::MAX, SeqCst);
    profiler.flush().unwrap_err();
    drop(profiler.scope_with_arg("after", "the gap"));
    assert_eq!(profiler.finish().unwrap_err().stats().discarded_events, 1);

    let file = disk.memory.to_vec();
    assert_eq!(labels(&open(&file)), ["before", "after"]);
    assert_eq!(lost_events(&open(&file)), Some(1));
    assert_same_events_as_upstream(&file);
}

#[test]
fn a_bare_sink_resumes_or_stops_but_never_leaves_a_gap() {
    for (pages, resumes) in [(3, true), (40, false)] {
        let disk = Disk::new();
        let builder = SerializationSinkBuilder::from_writer(disk.clone(), SinkOptions::default());
        let sink = builder.unwrap().new_sink(PageTag::Events);
        disk.room.store(0, SeqCst);
        sink.write_bytes_atomic(&vec![1; pages * SinkOptions::MAX_PAGE_SIZE]);
        disk.room.store(usize::MAX, SeqCst);
        let addr = sink.write_bytes_atomic(b"after");
        assert_eq!(sink.flush().is_ok(), resumes);
        let stream = split_streams(&disk.memory.to_vec()).remove(&PageTag::Events);
        let tail = stream.map(|stream| stream[addr.as_usize()..].to_vec());
        assert_eq!(tail, resumes.then(|| b"after".to_vec()));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_long_outage_is_told_at_once_and_its_gap_is_counted_in_the_profile() {
    use crate::processes::{Host, text};
    at_once(FILE_STRATEGIES, |strategy| {
        for ending in ["finish", "kill"] {
            let mut host = Host::new(&format!("full-disk:{ending}"), strategy);
            let (mut warnings, stderr) = io::pipe().unwrap();
            host.command.stderr(stderr);
            let tries: u64 = if ending == "kill" {
                drop(host.start());
                text(&host.read("tries")).parse().unwrap()
            } else {
                text(&host.run().stdout).trim().parse().unwrap()
            };
            host.command.stderr(std::process::Stdio::null());
            let warnings = io::read_to_string(&mut warnings).unwrap();
            assert!(
                warnings.contains("File too large") && warnings.lines().count() == 1,
                "{warnings}"
            );

            let data = host.open();
            let lost = lost_events(&data).unwrap();
            assert!(lost > 0 && count(&data, "during") > 250_000, "{strategy}");
            assert_eq!(data.num_events() as u64 + lost, 321_001 + tries, "{strategy}, {ending}");
            assert_eq!(
                [count(&data, "before"), count(&data, "first seen in the gap")],
                [1000, 20_000]
            );
            assert_eq!(data.findings().len(), if ending == "kill" { 2 } else { 1 });
            assert_eq!(open_upstream(data.as_bytes()).num_events(), data.num_events());

            let mut repaired = Vec::new();
            assert_eq!(data.repair(&mut repaired).unwrap().lost_events, lost);
            assert_eq!(lost_events(&open(&repaired)), Some(lost));
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_standard_error_that_nobody_reads_never_holds_the_host() {
    for strategy in STRATEGIES {
        let mut host = crate::processes::Host::in_shell("ulimit -f 2000", "flood", strategy);
        let (_unread, mut stderr) = std::os::unix::net::UnixStream::pair().unwrap();
        stderr.set_nonblocking(true).unwrap();
        while stderr.write(&[0; 4096]).is_ok() {}
        stderr.set_nonblocking(false).unwrap();
        host.command.stderr(std::os::fd::OwnedFd::from(stderr));
        assert!(host.run().status.success());
    }
}
