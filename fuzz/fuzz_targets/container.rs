//! Any bytes as a whole file.
#![no_main]

use tests::exercise;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some(data) = exercise::open(bytes) {
        exercise::read_events(&data);
        exercise::analyse(&data);
    }
});
