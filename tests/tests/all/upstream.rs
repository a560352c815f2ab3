//! Upstream 12.0.3 as the oracle.

use crate::support::*;
use std::fs;
use std::path::Path;
use std::process::Command;
use tests::fixture::{Fixture, INSTANT, INTEGER};

const SOURCE: &str = "
    pub trait Shape { fn area(&self) -> f64; }
    pub struct Square(pub f64);
    impl Shape for Square { fn area(&self) -> f64 { self.0 * self.0 } }
    pub fn sum(shapes: &[Square]) -> f64 { shapes.iter().map(Shape::area).sum() }
";

fn rustc_profile(directory: &Path, flags: &[&str]) -> Vec<u8> {
    let output = tempfile::tempdir().unwrap();
    fs::write(directory.join("shapes.rs"), SOURCE).unwrap();
    let status = Command::new("rustc")
        .args(["shapes.rs", "--crate-type=lib"])
        .arg(format!("-Zself-profile={}", output.path().display()))
        .args(flags)
        .env("RUSTC_BOOTSTRAP", "1")
        .current_dir(directory)
        .status();
    assert!(status.unwrap().success());
    fs::read(fs::read_dir(output.path()).unwrap().next().unwrap().unwrap().path()).unwrap()
}

#[test]
fn real_rustc_profiles_read_as_upstream_reads_them() {
    let directory = tempfile::tempdir().unwrap();
    let incremental: &[&str] = &["-Cincremental=cache", "-Zself-profile-events=all"];
    for flags in [
        &[] as &[&str],
        &["-Zself-profile-events=all", "-O"],
        &["-Zthreads=4", "-O"],
        &["-Zself-profile-events=default,args"],
        incremental,
        incremental,
    ] {
        let file = rustc_profile(directory.path(), flags);
        assert!(open(&file).num_events() > 500);
        assert_eq!(open(&file).findings(), [], "{flags:?}");
        assert_same_events_as_upstream(&file);
        assert_same_analyses_as_upstream(&file);
    }
}

/// Whether upstream opens the file and can count its events.
fn upstream_accepts(file: &[u8]) -> bool {
    let open = || upstream_analyzeme::ProfilingData::from_paged_buffer(file.to_vec(), None);
    std::panic::catch_unwind(|| open().map(|data| data.num_events()).is_ok()).unwrap_or(false)
}

#[test]
fn the_constructors_refuse_exactly_the_damage_that_upstreams_refuse() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("app.mm_profdata");
    let (fixture, mut accepted) = (Fixture::new(9).plain(), 0);
    let unfinished = record(builder(measureme::Strategy::Blocking).page_size(256), |profiler| {
        (0..20).for_each(|_| drop(profiler.scope("work")));
    });
    let whole = [[1, 2, 0], [0, 1, 2], [2, 0, 1]].map(|order| fixture.paged(&order, 40));
    for whole in whole.into_iter().chain([unfinished]) {
        for len in 0..=whole.len() {
            let truncated = whole[..len].to_vec();
            let zeroed = [truncated.clone(), vec![0; whole.len() - len + 7]].concat();
            for file in [truncated, zeroed] {
                let ours = analyzeme::ProfilingData::from_paged_buffer(file.clone(), None);
                assert_eq!(ours.is_ok(), upstream_accepts(&file), "{len}: {ours:?}");
                accepted += usize::from(ours.is_ok());
            }
        }
    }
    assert!(accepted > 4, "some files that end between pages must be among them");

    let whole = fixture.file();
    fs::write(&path, &whole[..whole.len() - 9]).unwrap();
    let error = analyzeme::ProfilingData::new(&path).unwrap_err().to_string();
    assert!(error.contains("app.mm_profdata") && error.contains("inside a page"), "{error}");
    assert_eq!(analyzeme::OpenOptions::new().open(&path).unwrap().num_events(), 2);
}

#[test]
fn an_open_profile_outlives_the_bytes_of_its_file() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("app.mm_profdata");
    fs::write(&path, Fixture::new(9).plain().file()).unwrap();
    let build = mmprof_core::Build::open(&path).unwrap();
    let opened = [
        analyzeme::ProfilingData::new(&path).unwrap(),
        analyzeme::OpenOptions::new().open(&path).unwrap(),
        build.inputs()[0].open().unwrap(),
    ];
    fs::write(&path, "").unwrap();
    opened.iter().for_each(assert_plain);
}

