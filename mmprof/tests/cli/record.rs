//! `record`, on the installed toolchain.

use crate::support::*;

const SLOW_CONST: &str = "#![allow(long_running_const_eval)] pub mod sums {
    pub const TRIANGLE: u64 = { let (mut i, mut sum) = (0, 0); while i < 500_000 { sum += i; i += 1; } sum };
}
#[cfg(not(users_flag))]
compile_error!(\"the user's flags were lost\");";

/// Tries a nightly feature the way that build scripts do, through the wrapper.
const BUILD_SCRIPT: &str = r#"fn main() {
    assert!(std::env::var_os("RUSTC_BOOTSTRAP").is_none());
    let variable = |name| std::env::var_os(name);
    let mut words = variable("RUSTC_WRAPPER").into_iter().chain(variable("RUSTC"));
    let mut probe = std::process::Command::new(words.next().unwrap());
    let probe = probe.args(words).args(["--crate-name", "probe", "-Zunstable-options", "--print=sysroot"]);
    let is_nightly = std::process::Command::new(variable("RUSTC").unwrap()).arg("-V").output().unwrap().stdout.windows(7).any(|word| word == b"nightly");
    assert_eq!(probe.output().unwrap().status.success(), is_nightly);
}"#;

fn workspace() -> Sandbox {
    let sandbox = Sandbox::new();
    let manifest = "[dependencies]\nhelper = { path = 'helper' }\n[workspace]\nexclude = ['helper']\n[lints.rust]\nunexpected_cfgs = 'allow'";
    sandbox.package(".", "tables", manifest, SLOW_CONST);
    sandbox.package("helper", "helper", "", "pub fn help() {}");
    sandbox.write("build.rs", BUILD_SCRIPT).write(
        ".cargo/config.toml",
        "[build]\nrustflags = ['--cfg', 'users_flag']\nrustdocflags = ['--cfg', 'users_flag']\n",
    );
    sandbox
}

fn crates(sandbox: &Sandbox, directory: &str) -> Vec<String> {
    let summary =
        sandbox.run(&format!("summarize {directory} --by crate --sort name --format json")).json();
    summary["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["key"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn record_names_the_slow_item_each_time_and_spares_the_normal_cache() {
    let sandbox = workspace();
    let cargo_build = || run(&mut sandbox.command("cargo", "build")).exits(0).stderr;
    for _ in 0..2 {
        sandbox.run("record").exits(0).prints("constants for `tables::sums::TRIANGLE`");
    }

    let summary = sandbox.run("summarize target/mmprof/profiles --format json").json();
    let stats = &summary["profiles"][0]["rustc"];
    assert!(
        stats["version"].as_str().unwrap().starts_with("rustc 1.")
            && stats["peak_memory_bytes"].as_u64().unwrap() > 10 << 20,
        "{stats}"
    );
    assert!(!summary["profiles"][1]["metadata"]["cmd"].as_str().unwrap().contains("incremental"));

    sandbox.write("src/lib.rs", SLOW_CONST.replace("500_000", "5"));
    cargo_build();
    sandbox.run("record").exits(0);
    assert!(!cargo_build().contains("Compiling"));
    for _ in 0..2 {
        sandbox.run("record --deps -o all").exits(0);
        assert_eq!(crates(&sandbox, "all"), ["helper", "tables", "tables (build script)"]);
    }
    sandbox.run("record -o all -- doc --no-deps").exits(0);
    assert_eq!(crates(&sandbox, "all"), ["tables (build script)", "tables (doc)"]);
    sandbox
        .write("all/mine.mm_profdata", plain())
        .run("record -o all")
        .exits(1)
        .tells("mine.mm_profdata` would be mixed in");
}

#[cfg(unix)]
#[test]
fn the_users_wrapper_still_runs() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "");
    sandbox
        .write("wrap.sh", "#!/bin/sh\necho \"$@\" >> \"$0.log\"\n\"$@\"\n")
        .write(".cargo/config.toml", "[build]\nrustc-wrapper = './wrap.sh'\n");
    std::fs::set_permissions(sandbox.path("wrap.sh"), PermissionsExt::from_mode(0o755)).unwrap();
    sandbox.run("record -- check --target-dir elsewhere").exits(0).prints("for 1 unit");
    assert!(sandbox.text("wrap.sh.log").contains("-Zself-profile="));
    std::fs::rename(sandbox.path("wrap.sh"), sandbox.path("other.sh")).unwrap();
    sandbox.run("record -- -q --config build.rustc-wrapper='./other.sh' check").exits(0);
    assert!(sandbox.text("other.sh.log").contains("-Zself-profile="));
    assert_eq!(crates(&sandbox, "elsewhere/mmprof/profiles"), ["app"]);
}

