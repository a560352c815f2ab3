//! `tune` on tiny workspaces, in which one build script takes most of the time.

use crate::support::*;
use serde_json::Value;
use std::collections::BTreeMap;
use std::process::Command;

/// With these, no setting is left to try.
const TUNED_PROFILE: &str = "[profile.dev]\ndebug = false\nincremental = false\n";
const SLOW_SCRIPT: &str = "fn main() { for i in 0..60_000_000_u64 { std::hint::black_box(i); } }";

/// The package `app` in `top/work`, with a slow package and `dependencies`. `@` stands for the paths' start.
fn workspace(dependencies: &str, source: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let dependencies = dependencies.replace('@', "path = '../v/");
    let manifest = format!("[workspace]\n{TUNED_PROFILE}[dependencies]\n{dependencies}");
    sandbox.package("top/work", "app", &manifest, source);
    library(&sandbox, "slow", "", "pub fn f() {}");
    sandbox.write("top/v/slow/build.rs", SLOW_SCRIPT);
    sandbox
}

fn library(sandbox: &Sandbox, name: &str, manifest: &str, source: &str) {
    sandbox.package(&format!("top/v/{name}"), name, &manifest.replace('@', "path = '../"), source);
}

fn in_work(sandbox: &Sandbox, program: &str, line: &str) -> Command {
    let mut command = sandbox.command(program, line);
    command.current_dir(sandbox.path("top/work"));
    command
}

fn tune(sandbox: &Sandbox, options: &str) -> Command {
    in_work(sandbox, env!("CARGO_BIN_EXE_mmprof"), &format!("tune {options}"))
}

fn files(sandbox: &Sandbox) -> BTreeMap<std::path::PathBuf, Vec<u8>> {
    let entries = walkdir::WalkDir::new(sandbox.path("top")).into_iter().flatten();
    entries.map(|it| (it.path().to_owned(), std::fs::read(it.path()).unwrap_or_default())).collect()
}

/// Returns each edit as `id: outcome`, but for a linker that this machine may have.
fn outcomes(result: &Value) -> Vec<String> {
    let edits = result["edits"].as_array().unwrap().iter().filter(|it| it["id"] != "linker");
    let line = |it: &Value| format!("{}: {}", it["id"], it["outcome"]).replace('"', "");
    std::collections::BTreeSet::from_iter(edits.map(line)).into_iter().collect()
}

#[track_caller]
fn edit<'a>(result: &'a Value, id: &str, outcome: &str) -> &'a Value {
    let mut edits = result["edits"].as_array().unwrap().iter();
    edits
        .find(|it| it["id"] == id && it["outcome"] == outcome)
        .unwrap_or_else(|| panic!("{result:#}"))
}

#[test]
fn only_a_dependency_that_nothing_needs_is_removed() {
    let dependencies = "# Tools\nslow.workspace = true # unused\n\
        optional = { @optional', optional = true }\nelsewhere = { @elsewhere' }\n\
        documented = { @documented' }\ngenerated = { @generated' }\nlinked = { @linked' }\n\
        enabler = { @enabler' }\nvendored = { @vendored', features = ['a'] }\nfront = { @front' }\n\
        [workspace.dependencies]\nslow = { @slow' }\n[features]\ndefault = ['optional']";
    let source = "/// ```\n/// documented::f();\n/// ```\npub fn f() { front::f(); front::call!(); }\n\
        #[cfg(windows)] pub use elsewhere::f as g;\n\
        #[cfg(not(from_above))] compile_error!(\"no configuration\");\n\
        const _: &str = include_str!(\"../uncommitted\");";
    let sandbox = workspace(dependencies, source);
    for name in ["optional", "documented", "generated"] {
        library(&sandbox, name, "", "pub fn f() {}");
    }
    library(&sandbox, "vendored", "[features]\na = []", "pub fn f() {}");
    library(
        &sandbox,
        "elsewhere",
        "[target.'cfg(windows)'.dependencies]\nvendored = { @vendored' }",
        "pub fn f() {}",
    );
    library(&sandbox, "linked", "links = 'c'", "");
    sandbox.write("top/v/linked/build.rs", "fn main() {}");
    library(
        &sandbox,
        "back",
        "[features]\nloud = []",
        "pub fn f() { if cfg!(feature = \"loud\") { println!() } }",
    );
    library(
        &sandbox,
        "enabler",
        "[dependencies]\nback = { @back', features = ['loud'] }",
        "pub fn f() {}",
    );
    let front = "pub use back::f; #[macro_export] macro_rules! call { () => { ::generated::f() } }";
    library(&sandbox, "front", "[dependencies]\nback = { @back' }", front);
    sandbox.write("top/.cargo/config.toml", "build.rustflags = ['--cfg=from_above']");
    sandbox.write("top/work/uncommitted", "");
    run(&mut sandbox.command("git", "init -q top")).exits(0);
    run(&mut in_work(&sandbox, "cargo", "generate-lockfile")).exits(0);
    let manifest = sandbox.text("top/work/Cargo.toml").replace('\n', "\r\n");
    let before = files(sandbox.write("top/work/Cargo.toml", &manifest));

    let ran = run(&mut tune(&sandbox, "--format json --patch ../../patch -- build --locked"));
    let result = ran.exits(0).tells("left: measuring").json();
    assert_eq!(outcomes(&result), ["unused/slow: in-patch"]);
    assert!(files(&sandbox) == before);
    for time in ["cpu_time", "wall_time"] {
        assert!(result["after"][time].as_u64().unwrap() > 0 && result["before"][time].is_u64());
    }
    assert!(result["cpu_gain"]["low"].as_f64().unwrap() > 0.0, "{result:#}");
    run(&mut in_work(&sandbox, "git", "apply ../../patch")).exits(0);
    assert_eq!(
        sandbox.text("top/work/Cargo.toml"),
        manifest.replace("slow.workspace = true # unused\r\n", "")
    );
    run(&mut in_work(&sandbox, "cargo", "check --locked")).exits(0);
}

