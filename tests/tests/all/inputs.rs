//! Versions, compression, paths, and what is not a profile.

use crate::support::*;
use analyzeme::{Compression, FindingKind, OpenOptions, ProfilingData, ReadError};
use std::fs;
use std::io::{self, Read, Write};
use tests::fixture::{Fixture, INTEGER};

const COMPRESSIONS: [Compression; 3] = [Compression::Gzip, Compression::Zstd, Compression::Snappy];

fn compress(bytes: &[u8], compression: Compression) -> Vec<u8> {
    let mut packed = Vec::new();
    match compression {
        Compression::Gzip => {
            flate2::write::GzEncoder::new(&mut packed, flate2::Compression::fast()).write_all(bytes)
        }
        Compression::Zstd => zstd::stream::copy_encode(bytes, &mut packed, 1),
        _ => snap::write::FrameEncoder::new(&mut packed).write_all(bytes),
    }
    .unwrap();
    packed
}

fn refusal(bytes: &[u8]) -> ReadError {
    OpenOptions::new().open_buffer(bytes.to_vec(), Some("in.bin".as_ref())).unwrap_err()
}

#[test]
fn every_version_and_page_size_reads_alike() {
    for version in [7, 8, 9] {
        for page_size in [1, 3, 7, 33, 4096] {
            let data = open(&Fixture::new(version).plain().paged(&[0, 2, 1], page_size));
            assert_plain(&data);
            assert_eq!(
                (data.findings(), data.file_info().version, data.metadata().process_id),
                (&[][..], version, 7)
            );
        }
    }
}

#[test]
fn stored_files_of_each_version_keep_opening() {
    let files: [(u32, &[u8]); 3] = [
        (7, include_bytes!("../../data/v7.mm_profdata")),
        (8, include_bytes!("../../data/v8.mm_profdata")),
        (9, include_bytes!("../../data/v9.mm_profdata")),
    ];
    for (version, file) in files {
        let data = open(file);
        assert_eq!((data.file_info().version, data.findings()), (version, &[][..]));
        assert_eq!(data.file_info().finished, (version == 9).then_some(true));
        assert_eq!(labels(&data), ["marker", "typeck", "compile"]);
        assert_eq!(data.event(1).unwrap().args(), ["app::main"]);
        assert_eq!(data.metadata().cmd, "demo ");
    }
}

#[test]
fn version_7_has_no_integers() {
    for (version, is_integer) in [(7, false), (8, true)] {
        let mut fixture = Fixture::new(version);
        fixture.named("Kind", "a", 1, 5, INTEGER);
        assert_eq!(open(&fixture.file()).iter().next().unwrap().payload.is_integer(), is_integer);
    }
}

#[test]
fn compression_is_known_by_its_first_bytes() {
    let plain = Fixture::new(9).plain().file();
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("misleading.mm_profdata.sz");
    for compression in COMPRESSIONS.map(Some).into_iter().chain([None]) {
        // In two members, as `cat a.gz b.gz` gives.
        let pack = |part| {
            compression.map_or_else(|| Vec::from(part), |compression| compress(part, compression))
        };
        let bytes = [pack(&plain[..100]), pack(&plain[100..])].concat();
        fs::write(&path, &bytes).unwrap();
        let strict = OpenOptions::new().strict(true);
        for data in [
            ProfilingData::new(&path).unwrap(),
            strict.map(true).open(&path).unwrap(),
            open(&bytes),
            strict.open_reader(bytes.as_slice(), None).unwrap(),
        ] {
            assert_plain(&data);
            assert_eq!(data.file_info().compression, compression);
        }
    }
}

#[test]
fn a_large_stream_goes_through_a_file() {
    let mut fixture = Fixture::new(9);
    fixture.string(vec![b'x'; 40 << 20]);
    let packed = compress(&fixture.plain().file(), Compression::Zstd);
    assert_plain(&open(&packed));
    let error = OpenOptions::new().max_size(1 << 20).open_buffer(packed, None).unwrap_err();
    assert!(matches!(error, ReadError::TooLarge { limit: 0x10_0000, .. }), "{error}");
}

#[test]
fn endless_inflation_is_refused() {
    let start = compress(&Fixture::new(9).plain().file(), Compression::Zstd);
    let bomb = [start, compress(&vec![0; 16 << 20], Compression::Zstd).repeat(400)].concat();
    assert!(matches!(refusal(&bomb), ReadError::TooLarge { limit, .. } if limit < 400 << 20));
    assert!(matches!(
        OpenOptions::new().open_reader(io::repeat(0), None),
        Err(ReadError::NotAProfile { .. })
    ));
}

#[test]
fn cut_compressed_data_yields_what_came_before() {
    let mut fixture = Fixture::new(9);
    let name = fixture.string("a");
    (0..40_000).for_each(|n| fixture.event(name, name, 1, n * 977, n * 977 + n % 900));
    for compression in COMPRESSIONS {
        let packed = compress(&fixture.file(), compression);
        assert!(ProfilingData::from_paged_buffer(packed[..packed.len() / 2].into(), None).is_err());
        let data = open(&packed[..packed.len() / 2]);
        assert!((10_000..30_000).contains(&data.num_events()), "{compression}");
        assert_eq!(data.findings()[0].kind, FindingKind::DamagedCompression);
        assert!(matches!(refusal(&packed[..11]), ReadError::Decompression { .. }), "{compression}");
    }
}