#[test]
fn a_failed_build_still_reports() {
    let sandbox = Sandbox::new();
    sandbox
        .run("record -- --manifest-path absent/Cargo.toml")
        .exits(1)
        .tells("cannot read a workspace");
    sandbox.package(".", "app", "[workspace]", "pub fn wrong() -> u8 { \"text\" }");
    sandbox.run("record").exits(1).prints("`cargo build` failed after").tells("the build failed");
}

#[test]
fn an_earlier_recording_goes_only_for_a_new_one_and_takes_nothing_with_it() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "");
    sandbox.run("record -o out -- check").exits(0);
    let notes = unit_directories(&sandbox, "out")[0].join("notes.txt");
    std::fs::write(&notes, "mine").unwrap();
    sandbox.run("record -o out -- chekc").exits(1).tells("before it compiled anything");
    assert_eq!(crates(&sandbox, "out"), ["app"]);
    sandbox.run("record -o out -- check").exits(0).prints("for 1 unit");
    assert!(notes.exists());
}

#[test]
fn the_profiled_compiler_accepts_only_what_the_plain_one_does() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "#![feature(never_type)]");
    let builds = run(&mut sandbox.command("cargo", "check")).code == Some(0);
    sandbox.run("record -- check").exits(i32::from(!builds));
}

#[test]
fn a_packed_recording_gives_the_same_answers_and_is_replaced_like_any_other() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "pub fn a() {}");
    let record = |flag: &str| {
        sandbox
            .run(&format!("record -o out {flag} -- check"))
            .exits(0)
            .prints("checking your crates");
        let summary = sandbox.run("summarize out --by crate --format json").exits(0).json();
        let log = sandbox.run("report out --format json").json();
        let profile = sandbox.path("out").join(log["units"][0]["profile"].as_str().unwrap());
        assert_eq!(unit_directories(&sandbox, "out").len(), 1);
        (summary["rows"][0]["count"].as_u64().unwrap(), profile.metadata().unwrap().len())
    };
    let [packed, plain] = ["--pack", ""].map(record);
    assert!(packed.0 == plain.0 && packed.1 < plain.1 / 2, "{packed:?} {plain:?}");

    let users = unit_directories(&sandbox, "out")[0].join("baseline.mmz");
    std::fs::write(&users, "mine").unwrap();
    sandbox.run("record -o out --pack -- check").exits(1).tells("baseline.mmz");
    assert!(users.exists());
}

#[test]
fn missing_query_keys_are_told_of_only_when_they_are_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "pub fn a() {}");
    let tells = |flags: &str, filter: &str| {
        sandbox.run(&format!("record -o out {flags} -- check"));
        sandbox
            .run(&format!("summarize out --by item {filter}"))
            .exits(0)
            .stderr
            .contains("no query keys")
    };
    assert!(tells("--events default", "") && !tells("", "--label parse_crate"));
    sandbox.write("src/lib.rs", "pub fn a() -> u8 {}");
    assert!(!tells("", ""));
    sandbox.write("src/lib.rs", "").write("src/main.rs", "fn main() -> u8 {}");
    assert!(tells("--events default", ""));
}

#[test]
fn summaries_and_comparisons_show_artifact_sizes() {
    let sandbox = Sandbox::new();
    for (directory, source) in
        [("before", ""), ("after", "#[derive(Debug, Clone)] pub struct A(u8);")]
    {
        sandbox.package(".", "app", "[workspace]", source);
        sandbox.run(&format!("record -o {directory} -- check")).exits(0);
    }
    sandbox.run("summarize after").exits(0).prints("Size Artifact").prints("crate_metadata");
    sandbox.run("diff before after").exits(0).prints("% Artifact");
    let sizes = &sandbox.run("diff before after --format json").json()["artifact_sizes"];
    assert!(
        sizes[0]["key"] == "crate_metadata" && sizes[0]["size"]["change"].as_i64() > Some(0),
        "{sizes}"
    );
}
