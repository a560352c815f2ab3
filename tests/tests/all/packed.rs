//! The packed format.

use crate::support::*;
use analyzeme::{Compression, FindingKind, PackError, unpack};
use proptest::prelude::*;
use tests::exercise::pack_round_trip;
use tests::fixture::{Fixture, INSTANT, INTEGER};

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn any_file_comes_back_the_same(
        version in 7..10_u32,
        page_size in prop_oneof![1..80_usize, Just(4096)],
        events in prop::collection::vec((any::<u64>(), 0..3_u32, 0..=INSTANT, prop_oneof![0..99_u64, INTEGER - 1..=INSTANT]), 0..40),
        flips in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 0..3),
        cut in any::<prop::sample::Index>(),
    ) {
        let mut fixture = Fixture::new(version).plain();
        for (id, thread, a, b) in events {
            fixture.event(id % 5, id, thread, a >> (id % 48), b);
            fixture.map(id, fixture.next_id());
        }
        let mut file = fixture.paged(&[1, 0, 2], page_size);
        pack_round_trip(&file);
        for (place, bits) in flips {
            *place.get_mut(&mut file) ^= bits;
        }
        pack_round_trip(&file[..cut.index(file.len())]);
    }
}

#[test]
fn every_flipped_bit_and_every_cut_is_noticed() {
    let packed = pack_round_trip(&Fixture::new(9).plain().file());
    assert_plain(&open(&packed));
    for bit in 0..packed.len() * 8 {
        let mut flipped = packed.clone();
        flipped[bit / 8] ^= 1 << (bit % 8);
        let error = unpack(flipped.as_slice(), std::io::sink()).unwrap_err();
        assert!(matches!(error, PackError::Corrupt { .. }) || bit < 64, "bit {bit}: {error}");
    }
    for cut in 0..packed.len() {
        assert!(
            matches!(unpack(&packed[..cut], std::io::sink()), Err(PackError::Cut { .. })),
            "{cut}"
        );
    }
    assert!(matches!(
        unpack([&packed, &b"x"[..]].concat().as_slice(), std::io::sink()),
        Err(PackError::Corrupt { .. })
    ));
}

#[test]
fn the_blocks_before_damage_are_salvaged() {
    let mut fixture = Fixture::new(9);
    let name = fixture.string("a");
    (0..300_000).for_each(|n| fixture.event(name, name, 1, n * 100, n * 100 + n % 97));
    let file = fixture.file();
    let mut packed = pack_round_trip(&file);
    let in_second_block = packed.len() - 40;
    packed[in_second_block] ^= 1;

    let mut salvaged = Vec::new();
    assert!(matches!(
        unpack(packed.as_slice(), &mut salvaged),
        Err(PackError::Corrupt { intact: 0x80_0000, .. })
    ));
    assert!(salvaged == file[..8 << 20]);
    let error = analyzeme::OpenOptions::new().open_buffer(packed.clone(), None).unwrap_err();
    assert!(error.to_string().contains("is corrupt in the block"), "{error}");
    let data = open(&packed[..in_second_block]);
    assert!(data.num_events() > 260_000);
    assert_eq!(data.findings()[0].kind, FindingKind::DamagedCompression);
}

#[test]
fn a_stored_file_of_version_1_keeps_opening() {
    let data = open(include_bytes!("../../data/v1.mmz"));
    assert_eq!(data.file_info().compression, Some(Compression::Mmz));
    assert_eq!(data.as_bytes(), include_bytes!("../../data/v9.mm_profdata"));
}
