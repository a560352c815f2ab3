//! Where a profile's bytes go, and what becomes of what was there.

use crate::support::*;
use measureme::Profiler;
use std::fs;

#[test]
fn a_stem_gives_one_file_and_a_builder_the_exact_path() {
    let directory = tempfile::tempdir().unwrap();
    let names = |path: std::path::PathBuf| -> Vec<_> {
        fs::read_dir(path).unwrap().map(|entry| entry.unwrap().file_name()).collect()
    };
    drop(Profiler::new(directory.path().join("a/b/crate-1.rustc_profile")).unwrap());
    assert_eq!(names(directory.path().join("a/b")), ["crate-1.mm_profdata"]);
    drop(Profiler::builder().create(directory.path().join("c/exact.bin")).unwrap());
    assert_eq!(names(directory.path().join("c")), ["exact.bin"]);
}

#[test]
fn a_path_that_cannot_be_written_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let message = Profiler::new(file.path().join("sub/app")).unwrap_err().to_string();
    assert!(message.contains("app.mm_profdata") && message.contains("os error"), "{message}");
}

#[test]
fn reusing_a_path_spares_a_reader_that_has_it_mapped() {
    let directory = tempfile::tempdir().unwrap();
    let (path, link) =
        (directory.path().join("app.mm_profdata"), directory.path().join("link.mm_profdata"));
    #[cfg(unix)]
    std::os::unix::fs::symlink(&path, &link).unwrap();
    let old_bytes =
        record(Profiler::builder(), |profiler| (0..5000).for_each(|_| drop(profiler.scope("old"))));
    for strategy in FILE_STRATEGIES {
        for reused in [&path, if cfg!(unix) { &link } else { &path }] {
            fs::write(&path, &old_bytes).unwrap();
            let old = analyzeme::OpenOptions::new().map(true).open(&path).unwrap();
            drop(builder(strategy).create(reused).unwrap());
            assert_eq!(old.analysis().query_data[0].invocation_count, 5000);
            assert_eq!(analyzeme::ProfilingData::new(&path).unwrap().num_events(), 0);
        }
    }
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1 + usize::from(cfg!(unix)));
}

#[test]
fn a_profile_that_is_not_in_use_keeps_its_other_names() {
    let directory = tempfile::tempdir().unwrap();
    let (path, other) = (directory.path().join("app"), directory.path().join("other"));
    fs::write(&path, [1; 100_000]).unwrap();
    fs::hard_link(&path, &other).unwrap();
    drop(Profiler::builder().create(&path).unwrap().scope("new"));
    let data = open(&fs::read(&other).unwrap());
    assert_eq!((labels(&data), data.findings()), (vec!["new".to_owned()], &[][..]));
}

#[test]
fn a_path_that_is_being_written_gives_a_numbered_name_that_replaces_nothing() {
    for strategy in FILE_STRATEGIES {
        let directory = tempfile::tempdir().unwrap();
        let at = |name: &str| directory.path().join(format!("{name}.mm_profdata"));
        fs::write(at("app_2"), "somebody's").unwrap();
        let first = builder(strategy).create(at("app")).unwrap();
        let second = builder(strategy).create(at("app")).unwrap();
        assert_eq!([first.path(), second.path()], [Some(&*at("app")), Some(&*at("app_3"))]);
        drop((first.scope("first"), second.scope("second")));
        drop(second);
        first.finish().unwrap();
        assert_eq!(labels(&open(&fs::read(at("app")).unwrap())), ["first"]);
        assert_eq!(labels(&open(&fs::read(at("app_3")).unwrap())), ["second"]);
        assert_eq!(fs::read(at("app_2")).unwrap(), b"somebody's");
        assert_eq!(builder(strategy).create(at("app")).unwrap().path(), Some(&*at("app")));
    }
}

/// Threads have one process id, as the processes of several containers can.
#[test]
fn profilers_that_race_for_a_name_all_keep_their_profile() {
    const RACERS: usize = 4;
    for (round, strategy) in FILE_STRATEGIES.into_iter().cycle().take(150).enumerate() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("app.mm_profdata");
        if round % 2 == 0 {
            fs::write(&path, "a finished profile").unwrap();
        }
        let barrier = std::sync::Barrier::new(RACERS);
        at_once(0..RACERS, |racer| {
            barrier.wait();
            let profiler = builder(strategy).page_size(4096).create(&path);
            barrier.wait();
            profiler.unwrap().mark(&racer.to_string());
        });
        let files = fs::read_dir(&directory).unwrap().map(|entry| entry.unwrap().path());
        let profiles = files.filter(|path| cfg!(unix) || path.extension().unwrap() != "tmp");
        let mut found =
            Vec::from_iter(profiles.flat_map(|path| labels(&open(&fs::read(path).unwrap()))));
        found.sort();
        assert_eq!(found, ["0", "1", "2", "3"], "round {round}");
    }
}

