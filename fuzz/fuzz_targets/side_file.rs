//! The mapped sink's side file, with any changes to it and to the length of its profile.
#![no_main]

libfuzzer_sys::fuzz_target!(|edits: &[u8]| {
    tests::side_ops::open_edited(tempfile::tempdir().unwrap().path(), edits);
});
