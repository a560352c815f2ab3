//! Applies any sequence of writes to the sinks, and compares the result with plain vectors.

use measureme::{
    Addr, MemoryBuffer, PageTag, SerializationSinkBuilder, SinkOptions, Strategy, split_streams,
};
use std::io::Write;

const TAGS: [PageTag; 3] = [PageTag::Events, PageTag::StringData, PageTag::StringIndex];

#[derive(Clone, Copy, Debug)]
pub struct SinkOp {
    /// Picks the stream and the method.
    pub selector: u8,
    pub len: usize,
}

pub fn round_trip(ops: &[SinkOp], page_size: usize, strategy: Strategy) {
    let memory = MemoryBuffer::new();
    let options = SinkOptions::default().strategy(strategy).page_size(page_size);
    let builder = SerializationSinkBuilder::from_writer(memory.clone(), options).unwrap();
    let sinks = TAGS.map(|tag| builder.new_sink(tag));
    let mut expected: [Vec<u8>; 3] = Default::default();

    for (number, op) in ops.iter().enumerate() {
        let stream = usize::from(op.selector % 3);
        let (sink, addr) = (&sinks[stream], Addr(expected[stream].len() as u64));
        let bytes: Vec<u8> = (0..op.len).map(|i| (i * 7 + number) as u8).collect();
        match op.selector / 3 % 4 {
            0 => assert_eq!(sink.write_bytes_atomic(&bytes), addr),
            1 => {
                let fill = |target: &mut [u8]| {
                    assert!(target.iter().all(|&byte| byte == 0));
                    target.copy_from_slice(&bytes);
                };
                assert_eq!(sink.write_atomic(op.len, fill), addr);
            }
            2 => sink.as_std_write().write_all(&bytes).unwrap(),
            _ => {
                sink.flush().unwrap();
                continue;
            }
        }
        expected[stream].extend(bytes);
    }
    drop(sinks);

    let pages = memory.to_vec();
    let mut streams = split_streams(&pages);
    assert_eq!(TAGS.map(|tag| streams.remove(&tag).unwrap_or_default()), expected);
    let mut start = 8;
    for end in crate::fixture::page_ends(&[&[0; 8], pages.as_slice()].concat()) {
        assert!((1..=page_size).contains(&(end - start - 5)));
        start = end;
    }
    assert_eq!(start, 8 + pages.len());
}
