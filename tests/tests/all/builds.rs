//! Many profiles as one build, and the summaries that are saved of them.

use analyzeme::{Filter, FindingKind, OpenOptions, ProfilingData, ProfilingDataBuilder};
use mmprof_core::{Build, BuildError, BuildSummary, By, Comparison, Cost, Input, NO_ITEM, Runs};
use serde_json::{Value, json};
use std::error::Error;
use std::{fs, io};
use tempfile::TempDir;

/// `compile` around `typeck` of `main`, and then rustc's naming of queries, which runs one itself.
fn compilation(typechecks: u64) -> ProfilingData {
    let mut builder = ProfilingDataBuilder::new();
    builder.interval("GenericActivity", "compile", 1, 0, 1000, |inside| {
        for start in (0..typechecks).map(|call| call * 100) {
            inside.interval("Query", "typeck\x1Eapp::main", 1, start, start + 100, |_| {});
        }
    });
    builder.interval(
        "GenericActivity",
        "self_profile_alloc_query_strings",
        1,
        1000,
        1600,
        |inside| {
            inside.interval("Query", "def_path\x1Eapp::main", 1, 1100, 1500, |_| {});
        },
    );
    builder.into_profiling_data()
}

fn recording(crates: &[(&str, u64)]) -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    for (number, (name, typechecks)) in (100..).zip(crates) {
        let path = directory.path().join(format!("{name}-{number}.mm_profdata"));
        fs::write(path, compilation(*typechecks).as_bytes()).unwrap();
    }
    directory
}

fn summary(directory: &TempDir, by: By) -> BuildSummary {
    Build::open(directory).unwrap().summarize(by, &Filter::new()).unwrap()
}

fn self_times(summary: &BuildSummary) -> Value {
    summary.rows().into_iter().map(|row| (row.key, row.self_time)).collect()
}

fn reread(json: &Value) -> Result<BuildSummary, BuildError> {
    let input = Input::from_reader("saved.json", json.to_string().as_bytes()).unwrap();
    Build::from_iter([input]).summarize(By::Label, &Filter::new())
}

#[test]
fn a_directory_is_summarised_by_any_key_with_its_statistics() {
    let directory = recording(&[("app", 1), ("lib", 2)]);
    let stats = include_str!("../../data/released.stats.json");
    fs::write(directory.path().join("app-100.stats.json"), stats).unwrap();
    fs::write(directory.path().join("bad.mm_profdata"), "nonsense").unwrap();

    let items = summary(&directory, By::Item);
    assert_eq!(
        self_times(&items),
        json!({"app::main": 300, NO_ITEM: 1700, "<the profiler itself>": 1200})
    );
    assert_eq!(
        items.profiles[0].stats.as_ref().unwrap().costs.get(Cost::PeakMemory),
        Some(104_857_600)
    );
    assert!(items.profiles[1].stats.is_none() && !items.is_complete());
    assert!(matches!(items.skipped[..], [BuildError::Read(_)]));
    assert_eq!(self_times(&summary(&directory, By::Crate)), json!({"app": 1600, "lib": 1600}));
    assert_eq!(
        self_times(&summary(&directory, By::Thread)),
        json!({"app: 1": 1600, "lib: 1": 1600})
    );
    assert_eq!(self_times(&summary(&directory, By::Label))["def_path"], 800);
    let activities = self_times(&summary(&directory, By::Activity));
    assert_eq!(activities["self_profile_alloc_query_strings"], 1200);
    assert!(activities["def_path"].is_null());
}

#[test]
fn one_profile_and_a_build_agree_on_who_owns_the_work() {
    let groups = compilation(3).rows_by_item(&Filter::new());
    let rows = summary(&recording(&[("app", 3)]), By::Item).rows();
    assert_eq!((groups[1].key.as_deref(), groups[1].self_time), (Some("app::main"), 300));
    let main = rows.iter().find(|row| row.key == "app::main").unwrap();
    assert_eq!(
        [groups[1].self_time, groups[1].total_time, groups[1].count],
        [main.self_time, main.total_time, main.count]
    );
    let others = rows.iter().filter(|row| row.key != main.key);
    assert_eq!(groups[0].self_time, others.map(|row| row.self_time).sum::<u64>());
}

#[test]
fn runs_pair_by_crate() {
    let runs = |crates, by| Runs::from(summary(&recording(crates), by));
    let recorded = recording(&[("app", 1), ("lib", 2)]);
    fs::create_dir(recorded.path().join("mmprof-runs")).unwrap();
    for (number, crates) in [("1", &[("app", 3), ("lib", 2)][..]), ("2", &[("lib", 9)])] {
        fs::rename(recording(crates).keep(), recorded.path().join("mmprof-runs").join(number))
            .unwrap();
    }
    let all =
        Build::open_runs(recorded.path()).unwrap().summarize(By::Label, &Filter::new()).unwrap();
    let saved = Input::from_reader("saved", &serde_json::to_vec(&all).unwrap()[..]).unwrap();
    let saved = Build::from_iter([saved]).summarize(By::Label, &Filter::new()).unwrap();
    assert_eq!(Runs::from(saved).count(), 2);
    let before = Runs::from(all);
    assert_eq!((before.count(), before.left_out()), (2, 1));
    let compared =
        Comparison::between(&before, &runs(&[("app", 7), ("lib", 2)], By::Label)).unwrap();
    let grown = compared.rows.rows.iter().filter(|row| row.count.delta() != 0);
    let grown: Vec<_> = grown.map(|row| (row.key.as_str(), row.count.delta())).collect();
    assert_eq!(grown, [("app: typeck", 5)]);
    let key = &compared.rows.rows.iter().find(|row| row.count.delta() != 0).unwrap().key;
    assert_eq!((key.crate_name(), key.name()), (Some("app"), "typeck"));
    assert_eq!(compared.crates.unwrap().rows.len(), 2);

    let mixed = Comparison::between(&before, &runs(&[("app", 1)], By::Item));
    assert!(matches!(mixed, Err(BuildError::MixedRows { .. })));
}

