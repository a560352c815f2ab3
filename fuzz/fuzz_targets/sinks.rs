//! Any writes, page size and strategy, checked by a round trip.
#![no_main]

use measureme::Strategy;
use tests::sink_ops::{SinkOp, round_trip};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [strategy, page_size, ops @ ..] = bytes else { return };
    let strategy = if strategy % 2 == 0 { Strategy::Blocking } else { Strategy::Background };
    let op = |&[selector, low, high]: &[u8; 3]| SinkOp {
        selector,
        len: usize::from(u16::from_le_bytes([low, high % 8])),
    };
    let ops: Vec<_> = ops.as_chunks().0.iter().map(op).collect();
    round_trip(&ops, 256 + usize::from(*page_size), strategy);
});
