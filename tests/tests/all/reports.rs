//! The account of a build's wall time, on schedules whose right answer is known.

use analyzeme::ProfilingDataBuilder;
use mmprof_core::{Build, BuildError, CauseKind, Input, Part, Report, Scope};
use proptest::prelude::*;
use serde_json::{Value, json};

const SECOND: u64 = 1_000_000_000;

/// A compilation of a member, with times in seconds.
fn unit(name: &str, [start, metadata, end]: [u64; 3], waits: &[(usize, &str)]) -> Value {
    json!({
        "name": name, "package": name, "target": name, "is_own": true, "status": "succeeded",
        "start": start * SECOND, "metadata_ready": metadata * SECOND, "end": end * SECOND,
        "waited_for": Value::from_iter(waits.iter().map(|(unit, until)| json!({"unit": unit, "until": until}))),
    })
}

fn log(seconds: u64, units: Vec<Value>) -> Value {
    json!({
        "version": 1, "command": "cargo build", "start_time": 0, "wall_time": seconds * SECOND,
        "status": "succeeded", "cores": 2, "scope": "full", "units": units, "packages": [],
    })
}

fn try_report(log: &Value, profiles: Vec<Input>) -> Result<Report, BuildError> {
    let log = Input::from_reader("log", log.to_string().as_bytes()).unwrap();
    Build::from_iter(profiles).with_log(log).report()
}

fn report(log: &Value) -> Report {
    try_report(log, Vec::new()).unwrap()
}

fn causes(report: &Report) -> Vec<String> {
    report.causes.iter().map(|it| format!("{}: {}", it.name, it.time as f64 / 1e9)).collect()
}

fn path(report: &Report) -> Vec<(&str, u64)> {
    report
        .critical_path
        .iter()
        .map(|step| (step.unit.package.as_str(), step.time / SECOND))
        .collect()
}

#[test]
fn a_unit_beside_a_longer_chain_costs_nothing() {
    let report = report(&log(
        10,
        vec![
            unit("model", [1, 4, 4], &[]),
            unit("side", [1, 7, 7], &[]),
            unit("auth", [4, 10, 10], &[(0, "end")]),
        ],
    ));
    assert_eq!(
        causes(&report),
        [
            "compiling `auth`: 6",
            "compiling `model`: 3",
            "cargo's own work, before and between the units: 1"
        ]
    );
    assert_eq!(path(&report), [("model", 3), ("auth", 6)]);
    assert_eq!(report.idle_core_time, Some(5 * SECOND));
}

#[test]
fn a_unit_that_holds_a_core_which_another_needs_does_cost() {
    let report = report(&log(
        8,
        vec![unit("a", [0, 4, 4], &[]), unit("side", [0, 2, 2], &[]), unit("b", [2, 8, 8], &[])],
    ));
    assert_eq!(causes(&report), ["compiling `b`: 6", "compiling `a`: 1", "compiling `side`: 1"]);
    assert_eq!(path(&report), [("b", 6)]);
}

#[test]
fn equal_chains_share_the_time() {
    let report = report(&log(6, vec![unit("a", [0, 6, 6], &[]), unit("b", [0, 6, 6], &[])]));
    assert_eq!(causes(&report), ["compiling `a`: 3", "compiling `b`: 3"]);
}

#[test]
fn the_path_leaves_a_library_at_its_metadata_unless_its_code_comes_last() {
    let with_codegen_until = |end: u64| {
        let link = end.max(6);
        report(&log(
            link + 1,
            vec![
                unit("base", [0, 2, end], &[]),
                unit("lib", [2, 5, 6], &[(0, "metadata")]),
                unit("app", [link, link + 1, link + 1], &[(0, "end"), (1, "end")]),
            ],
        ))
    };
    assert_eq!(path(&with_codegen_until(5)), [("base", 2), ("lib", 4), ("app", 1)]);
    assert_eq!(path(&with_codegen_until(9)), [("base", 9), ("app", 1)]);
    assert_eq!(causes(&with_codegen_until(9)), ["compiling `base`: 9", "compiling `app`: 1"]);
}

#[test]
fn a_dependency_is_charged_with_what_only_it_brings_in() {
    let names = ["shared", "heavy", "front", "other", "app"];
    let times = [[0, 1, 1], [1, 8, 8], [8, 9, 9], [9, 9, 9], [9, 9, 9]];
    let uses: [&[usize]; 5] = [&[], &[0], &[1], &[0], &[2, 3]];
    let mut log = log(9, Vec::new());
    for at in 0..5 {
        let waits: Vec<_> = uses[at].iter().map(|&other| (other, "end")).collect();
        let mut unit = unit(names[at], times[at], &waits);
        unit["is_own"] = json!(at == 4);
        let manifest = (at == 4).then_some("app/Cargo.toml");
        let package = json!({"name": names[at], "manifest": manifest, "dependencies": uses[at], "units": [at]});
        log["units"].as_array_mut().unwrap().push(unit);
        log["packages"].as_array_mut().unwrap().push(package);
    }
    let report = report(&log);
    assert_eq!(
        causes(&report),
        [
            "compiling `heavy`, which only `front` brings in: 7",
            "compiling `front`: 1",
            "compiling `shared`, which `front` and `other` bring in: 1"
        ]
    );
    assert_eq!(report.causes[0].location, "app/Cargo.toml");
    let front = &report.dependencies[0];
    assert_eq!((front.brings_in.join(" "), front.time), ("heavy front".into(), 8 * SECOND));
}

