//! The `mmprof` commands in the docs, each run by a shell as it stands.

use crate::gate::git;
use crate::support::*;
use std::fs;
use std::path::Path;

fn commands() -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut pages =
        Vec::from_iter(fs::read_dir(root.join("docs")).unwrap().map(|it| it.unwrap().path()));
    pages.retain(|page| page.extension().is_some_and(|it| it == "md"));
    // The page on archives stores the keys that the others use.
    pages.sort_by_key(|page| (!page.ends_with("archive.md"), page.clone()));
    pages.extend(["README.md", "mmprof/README.md"].map(|page| root.join(page)));
    let mut commands = Vec::new();
    for text in pages.iter().map(|page| fs::read_to_string(page).unwrap().replace("\\\n", "")) {
        let lines = text.split("```").skip(1).step_by(2).flat_map(str::lines);
        let lines = lines.map(|line| line.trim_start_matches("$ "));
        // What follows `||` would hide a failure.
        let own = |line: &str| line.split(" || ").next().unwrap().to_owned();
        commands.extend(lines.filter(|line| line.starts_with("mmprof ")).map(own));
    }
    assert!(commands.len() > 50, "{commands:?}");
    commands
}

/// A repository with a tiny crate, and every toolchain and file that the docs name.
fn repository() -> Option<Sandbox> {
    let sandbox = Sandbox::new();
    if sandbox.command("git", "--version").output().is_err() {
        skip("git is not installed");
        return None;
    }
    sandbox.package(".", "app", "[workspace]", "pub fn one() {}");
    for line in ["record -o before", "record -o after", "record"] {
        sandbox.run(line).exits(0);
    }
    let stems =
        "app profiles/app target/app target/slow target/tokio/app old1 old2 old3 new1 new2 new3";
    for stem in stems.split(' ') {
        sandbox.write(&format!("{stem}.mm_profdata"), plain());
    }
    sandbox.write("counters.txt", include_str!("../../../tests/data/xperf.txt"));
    sandbox.run("archive put nightly/1/check app").exits(0);

    let sysroot = run(&mut sandbox.command("rustc", "--print sysroot")).stdout;
    let rustc = format!("{}/bin/rustc", sysroot.trim());
    sandbox.script("bin/rustup", &format!("echo '{rustc}'"));
    sandbox.script("bin/mmprof", &format!("exec '{}' \"$@\"", env!("CARGO_BIN_EXE_mmprof")));
    for path in ["conda/bin/rustc", "debian/usr/bin/rustc"] {
        sandbox.script(path, &format!("exec '{rustc}' \"$@\""));
    }
    for line in [
        "init --initial-branch main",
        "add Cargo.toml Cargo.lock src",
        "commit -m first",
        "update-ref refs/remotes/origin/main main",
    ] {
        git(&sandbox, line);
    }
    Some(sandbox)
}

fn run_each(is_wanted: impl Fn(&str) -> bool) {
    let Some(sandbox) = repository() else { return };
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    let mut commands = Vec::from_iter(commands().into_iter().filter(|it| is_wanted(it)));
    // Another profiler's recording replaces the one that most commands read.
    commands.sort_by_key(|command| command.contains("--profiler"));
    assert!(commands.len() > 1);
    for command in commands {
        let mut shell = sandbox.command("sh", "-c");
        let ran = run(shell.arg(&command).env("PATH", &path).env("BROWSER", "true"));
        // Few virtual machines have hardware counters, and the command must then say so.
        let lacks_counters = command.contains("--profiler counters")
            && ran.code == Some(1)
            && ran.stderr.contains("hardware counters");
        assert!(ran.code == Some(0) || lacks_counters, "{command}\n{}\n{}", ran.stdout, ran.stderr);
    }
}

#[test]
fn each_command_runs() {
    run_each(|command| !command.starts_with("mmprof tune") && !command.contains("parquet"));
}

#[test]
fn each_tune_runs() {
    run_each(|command| command.starts_with("mmprof tune"));
}

#[test]
#[cfg(feature = "parquet")]
fn each_export_of_tables_runs() {
    let stores_a_key = |command: &str| command.contains("archive put") && !command.contains('$');
    run_each(|command| stores_a_key(command) || command.contains("parquet"));
}