#[test]
fn no_flipped_bit_in_compressed_data_gives_other_numbers() {
    let mut fixture = Fixture::new(9);
    let name = fixture.string("a");
    (0..60).for_each(|n| fixture.event(name, name, 1, n * 977, n * 977 + n * n % 900));
    let plain = fixture.file();
    let mut zstd = zstd::Encoder::new(Vec::new(), 1).unwrap();
    zstd.include_checksum(true).unwrap();
    zstd.write_all(&plain).unwrap();
    let mut mmz = Vec::new();
    analyzeme::pack(plain.as_slice(), &mut mmz).unwrap();
    let [gzip, snappy] = [Compression::Gzip, Compression::Snappy].map(|it| compress(&plain, it));
    for whole in [gzip, snappy, zstd.finish().unwrap(), mmz] {
        for bit in 0..whole.len() * 8 {
            let mut flipped = whole.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            if let Ok(data) = OpenOptions::new().open_buffer(flipped, None) {
                assert!(plain.starts_with(data.as_bytes()), "bit {bit}: {data:?}");
            }
        }
    }
}

#[test]
fn a_failing_reader_is_an_error_and_not_damage() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("connection lost"))
        }
    }
    let plain = Fixture::new(9).plain().file();
    for start in [compress(&plain, Compression::Gzip), plain] {
        let error = OpenOptions::new()
            .open_reader(start[..start.len() - 9].chain(Broken), None)
            .unwrap_err();
        assert!(matches!(error, ReadError::Io { .. }), "{error}");
    }
}

#[test]
fn what_cannot_be_read_says_why() {
    for (bytes, cause) in [
        (&b""[..], "empty profile; the program probably ended"),
        (b"MMPD\x09", "empty profile"),
        (b"MMPD\x09\0\0\0", "empty profile"),
        (b"MMPD\x0a\0\0\0\x01", "version 10, newer"),
        (b"MMPD\x06\0\0\0\x01", "version 6, older"),
        (b"MMES\x05\0\0\0", "three-file format"),
        (b"hello, world", "not a profile: it starts with `hello, w`"),
    ] {
        for input in [bytes.to_vec(), compress(bytes, Compression::Gzip)] {
            let message = refusal(&input).to_string();
            assert!(message.contains("`in.bin`") && message.contains(cause), "{message}");
        }
    }
}

#[test]
fn stems_find_their_profile() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name: &str| directory.path().join(name);
    let error = |name| ProfilingData::new(&path(name)).unwrap_err().to_string();
    let plain = Fixture::new(9).plain().file();
    assert!(error("app").contains("app.mm_profdata") && error("app").contains("os error 2"));

    fs::write(path("app"), "an executable").unwrap();
    assert!(error("app").contains("is not a profile"));
    fs::write(path("app.mm_profdata"), &plain).unwrap();
    fs::write(path("v1.2.mm_profdata"), &plain).unwrap();
    for stem in ["app", "app.mm_profdata", "app.other", "v1.2"] {
        assert_plain(&ProfilingData::new(&path(stem)).unwrap());
    }

    fs::write(path("app.before.mm_profdata"), Fixture::new(7).file()).unwrap();
    assert_eq!(ProfilingData::new(&path("app.before")).unwrap().file_info().version, 7);
    fs::write(path("app.exact"), Fixture::new(8).file()).unwrap();
    assert_eq!(ProfilingData::new(&path("app.exact")).unwrap().file_info().version, 8);
    fs::write(path("old.events"), b"MMES\x02\0\0\0").unwrap();
    assert!(error("old").contains("three-file"));
}

#[test]
fn labels_and_arguments_come_back_whole() {
    let mut fixture = Fixture::new(9);
    let names = ["drop [u8; 4]", "two\nlines", "=1+1 <b>&\x1b[31m", "", "args\x1Ea\x1E\x1Ec\x07"];
    names
        .iter()
        .zip(0..)
        .for_each(|(name, start)| fixture.named("Task", name, 1, start, start + 1));
    let data = open(&fixture.paged(&[0, 1, 2], 5));
    assert_eq!(labels(&data)[..4], names[..4]);
    assert_eq!(data.event(4).unwrap().args(), ["a", "", "c\x07"]);
    assert_eq!(data.analysis().query_data.len(), 5);
}

#[test]
fn ids_may_hold_the_marker_bytes_and_be_far_apart() {
    let mut fixture = Fixture::new(9);
    let text = fixture.string("far");
    fixture.map(100_000_000, text);
    fixture.map(0xFFFE, text);
    let joined = fixture.string(
        [fixture.reference(0xFFFE), fixture.reference(77), fixture.reference(100_000_000)].concat(),
    );
    fixture.event(text, joined, 1, 0, 1);
    assert_eq!(labels(&open(&fixture.file())), ["far<unknown>far"]);
    assert_same_events_as_upstream(&fixture.file());
}