/// Two seconds of a constant, and three of LLVM on two threads, which two others wait for.
fn compilation() -> Input {
    let mut builder = ProfilingDataBuilder::new();
    let mut add = |label, thread, start, end| {
        builder.interval("Query", label, thread, start * SECOND, end * SECOND, |_| {});
    };
    add("eval_to_allocation_raw\x1Eapp::TABLE", 1, 0, 2);
    add("finish_ongoing_codegen", 1, 2, 5);
    add("self_profile_alloc_query_strings", 1, 5, 9);
    add("LLVM_passes", 2, 2, 5);
    add("LLVM_module_codegen", 3, 2, 5);
    add("LLVM_module_codegen", 4, 2, 5);
    Input::from_reader("x/app-123.mm_profdata", builder.into_profiling_data().as_bytes()).unwrap()
}

#[test]
fn waiting_counts_once_and_the_profiler_is_no_cause_with_or_without_a_log() {
    let mut app = unit("app", [0, 2, 9], &[]);
    app["profile"] = json!("x/app-123.mm_profdata");
    let logged = try_report(&log(9, vec![app]), vec![compilation()]).unwrap();
    let bare = Build::from_iter([compilation()]).report().unwrap();
    assert_eq!((logged.scope, bare.scope), (Scope::Full, Scope::ProfilesOnly));
    for report in [logged, bare] {
        let spending: Vec<_> =
            report.spending.iter().map(|it| (it.kind, it.time / SECOND)).collect();
        assert_eq!(
            spending,
            [(Part::Profiler, 4), (Part::Codegen, 3), (Part::Checking, 2), (Part::Rest, 0)]
        );
        assert_eq!(
            causes(&report),
            ["codegen in `app`: 3", "computing constants for `app::TABLE`: 2"]
        );
    }
    let phases = compilation().open().unwrap().summary(&Default::default()).phases.unwrap();
    assert_eq!((phases.codegen, phases.waiting), (6 * SECOND, 6 * SECOND));
}

#[test]
fn many_small_causes_of_one_kind_stand_out_together() {
    let units = (0..40).map(|at| unit("small", [at, at + 1, at + 1], &[])).collect();
    assert_eq!(causes(&report(&log(40, units))), ["compiling, a little in each of 40 units: 40"]);
}

#[test]
fn a_log_of_version_1_opens_and_a_later_one_is_refused() {
    let mut stored: Value = serde_json::from_str(include_str!("../../data/build-v1.json")).unwrap();
    let input = Input::from_reader("log", stored.to_string().as_bytes()).unwrap();
    for unit in stored["units"].as_array_mut().unwrap() {
        unit["profiler_time"] = json!(0);
    }
    let read = json!(mmprof_core::BuildLog::read(&input).unwrap());
    for (key, value) in stored.as_object().unwrap() {
        assert_eq!(&read[key], value);
    }
    assert_eq!(report(&stored).causes[0].kind, CauseKind::AlwaysDirty);

    stored["units"][0]["kind"] = json!("not-yet-invented");
    assert_eq!(report(&stored).units.len(), 2);
    stored["version"] = json!(2);
    assert!(matches!(try_report(&stored, Vec::new()), Err(BuildError::NewerLog { .. })));
}

proptest! {
    #![proptest_config(crate::support::seeded(256))]

    #[test]
    fn any_log_is_accounted_for_to_the_nanosecond(
        wall in prop_oneof![0..50_u64, Just(u64::MAX)],
        units in prop::collection::vec(
            (prop::array::uniform3(prop_oneof![9 => 0..60_u64, 1 => Just(u64::MAX)]), 0..12_usize, 0..12_usize, any::<[bool; 2]>()),
            0..10,
        ),
    ) {
        let mut log = log(0, Vec::new());
        (log["wall_time"], log["scope"]) = (json!(wall), json!("rebuild"));
        for ([start, metadata, end], first, second, [is_own, follows]) in units {
            let mut unit = unit("a", [0; 3], &[(first, "end"), (second, "metadata")]);
            (unit["start"], unit["metadata_ready"], unit["end"]) = (json!(start), json!(metadata), json!(end));
            (unit["is_own"], unit["reason"]) = (json!(is_own), json!("why"));
            unit["trigger"] = json!(if follows { "dependency" } else { "file" });
            let package = json!({"manifest": is_own.then_some(""), "dependencies": [first, second], "units": [first]});
            log["units"].as_array_mut().unwrap().push(unit);
            log["packages"].as_array_mut().unwrap().push(package);
            let place = json!({"file": "", "line": 0, "key": []});
            let facts = json!({"flags": ["debuginfo=2"], "makes_code": true, "is_library": true, "is_for_host": follows, "object_bytes": end});
            log["facts"] = json!({
                "units": vec![facts; second],
                "profile": {"table": place, "settings": [], "overrides_debug": false, "is_overridden": false},
                "declarations": [{"member": first, "package": second, "place": place, "origin": place, "is_unused": follows}],
                "spare_features": [{"package": first, "features": [], "requests": [], "savings": [{"package": second, "share": 1.0}]}],
            });
        }
        let report = report(&log);
        prop_assert_eq!(report.spending.iter().map(|row| row.time).sum::<u64>(), report.wall_time);
        prop_assert!(report.causes.iter().all(|cause| cause.time <= report.wall_time));
        prop_assert!(report.units.iter().all(|unit| unit.duration() <= report.critical_path_time));
    }
}
