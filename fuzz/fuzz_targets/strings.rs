//! Any metadata, string data and index, in a well-formed file whose events point all over them.
#![no_main]

use tests::exercise;
use tests::fixture::Fixture;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [selector, rest @ ..] = bytes else { return };
    let mut sections = rest.split(|&byte| byte == 0xFD);
    let mut fixture =
        Fixture::with_metadata(7 + u32::from(selector % 3), sections.next().unwrap_or_default());
    let first_id = fixture.next_id();
    // Each further section is a string, in which 0xFC and a number refer to an earlier or later one.
    for (number, section) in (0..24).zip(sections) {
        let mut parts = Vec::new();
        for (position, piece) in section.split(|&byte| byte == 0xFC).enumerate() {
            match piece {
                [target, text @ ..] if position > 0 => {
                    parts.extend(fixture.reference(u64::from(target % 32)).iter().chain(text))
                }
                text => parts.extend(text),
            }
        }
        let id = fixture.string(parts);
        fixture.map(number, id);
        fixture.event(first_id + number, number, 1, number, number + 1);
    }
    let data = exercise::open(&fixture.paged(&[1, 2, 0], 1 + usize::from(selector / 3))).unwrap();
    exercise::read_events(&data);
    exercise::analyse(&data);
});
