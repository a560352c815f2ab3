//! The paged sinks on their own.

use crate::support::{STRATEGIES, seeded};
use measureme::{
    MemoryBuffer, PageTag, SerializationSinkBuilder, SinkOptions, Strategy, split_streams,
};
use proptest::prelude::*;
use proptest::strategy::Strategy as _;
use std::io::{self, Write};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use tests::sink_ops::{SinkOp, round_trip};

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn any_writes_round_trip(
        ops in prop::collection::vec((any::<u8>(), prop_oneof![0..40_usize, 250..260_usize, 0..5000_usize]).prop_map(|(selector, len)| SinkOp { selector, len }), 0..60),
        page_size in prop_oneof![Just(256), 256..2000_usize],
    ) {
        for strategy in STRATEGIES {
            round_trip(&ops, page_size, strategy);
        }
    }
}

#[test]
fn writes_of_many_of_the_largest_pages_round_trip() {
    let page = SinkOptions::MAX_PAGE_SIZE;
    let lens = [1, page, page + 1, 0, 5 * page - 1, page - 1];
    let ops: Vec<_> =
        [0, 3].into_iter().flat_map(|selector| lens.map(|len| SinkOp { selector, len })).collect();
    for strategy in STRATEGIES {
        round_trip(&ops, page, strategy);
    }
}

#[test]
fn racing_writes_stay_whole_at_their_addresses() {
    for strategy in STRATEGIES {
        let file = tempfile::NamedTempFile::new().unwrap();
        let options = SinkOptions::default().strategy(strategy).page_size(512);
        let builder = SerializationSinkBuilder::from_file(file.reopen().unwrap(), options).unwrap();
        let sink = builder.new_sink(PageTag::StringData);
        let write_all = |thread: u8| -> Vec<_> {
            let writes =
                (0..400).map(|number| vec![thread * 31 + (number % 31) as u8; number * 37 % 2000]);
            writes.map(|bytes| (sink.write_bytes_atomic(&bytes), bytes)).collect()
        };
        let writes: Vec<_> = thread::scope(|scope| {
            let threads = [0, 1, 2, 3, 4, 5].map(|thread| scope.spawn(move || write_all(thread)));
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        drop(sink);

        let stream = &split_streams(&std::fs::read(file.path()).unwrap())[&PageTag::StringData];
        assert_eq!(stream.len(), writes.iter().map(|(_, bytes)| bytes.len()).sum::<usize>());
        assert!(writes.iter().all(|(addr, bytes)| stream[addr.as_usize()..].starts_with(bytes)));
    }
}

#[test]
fn pages_follow_what_the_file_already_holds() {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(b"head").unwrap();
    let builder =
        SerializationSinkBuilder::new_from_file(file.as_file().try_clone().unwrap()).unwrap();
    builder.new_sink(PageTag::StringIndex).write_bytes_atomic(b"xy");
    assert_eq!(std::fs::read(file.path()).unwrap(), b"head\x02\x02\0\0\0xy");
}

/// Reports each write, and holds it until the test lets go.
struct Gate {
    memory: MemoryBuffer,
    entered: Sender<usize>,
    release: Receiver<()>,
}

impl Write for Gate {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _ = self.entered.send(bytes.len());
        let _ = self.release.recv();
        self.memory.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[test]
fn others_keep_writing_while_a_page_is_on_its_way() {
    let memory = MemoryBuffer::new();
    let ((entered, has_entered), (release, released)) = (channel(), channel());
    let gate = Gate { memory: memory.clone(), entered, release: released };
    let builder =
        SerializationSinkBuilder::from_writer(gate, SinkOptions::default().page_size(256)).unwrap();
    let sink = builder.new_sink(PageTag::Events);
    thread::scope(|scope| {
        scope.spawn(|| [[1; 200], [2; 200]].map(|bytes| sink.write_bytes_atomic(&bytes)));
        assert_eq!(has_entered.recv().unwrap(), 205, "header and contents come in one call");
        assert_eq!(sink.write_bytes_atomic(&[3; 10]).0, 400);
        drop(release);
    });
    drop(sink);
    assert_eq!(split_streams(&memory.to_vec())[&PageTag::Events].len(), 410);
}

#[test]
fn a_stalled_disk_makes_callers_wait_and_loses_nothing() {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    let memory = MemoryBuffer::new();
    let ((entered, has_entered), (release, released)) = (channel(), channel());
    let gate = Gate { memory: memory.clone(), entered, release: released };
    let options = SinkOptions::default().strategy(Strategy::Background).page_size(256);
    let sink =
        SerializationSinkBuilder::from_writer(gate, options).unwrap().new_sink(PageTag::Events);
    let accepted = AtomicUsize::new(0);
    thread::scope(|scope| {
        scope.spawn(|| {
            for _ in 0..1000 {
                sink.write_bytes_atomic(&[9; 200]);
                accepted.fetch_add(1, SeqCst);
            }
        });
        has_entered.recv().unwrap();
        thread::sleep(std::time::Duration::from_millis(100));
        let buffered_pages = accepted.load(SeqCst);
        drop(release);
        assert!(
            buffered_pages <= 24,
            "{buffered_pages} pages were taken while the disk was stalled"
        );
    });
    drop(sink);
    assert_eq!(split_streams(&memory.to_vec())[&PageTag::Events], [9; 200_000]);
}

#[test]
fn a_page_size_out_of_range_is_refused() {
    for size in [0, 255, SinkOptions::MAX_PAGE_SIZE + 1] {
        let error = SerializationSinkBuilder::from_writer(
            io::sink(),
            SinkOptions::default().page_size(size),
        )
        .unwrap_err();
        assert!(error.to_string().contains("256 to 262144"), "{error}");
    }
}