#[test]
fn every_version_of_the_saved_summary_opens_whole() {
    let current = serde_json::to_value(summary(&recording(&[("app", 1), ("lib", 2)]), By::Label));
    let current = current.unwrap();
    let version_1: Value =
        serde_json::from_str(include_str!("../../data/summary-v1.json")).unwrap();
    let released = serde_json::from_str(include_str!("../../data/summary-12.1.0.json")).unwrap();
    // A summary loses its programs' arguments, when it is made and when it is read.
    let redacted: Value =
        serde_json::from_str(&version_1.to_string().replace("test cmd", "test ")).unwrap();
    assert_eq!((&current, &current["version"]), (&redacted, &json!(1)));
    for saved in [&version_1, &released] {
        assert_eq!(serde_json::to_value(reread(saved).unwrap()).unwrap(), current);
    }
}

#[test]
fn a_later_summary_opens_unless_its_version_says_otherwise() {
    let mut saved = serde_json::to_value(summary(&recording(&[("app", 1)]), By::Label)).unwrap();
    saved["findings"] = json!([{"kind": "not-yet-invented", "offset": 8, "events": 2, "more": 1}]);
    saved["not_yet_invented"] = json!([1]);
    let later = reread(&saved).unwrap();
    assert_eq!(later.profiles[0].findings[0].kind, FindingKind::Unknown);
    assert!(later.rows().len() == 4 && !later.is_complete());

    let error = reread(&json!({"query_data": "changed", "version": 2})).unwrap_err();
    assert!(matches!(error, BuildError::NewerSummary { version: 2, .. }), "{error}");
}

#[test]
fn errors_lead_to_their_causes() {
    #[track_caller]
    fn root_of<Root: Error + 'static>(error: &(dyn Error + 'static)) -> String {
        let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
        let root = causes.find_map(|cause| cause.downcast_ref::<Root>()).unwrap().to_string();
        assert!(error.to_string().contains(&root), "{error}");
        root
    }
    let directory = tempfile::tempdir().unwrap();
    let missing = directory.path().join("missing.mm_profdata");
    root_of::<io::Error>(&*ProfilingData::new(&missing).unwrap_err());
    root_of::<io::Error>(
        &OpenOptions::new().open_buffer(b"\x1F\x8Bnot gzip".into(), None).unwrap_err(),
    );
    root_of::<io::Error>(&analyzeme::pack(&b"x"[..], &mut [0; 4][..]).unwrap_err());
    root_of::<serde_json::Error>(&reread(&json!({"some": "thing"})).unwrap_err());
    let build = Build::open(&missing).unwrap();
    root_of::<io::Error>(&build.summarize(By::Label, &Filter::new()).unwrap_err());

    fs::write(&missing, "a file, not a directory").unwrap();
    root_of::<io::Error>(&measureme::Profiler::builder().create(missing.join("a")).unwrap_err());
    let full = io::Cursor::new([0; 4]);
    root_of::<io::Error>(&measureme::Profiler::builder().write_to(full).unwrap_err());
}

#[test]
fn items_of_version_1_give_names_places_and_llvms_time() {
    let mut builder = ProfilingDataBuilder::new();
    for (item, start) in ["{impl#0}::clone", "{impl#1}::fmt", "{impl#2}::get"].iter().zip(0..) {
        let label = format!("typeck\x1Eapp::{item}");
        builder.interval("Query", &label, 1, start * 10, start * 10 + 10, |_| {});
    }
    builder.interval("GenericActivity", "LLVM_module_optimize", 2, 0, 150, |_| {});
    builder.interval("GenericActivity", "LLVM_module_codegen_emit_obj", 2, 150, 350, |_| {});
    let directory = tempfile::tempdir().unwrap();
    let write = |name, bytes: &[u8]| fs::write(directory.path().join(name), bytes).unwrap();
    write("app-100.mm_profdata", builder.into_profiling_data().as_bytes());
    write("app-100.items.json", include_bytes!("../../data/items-v1.json"));

    let items = summary(&directory, By::Item).items();
    let facts = items.iter().map(|it| json!([it.row.key, it.location, it.row.self_time]));
    assert_eq!(
        Value::from_iter(facts.take(5)),
        json!([
            ["app::Shape::area", "src/lib.rs:2", 300],
            ["<LLVM, optimising modules>", null, 50],
            ["app::<Error as Display>::fmt", "src/lib.rs:7", 10],
            ["app::{derive Clone for Error}", "src/lib.rs:4", 10],
            ["table! at src/lib.rs:9", "src/lib.rs:9", 10],
        ])
    );
    assert_eq!((items[0].copies, items[0].size), (2, Some(30)));
    assert_eq!(items[0].largest_copies[0].llvm_time, 250);
}

#[test]
fn a_stored_summary_keeps_its_items_causes_and_spans() {
    let stored: Value =
        serde_json::from_str(include_str!("../../data/summary-v1-kept.json")).unwrap();
    let summary = reread(&stored).unwrap();
    assert_eq!(serde_json::to_value(&summary).unwrap(), stored);
    assert_eq!(summary.items()[0].location.as_deref(), Some("src/lib.rs:4"));
    assert_eq!(
        summary.profiles[0].stats.as_ref().unwrap().costs.get(Cost::Instructions),
        Some(123_456)
    );
    assert!(!summary.is_complete());
}
