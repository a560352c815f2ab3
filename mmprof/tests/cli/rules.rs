//! Each rule gives the first cause of its slow build, and is silent on its near miss.

use crate::report::report;
use crate::slow_builds::{self, Workspace, with_every_case};
use crate::support::*;
use serde_json::Value;

/// Records `workspace`, and removes its sources.
fn recorded(workspace: &Workspace) -> Sandbox {
    let sandbox = Sandbox::new();
    let root = sandbox.path("work");
    workspace.write(&root);
    let record = |options: &str| {
        let mut command = sandbox.mmprof("record -o ../target/mmprof/profiles");
        command.current_dir(&root).args(options.split_whitespace());
        command
    };
    let mut measured = record("--");
    if workspace.change.is_some() {
        run(record("--rebuild --").args(workspace.command.split(' '))).exits(0);
        measured = record("--rebuild --");
    }
    workspace.prepare(&root, &mut measured);
    run(&mut measured).exits(0);
    std::fs::remove_dir_all(root).unwrap();
    sandbox
}

fn causes(workspace: &Workspace) -> Vec<Value> {
    serde_json::from_value(report(&recorded(workspace))["causes"].take()).unwrap()
}

fn applies(rule: &str, workspace: &Workspace, location: &str) {
    let mut causes = causes(workspace);
    let all = Value::from(causes.clone());
    // A busy machine stretches routine work, such as linking, which then ranks higher.
    causes.retain(|cause| !cause["remedy"].is_null());
    let (cause, remedy) =
        (&causes.first().unwrap_or_else(|| panic!("{all:#}")), &causes[0]["remedy"]);
    assert!(remedy["rule"] == rule && remedy["location"] == location, "{all:#}");
    assert!(cause["advice"] != "" && remedy["max_gain"].as_u64() > Some(0));
}

fn is_silent(rule: &str, workspace: &Workspace) {
    for cause in causes(workspace) {
        assert_ne!(cause["remedy"]["rule"], rule, "{cause:#}");
        assert_eq!(cause["remedy"].is_null(), cause["advice"] == "", "{cause:#}");
    }
}

#[test]
fn a_function_that_only_waited_for_a_core_is_not_slow_for_its_size() {
    let sandbox = recorded(&slow_builds::quadratic_cleanup().slow);
    let has_advice = || report(&sandbox).to_string().contains("quadratic-cleanup");
    assert!(has_advice());
    let path = sandbox.path("target/mmprof/profiles/mmprof-build.json");
    let mut log: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    log["units"][0]["cpu_time"] = 20_000_000.into();
    std::fs::write(path, log.to_string()).unwrap();
    assert!(!has_advice());
}

#[test]
fn a_dependency_that_only_tests_import_is_used() {
    let slow = slow_builds::unused_dependency().slow;
    let in_braces = slow.clone().file("src/lib.rs", "#[cfg(test)] use {std::fmt, front as back};");
    is_silent("unused-dependency", &in_braces);
    let outside =
        slow.file("src/lib.rs", "#[cfg(test)] #[path = \"../v/front/shared.rs\"] mod shared;");
    is_silent("unused-dependency", &outside.file("v/front/shared.rs", "use front::f;"));
}

#[test]
fn a_dependency_stays_if_its_member_needs_a_feature_from_it_when_built_alone() {
    let dependencies = "[dependencies]\nfront.path = '../v/front'\nshared.path = '../v/shared'";
    let asks = "shared = { path = '../shared', features = ['a'] }";
    let slow = slow_builds::unused_dependency().slow.running("build --workspace");
    let workspace = slow
        .replace("Cargo.toml", "exclude", "members = ['a', 'b']\nexclude")
        .replace("v/front/Cargo.toml", "[dependencies]", &format!("[dependencies]\n{asks}"))
        .dependency("shared", "[features]\na = []", "#[cfg(feature = \"a\")] pub fn f() {}")
        .package("a/", "a", dependencies, "pub use shared::f;")
        .package(
            "b/",
            "b",
            &format!("[dependencies]\n{}", asks.replace("../", "../v/")),
            "pub use shared::f;",
        );
    is_silent("unused-dependency", &workspace);
}

#[test]
fn a_feature_stays_if_anything_may_need_it() {
    let slow = slow_builds::costly_feature().slow;
    let in_front = |from, to| slow.replace("v/front/src/lib.rs", from, to);
    let gated = "pub struct S; #[cfg(feature = \"sums\")] impl Drop for S { fn drop(&mut self) {} } pub fn greet";
    is_silent("costly-feature", &in_front("pub fn greet", gated));
    let other_member = slow
        .replace("Cargo.toml", "exclude", "members = ['other']\nexclude")
        .package("other/", "other", "", "// front::total()");
    is_silent("costly-feature", &other_member);
    let forwarding = slow
        .replace("Cargo.toml", "'sums'", "")
        .replace("v/front/Cargo.toml", "[features]", "[features]\ndefault = ['sums', 'heavy/a']")
        .replace("v/heavy/Cargo.toml", "'2021'", "'2021'\n[features]\na = []");
    is_silent("costly-feature", &forwarding);
}

#[test]
fn a_flip_is_found_through_defaults_and_other_packages() {
    let slow = slow_builds::feature_flip().slow;
    let asked = "heavy = { path = 'v/heavy', features = ['mock'] }";
    let by_default = slow
        .replace("Cargo.toml", "'v/heavy' }", "'v/heavy', default-features = false }")
        .replace("Cargo.toml", asked, "heavy.path = 'v/heavy'")
        .replace("v/heavy/Cargo.toml", "fast", "default = ['mock']\nfast");
    applies("feature-flip", &by_default, "Cargo.toml:11");
    let kit = format!("[dependencies]\n{}", asked.replace("v/", "../"));
    let through =
        slow.replace("Cargo.toml", asked, "kit.path = 'v/kit'").dependency("kit", &kit, "");
    applies("feature-flip", &through, "Cargo.toml:11");
}

#[test]
fn small_numbers_of_a_wider_type_are_no_bytes() {
    let wide = slow_builds::large_literal().slow.replace("build.rs", "&[u8]", "&[u32]");
    let evidence =
        causes(&wide).iter().map(|it| it["remedy"]["evidence"].to_string()).collect::<String>();
    assert!(evidence.contains("150000 literals."), "{evidence}");
}

#[test]
fn a_copy_with_other_features_is_named_though_it_compiles_alongside() {
    let twice = slow_builds::compiled_twice()
        .cured
        .running("build")
        .replace(
            "Cargo.toml",
            "[build-dependencies]",
            "[build-dependencies]\nheavy.features = ['a']",
        )
        .replace("v/heavy/Cargo.toml", "'2021'", "'2021'\n[features]\na = []");
    assert!(causes(&twice).iter().any(|it| it["remedy"]["rule"] == "compiled-twice"));
}

macro_rules! tests {
    ($($case:ident)*) => {$(
        mod $case {
            use super::slow_builds::$case;

            #[test]
            fn applies() {
                super::applies(&stringify!($case).replace('_', "-"), &$case().slow, $case().location);
            }

            #[test]
            fn is_silent_on_a_near_miss() {
                super::is_silent(&stringify!($case).replace('_', "-"), &$case().near_miss);
            }
        }
    )*};
}
with_every_case!(tests);
