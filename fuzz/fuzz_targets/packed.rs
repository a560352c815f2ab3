//! The packed format: any bytes round-trip, and any block decodes or is refused.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let [selector, len, rest @ ..] = bytes else { return };
    match selector % 3 {
        0 => drop(tests::exercise::pack_round_trip(rest)),
        1 => drop(analyzeme::unpack(rest, std::io::sink())),
        // A fuzzer gets past neither checksums nor zstd, so the frame around its bytes is made here.
        _ => {
            let mut payload = vec![if selector & 4 == 0 { 8 } else { 4 }];
            let mut sections = rest.split(|&byte| byte == 0xFD);
            for number in 0..15 {
                let bytes = sections.next().unwrap_or_default();
                let planes = 1 + bytes.first().map_or(0, |byte| usize::from(byte >> 7) * 7);
                let count = bytes.len() / planes;
                let column =
                    [&(count as u32).to_le_bytes()[..], &[planes as u8], &bytes[..count * planes]]
                        .concat();
                let section =
                    zstd::bulk::compress(if number == 0 { bytes } else { &column }, 1).unwrap();
                payload.extend((section.len() as u32).to_le_bytes().into_iter().chain(section));
            }
            let words =
                [0, 0, 1 + u32::from(*len) * 8, 0, payload.len() as u32, crc32fast::hash(&payload)];
            let header = words.map(u32::to_le_bytes).concat();
            let file = [
                &b"MMPZ\x01\0\0\0"[..],
                &header,
                &crc32fast::hash(&header).to_le_bytes(),
                &payload,
            ]
            .concat();
            assert!(
                analyzeme::unpack(file.as_slice(), std::io::sink()).is_err(),
                "it has no end mark"
            );
        }
    }
});
