//! Stands in for values that are withheld, so that a comparison can notice a change in them.

/// Returns four hexadecimal digits of FNV-1a. So few cannot identify a secret, and still differ for
/// all but one in 65,536 changes. Stored recordings depend on this function.
pub(super) fn digest<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let bytes = words.into_iter().flat_map(|word| word.bytes().chain([0]));
    let hash =
        bytes.fold(0x811C_9DC5_u32, |it, byte| (it ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    format!("{:04x}", (hash >> 16) ^ (hash & 0xFFFF))
}

#[test]
fn the_digest_of_stored_recordings_never_changes() {
    assert_eq!(digest(["--cfg", "fast"]), "ce4b");
}