#[test]
fn an_edit_that_breaks_a_target_a_feature_or_a_test_is_found_by_bisecting() {
    let dependencies = "slow = { @slow' }\nin_tests = { @in_tests' }\nin_feature = { @in_feature' }\n\
        in_docs = { @in_docs' }\nfront = { @front' }\n[features]\nextra = []";
    let source = "/// ```\n/// front::call!(in_docs);\n/// ```\npub fn f() {}\n\
        #[test] fn uses() { front::call!(in_tests); }\n\
        #[cfg(feature = \"extra\")] pub fn g() { front::call!(in_feature); }\n\
        #[test] fn has_always_failed() { panic!() }";
    let sandbox = workspace(dependencies, source);
    for name in ["in_tests", "in_feature", "in_docs"] {
        library(&sandbox, name, "", "pub fn f() {}");
    }
    library(
        &sandbox,
        "front",
        "",
        "#[macro_export] macro_rules! call { ($name:ident) => { ::$name::f() } }",
    );
    let result = run(&mut tune(&sandbox, "--format json --apply")).exits(0).json();
    for (id, check) in [
        ("in_tests", "--all-targets`"),
        ("in_feature", "--all-features`"),
        ("in_docs", "cargo test"),
    ] {
        let reason = &edit(&result, &format!("unused/{id}"), "rejected")["reason"];
        assert!(reason.as_str().unwrap().contains(check), "{reason}");
    }
    assert_eq!(result["failing_checks"][0], "`cargo test --workspace`");
    let manifest = sandbox.text("top/work/Cargo.toml");
    assert!(!manifest.contains("slow") && manifest.matches("v/in_").count() == 3, "{manifest}");
    assert!(!sandbox.path("top/work/Cargo.lock").exists());
}

/// `order` changes what the program does, `exact` what a test sees, and only tests ask for `mock`.
fn with_features() -> Sandbox {
    let dependencies = "front = { @front', features = ['order'] }\n\
        [dev-dependencies]\nfront = { @front', default-features = false, features = ['mock'] }";
    let sandbox = workspace(
        dependencies,
        "pub use front::is_on; #[test] fn is_exact() { assert!(is_on()[1]) }",
    );
    let manifest = "[dependencies]\nslow = { @slow', optional = true }\nsmall = { @small', optional = true }\n\
        [features]\ndefault = ['exact']\norder = ['dep:slow']\nexact = ['dep:small']\nmock = []";
    let source =
        "pub fn is_on() -> [bool; 2] { [cfg!(feature = \"order\"), cfg!(feature = \"exact\")] }";
    library(&sandbox, "front", manifest, source);
    library(&sandbox, "small", "", "");
    sandbox
}

#[test]
fn a_feature_is_measured_and_listed_apart() {
    let sandbox = with_features();
    let before = files(&sandbox);
    run(&mut tune(&sandbox, "--apply --format markdown"))
        .exits(0)
        .prints("% | `features/front`: use `front` without `order` |")
        .prints("The program may behave differently")
        .prints("it breaks `cargo test --workspace`: `is_exact` fails")
        .prints("`test-features`: test `front` without `mock`")
        .prints("Nothing is worth changing without `--include`.");
    assert!(files(&sandbox) == before);
}

#[test]
fn a_named_feature_enters_the_patch_unless_its_file_changes_meanwhile() {
    let sandbox = with_features();
    let manifest = sandbox.path("top/work/Cargo.toml");
    let test =
        format!("#[test] fn edits() {{ std::fs::write({manifest:?}, \"# mine\").unwrap() }}");
    sandbox.write("top/work/tests/edit.rs", test);
    run(&mut tune(&sandbox, "--apply --include features/front/order,test-features"))
        .exits(1)
        .tells("Cargo.toml` has changed since the tuning began")
        .prints("+front = { path = '../v/front' }")
        .prints("+front = { path = '../v/front', default-features = false }");
    assert_eq!(sandbox.text("top/work/Cargo.toml"), "# mine");
}