#[cfg(target_os = "linux")]
#[test]
#[allow(unsafe_code)]
fn a_replaced_profile_and_the_files_beside_it_keep_its_acl_and_gain_none() {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::PermissionsExt;
    use std::path::Path;
    const ACCESS: &std::ffi::CStr = c"system.posix_acl_access";
    // The owner and the user 4242 may read and write, and the group nothing.
    let entries = [(1_u16, 6_u16, !0_u32), (2, 6, 4242), (4, 0, !0), (16, 6, !0), (32, 0, !0)];
    let mut acl = 2_u32.to_le_bytes().to_vec();
    for (tag, rights, id) in entries {
        acl.extend([&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat());
    }
    let set = |path: &Path, name: &std::ffi::CStr| {
        let file = fs::File::open(path).unwrap();
        // SAFETY: the name is terminated, and the value has this length.
        unsafe {
            libc::fsetxattr(file.as_raw_fd(), name.as_ptr(), acl.as_ptr().cast(), acl.len(), 0) == 0
        }
    };
    let permissions = |path: &Path| {
        let (file, mut value) = (fs::File::open(path).unwrap(), vec![0_u8; 256]);
        // SAFETY: as above.
        let len = unsafe {
            libc::fgetxattr(file.as_raw_fd(), ACCESS.as_ptr(), value.as_mut_ptr().cast(), 256)
        };
        value.truncate(len.max(0) as usize);
        (file.metadata().unwrap().permissions().mode(), value)
    };
    for is_inherited in [false, true] {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("app");
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        let has_acls = if is_inherited {
            set(directory.path(), c"system.posix_acl_default")
        } else {
            set(&path, ACCESS)
        };
        if !has_acls {
            return skip("the temporary directory has no ACLs");
        }
        let (before, old) = (permissions(&path), fs::File::open(&path).unwrap());
        let _both = [(); 2].map(|()| builder(measureme::Strategy::Mapped).create(&path).unwrap());
        for name in ["app", "app.buffers", "app_2", "app_2.buffers"] {
            assert_eq!(permissions(&directory.path().join(name)), before, "{name}");
        }
        assert_eq!(std::io::read_to_string(old).unwrap(), "old");
    }
}

/// Windows has drive letters, either slash, and a verbatim form that alone may be long.
#[test]
fn every_spelling_of_a_path_leads_to_the_profile_and_its_side_file() {
    let directory = tempfile::tempdir().unwrap();
    let plain = directory.path().join("My Builds").join("v1.2 (café)").join("app.mm_profdata");
    let verbatim =
        directory.path().canonicalize().unwrap().join("My Builds/v1.2 (café)/app.mm_profdata");
    let text = plain.to_str().unwrap();
    assert_eq!(text[1..].starts_with(":\\"), cfg!(windows));
    let long =
        directory.path().join(["a long directory's name"; 20].join("/")).join("app.mm_profdata");
    let spellings = [plain.clone(), text.replace('\\', "/").into(), verbatim];
    for strategy in FILE_STRATEGIES {
        for (written, read) in spellings.iter().zip(spellings.iter().rev()).chain([(&long, &long)])
        {
            let profiler = builder(strategy).create(written).unwrap();
            drop(profiler.scope("work"));
            if strategy != measureme::Strategy::Mapped {
                profiler.flush().unwrap();
            }
            let data = analyzeme::ProfilingData::new(&read.with_extension("")).unwrap();
            assert_eq!(labels(&data), ["work"], "{}", written.display());
        }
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
fn a_replaced_profile_keeps_its_mode() {
    use std::os::unix::fs::PermissionsExt;
    for strategy in FILE_STRATEGIES {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("app");
        let record = |label| drop(builder(strategy).create(&path).unwrap().scope(label));
        record("first");
        for mode in [0o600, 0o666] {
            fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
            record("second");
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o7777, mode);
        }
    }
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_stay_links() {
    use std::os::unix::fs::symlink;
    let directory = tempfile::tempdir().unwrap();
    let at = |name| directory.path().join(name);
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
    for directory in roots.into_iter().flat_map(tempfile::tempdir_in) {
        for strategy in FILE_STRATEGIES {
            let path = directory.path().join("large");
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
