//! Where a profile's bytes go, and what becomes of what was there.

use crate::support::*;
use measureme::Profiler;
use std::fs;

#[test]
fn a_stem_gives_one_file_and_a_builder_the_exact_path() {
    let folder = tempfile::tempdir().unwrap();
    let names = |path: std::path::PathBuf| -> Vec<_> {
        fs::read_dir(path).unwrap().map(|entry| entry.unwrap().file_name()).collect()
    };
    drop(Profiler::new(folder.path().join("a/b/crate-1.rustc_profile")).unwrap());
    assert_eq!(names(folder.path().join("a/b")), ["crate-1.mm_profdata"]);
    drop(Profiler::builder().create(folder.path().join("c/exact.bin")).unwrap());
    assert_eq!(names(folder.path().join("c")), ["exact.bin"]);
}

#[test]
fn a_path_that_cannot_be_written_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let message = Profiler::new(file.path().join("sub/app")).unwrap_err().to_string();
    assert!(message.contains("app.mm_profdata") && message.contains("os error"), "{message}");
}

#[cfg(unix)]
#[test]
fn reusing_a_path_spares_a_reader_that_has_it_mapped() {
    let folder = tempfile::tempdir().unwrap();
    let (path, link) =
        (folder.path().join("app.mm_profdata"), folder.path().join("link.mm_profdata"));
    std::os::unix::fs::symlink(&path, &link).unwrap();
    for reused in [&path, &link] {
        fs::write(
            &path,
            record(Profiler::builder(), |profiler| {
                (0..5000).for_each(|_| drop(profiler.scope("old")))
            }),
        )
        .unwrap();
        let old = analyzeme::ProfilingData::new(&path).unwrap();
        drop(Profiler::new(reused).unwrap());
        assert_eq!(old.analysis().query_data[0].invocation_count, 5000);
        assert_eq!(analyzeme::ProfilingData::new(&path).unwrap().num_events(), 0);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_path_that_names_a_descriptor_keeps_its_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = format!("/dev/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&file));
    drop(Profiler::builder().create(path).unwrap().scope("kept"));
    assert_eq!(labels(&open(&fs::read(file.path()).unwrap())), ["kept"]);
}

#[cfg(unix)]
#[test]
fn a_replaced_profile_keeps_its_mode_and_its_other_names() {
    use std::os::unix::fs::PermissionsExt;
    for strategy in FILE_STRATEGIES {
        let folder = tempfile::tempdir().unwrap();
        let (path, other) = (folder.path().join("app"), folder.path().join("other"));
        let record = |label| drop(builder(strategy).create(&path).unwrap().scope(label));
        record("first");
        for mode in [0o600, 0o666] {
            fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
            record("second");
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o7777, mode);
        }
        fs::hard_link(&path, &other).unwrap();
        record("third");
        assert_eq!(labels(&open(&fs::read(&other).unwrap())), ["third"]);
    }
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_stay_links() {
    use std::os::unix::fs::symlink;
    let folder = tempfile::tempdir().unwrap();
    let at = |name| folder.path().join(name);
    fs::create_dir(at("sub")).unwrap();
    symlink("sub/second", at("first")).unwrap();
    symlink("../target", at("sub/second")).unwrap();
    for label in ["while it dangles", "once it exists"] {
        drop(Profiler::builder().create(at("first")).unwrap().scope(label));
        assert_eq!(labels(&open(&fs::read(at("target")).unwrap())), [label]);
        assert!(at("first").is_symlink() && at("sub/second").is_symlink());
    }
}

#[cfg(unix)]
pub fn assert_no_space_is_reserved(path: &std::path::Path) {
    let metadata = path.metadata().unwrap();
    let allocated = std::os::unix::fs::MetadataExt::blocks(&metadata) * 512;
    assert!(allocated < metadata.len() + (256 << 10), "{allocated} for {}", metadata.len());
}

/// On ext4 this reserves space and cuts pages to align its writes. In memory it does neither.
#[cfg(unix)]
#[test]
fn a_large_profile_is_whole_on_any_file_system_and_keeps_no_spare_space() {
    use measureme::{EventId, StringId};
    let roots = [env!("CARGO_TARGET_TMPDIR"), "/dev/shm"];
    for folder in roots.into_iter().flat_map(tempfile::tempdir_in) {
        for strategy in FILE_STRATEGIES {
            let path = folder.path().join("large");
            let profiler = builder(strategy).create(&path).unwrap();
            let kind = profiler.alloc_string("Kind");
            for number in 0..100_000_u32 {
                let id = StringId::new_virtual(number);
                let label = if number % 20_000 == 0 { profiler.alloc_string("Kind") } else { kind };
                profiler.map_virtual_to_concrete_string(id, label);
                profiler.record_integer_event(kind, EventId::from_virtual(id), 1, number.into());
                if number == 70_000 {
                    profiler.flush().unwrap();
                    assert_eq!(open_upstream(&fs::read(&path).unwrap()).num_events(), 70_001);
                }
            }
            profiler.bulk_map_virtual_to_single_concrete_string(
                (0..100_000_u32).map(StringId::new_virtual),
                kind,
            );
            let stats = profiler.finish().unwrap();

            let file = fs::read(&path).unwrap();
            assert_eq!([stats.events, stats.bytes], [100_000, file.len() as u64]);
            let data = open_upstream(&file);
            assert!(data.iter_full().all(|event| event.label == "Kind"));
            assert!(data.iter_full().map(|event| event.integer().unwrap()).eq(0..100_000));
            assert_no_space_is_reserved(&path);
        }
    }
}