#[test]
fn a_release_setting_needs_its_name_and_an_outside_package_may_use_a_member() {
    let sandbox = workspace(
        "plugin = { @plugin' }\ncore2.path = 'core'",
        "pub const C: core2::C = plugin::C;",
    );
    sandbox.package("top/work/core", "core2", "", "pub struct C;");
    library(
        &sandbox,
        "plugin",
        "[dependencies]\ncore2 = { @../work/core' }",
        "pub const C: core2::C = core2::C;",
    );
    let before = files(&sandbox);
    let line = "tune --format json -- build --release --manifest-path top/work/Cargo.toml";
    let result = sandbox.run(line).exits(0).json();
    let edits = result["edits"].as_array().unwrap();
    assert!(
        edits.iter().any(|it| it["id"] == "opt-level" && it["needs_include"] == true),
        "{result:#}"
    );
    assert!(result["patch"] == "" && result["before"] == result["after"], "{result:#}");
    assert!(files(&sandbox) == before && std::fs::read_dir(sandbox.path("")).unwrap().count() == 1);
}

/// The usual linker is made slow, and the one called `mold` is the real one.
#[cfg(target_os = "linux")]
#[test]
fn a_rebuild_is_tuned_with_a_faster_linker() {
    let sandbox = workspace("", "");
    let linker = sandbox.script(
        "bin/slow-cc",
        "case \"$*\" in *-fuse-ld=mold*) ;; *) sleep 0.5;; esac\nexec cc \"$@\" -fuse-ld=bfd",
    );
    sandbox.script("bin/ld.mold", "");
    let config = format!("# Mine\n[target.'cfg(unix)']\nlinker = {linker:?}\n");
    sandbox
        .write("top/work/.cargo/config.toml", &config)
        .write("top/work/src/main.rs", "fn main() {}");
    let manifest = sandbox.text("top/work/Cargo.toml").replace("incremental = false", "");
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    sandbox.write("top/work/Cargo.toml", manifest);
    let result =
        run(tune(&sandbox, "--rebuild --apply --format json").env("PATH", path)).exits(0).json();
    assert_eq!(edit(&result, "linker", "in-patch")["gain"]["measure"], "wall_time");
    assert!(result["edited_file"].as_str().unwrap().starts_with("src/"));
    let edited = sandbox.text("top/work/.cargo/config.toml");
    assert!(edited.starts_with(&config) && edited.contains("-fuse-ld=mold"), "{edited}");
    assert_eq!(sandbox.text("top/work/src/lib.rs"), "");
}

#[test]
fn a_linked_manifest_is_never_written_through() {
    let sandbox = workspace("slow = { @slow' }", "");
    std::fs::rename(sandbox.path("top/work/Cargo.toml"), sandbox.path("top/real.toml")).unwrap();
    std::os::unix::fs::symlink("../real.toml", sandbox.path("top/work/Cargo.toml")).unwrap();
    sandbox.write("top/Cargo.toml", "[workspace]\nexclude = ['work', 'v']");
    let before = files(
        sandbox.write("top/real.toml", sandbox.text("top/real.toml").replace("[workspace]", "")),
    );
    let result = run(&mut tune(&sandbox, "--format json --apply")).exits(0).json();
    assert_eq!(outcomes(&result), ["unused/slow: not-tried"]);
    assert!(files(&sandbox) == before);
}

#[test]
fn a_start_that_does_not_build_is_an_error() {
    let sandbox = workspace("", "pub fn f() -> u8 { missing }");
    let before = files(&sandbox);
    run(&mut tune(&sandbox, ""))
        .exits(1)
        .tells("does not build as it is")
        .tells("cannot find value `missing`");
    run(&mut tune(&sandbox, "--patch none/p")).exits(1).tells("cannot write `none/p`");
    assert!(files(&sandbox) == before);
    sandbox.write("top/work/src/lib.rs", "");
    run(&mut tune(&sandbox, "--include features/typo"))
        .exits(1)
        .tells("`features/typo` names no edit");
}

#[test]
fn the_budget_and_ctrl_c_stop_a_test_that_hangs_and_leave_nothing() {
    let sandbox = workspace("slow = { @slow' }", "");
    let started = sandbox.path("started");
    let hang =
        format!("std::fs::write({started:?}, \"\").unwrap(); loop {{ std::thread::park() }}");
    let before =
        files(sandbox.write("top/work/src/lib.rs", format!("#[test] fn hangs() {{ {hang} }}")));
    let child = tune(&sandbox, "--apply")
        .stdout(std::process::Stdio::piped())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    while !started.exists() {
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
    run(&mut sandbox.command("kill", &format!("-INT {}", child.id()))).exits(0);
    let output = child.wait_with_output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(
        output.status.code() == Some(1) && text.contains("interrupted") && text.contains("`slow`"),
        "{text}"
    );

    let result = run(&mut tune(&sandbox, "--budget 3s --apply --format json")).exits(0).json();
    assert!(result["ending"] == "out-of-time" && result["patch"] == "", "{result:#}");
    assert!(files(&sandbox) == before);
}
