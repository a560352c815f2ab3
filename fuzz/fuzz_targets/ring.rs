//! The file of the ring sink, with any changes to it.
#![no_main]

libfuzzer_sys::fuzz_target!(|edits: &[u8]| tests::ring_ops::open_edited(edits));