#[test]
fn profiles_without_intervals_read_as_upstream_reads_them() {
    for sort in [None, Some(INSTANT), Some(INTEGER)] {
        let mut fixture = Fixture::new(9);
        sort.inspect(|&sort| fixture.named("Kind", "a", 1, 5, sort));
        assert_same_analyses_as_upstream(&fixture.file());
    }
}

#[test]
fn we_read_what_upstream_records() {
    use upstream_measureme::{EventId, EventIdBuilder, Profiler, StringId};
    let directory = tempfile::tempdir().unwrap();
    let profiler = Profiler::new(directory.path().join("theirs")).unwrap();
    let (kind, long) =
        (profiler.alloc_string("Query"), profiler.alloc_string("é".repeat(300_000).as_str()));
    for number in 0..10_000_u32 {
        let id = EventId::from_virtual(StringId::new_virtual(number));
        let _outer = profiler.start_recording_interval_event(kind, id, number % 3);
        profiler.record_instant_event(kind, id, number % 3);
        profiler.record_integer_event(kind, id, number % 3, u64::from(number) << 30);
    }
    profiler.record_instant_event(
        kind,
        EventIdBuilder::new(&profiler).from_label_and_arg(kind, long),
        1,
    );
    profiler
        .bulk_map_virtual_to_single_concrete_string((0..9000_u32).map(StringId::new_virtual), kind);
    drop(profiler);

    let file = fs::read(directory.path().join("theirs.mm_profdata")).unwrap();
    assert_same_events_as_upstream(&file);
    assert_same_analyses_as_upstream(&file);
}

/// One program that names the whole API, compiled against both implementations.
macro_rules! whole_api {
    ($module:ident, $measureme:ident, $analyzeme:ident) => {
        mod $module {
            use ::$analyzeme as reader;
            use ::$measureme as recorder;
            include!("whole_api.rs");
        }
    };
}
whole_api!(ours, measureme, analyzeme);
whole_api!(theirs, upstream_measureme, upstream_analyzeme);

#[test]
fn the_whole_api_compiles_and_answers_alike() {
    let (ours, theirs) = (ours::transcript(), theirs::transcript());
    assert_eq!(ours.len(), theirs.len());
    for (ours, theirs) in ours.iter().zip(&theirs) {
        assert_eq!(ours, theirs);
    }
}

#[test]
fn the_published_analyzeme_runs_with_our_measureme_patched_in() {
    let project = tempfile::tempdir().unwrap();
    let ours = Path::new(env!("CARGO_MANIFEST_DIR")).join("../measureme").canonicalize().unwrap();
    let manifest = format!(
        "[package]\nname = 'user'\nedition = '2021'\n[[bin]]\nname = 'user'\npath = 'main.rs'\n\
         [dependencies]\nanalyzeme = '=12.0.3'\nmeasureme = '12.0.1'\n\
         [patch.crates-io]\nmeasureme = {{ path = '{}' }}\n[workspace]\n[profile.dev]\ndebug = false\nincremental = false\n",
        ours.display()
    );
    fs::write(project.path().join("Cargo.toml"), manifest).unwrap();
    fs::write(project.path().join("main.rs"), include_str!("../../drop-in/main.rs")).unwrap();
    // The workspace's lock file pins every dependency to a version that is already downloaded.
    fs::copy(ours.join("../Cargo.lock"), project.path().join("Cargo.lock")).unwrap();
    let cargo = |args: &[&str]| {
        let mut command = Command::new(env!("CARGO"));
        command.env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("drop-in"));
        let output = command.args(args).current_dir(project.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    cargo(&["update", "measureme@12.0.3"]);
    assert!(!cargo(&["tree"]).contains("measureme v12.0.3"));
    assert_eq!(cargo(&["run", "--quiet"]), "recorded: patched 1\nbuilt: 70ns\n");
}

#[test]
#[ignore = "for scripts/check-rustc, which names a directory in PROFILES"]
fn given_profiles_read_as_upstream_reads_them() {
    let entries = fs::read_dir(std::env::var_os("PROFILES").unwrap()).unwrap();
    let files: Vec<_> = entries.map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect();
    assert!(!files.is_empty());
    for file in files {
        let data = open(&file);
        assert_eq!((data.findings(), data.file_info().finished), (&[][..], Some(true)));
        assert_same_analyses_as_upstream(&file);
        println!("equal: {:?}", data.event_counts());
    }
}
