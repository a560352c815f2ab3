//! Stands in for values that are withheld, so that a comparison can notice a change in them.

/// The 64-bit FNV-1a hash of a list of byte strings, each with a zero after it. Stored recordings
/// depend on it, so it cannot be a hasher that may change between releases.
pub(crate) struct Fnv(u64);

impl Default for Fnv {
    fn default() -> Self {
        Self(0xCBF2_9CE4_8422_2325)
    }
}

impl Fnv {
    pub(crate) fn add(&mut self, bytes: &[u8]) {
        for &byte in bytes.iter().chain(&[0]) {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x0100_0000_01B3);
        }
    }

    pub(crate) fn value(&self) -> u64 {
        self.0
    }
}

/// Returns four hexadecimal digits. So few cannot identify a secret, and still differ for all but
/// one in 65,536 changes.
pub(crate) fn digest<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let mut hash = Fnv::default();
    words.into_iter().for_each(|word| hash.add(word.as_bytes()));
    format!(
        "{:04x}",
        [0, 16, 32, 48].iter().fold(0, |it, shift| it ^ (hash.value() >> shift) as u16)
    )
}

#[test]
fn the_digest_of_stored_recordings_never_changes() {
    assert_eq!(digest(["--cfg", "fast"]), "9555");
}
