//! Any events, with good names, through every analysis.
#![no_main]

use tests::exercise;
use tests::fixture::{Fixture, INSTANT, INTEGER};

const NAMES: [&str; 8] = [
    "Query",
    "GenericActivity",
    "QueryBlocked",
    "IncrementalLoadResult",
    "IncrementalResultHashing",
    "QueryCacheHit",
    "QueryCacheHitCount",
    "ArtifactSize\x1EDefId(0:3 ~ app[ab82]::main)",
];
/// A byte left over puts these in the place of three of the above.
const OTHER_KINDS: [&str; 3] = ["MeasuremeGauge", "MeasuremeSpan", "MeasuremeSpanStart"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut fixture = Fixture::new(9);
    let mut ids = NAMES.map(|name| fixture.string(name));
    if bytes.len() % 3 == 1 {
        ids[2..5].copy_from_slice(&OTHER_KINDS.map(|name| fixture.string(name)));
    }
    let value = |byte: u8| match byte {
        255 => INSTANT,
        254 => INTEGER,
        250.. => INTEGER - u64::from(254 - byte),
        _ => u64::from(byte) * 4,
    };
    for &[names, a, b] in bytes.as_chunks().0 {
        let id = |shift: u8| ids[usize::from(names >> shift & 7)];
        fixture.event(id(0), id(3), u32::from(names >> 6), value(a), value(b));
    }
    exercise::analyse(&exercise::open(&fixture.file()).unwrap());
});
