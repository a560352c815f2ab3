//! The `mmprof` commands in the docs.

use crate::support::*;
use std::fs;
use std::path::Path;

/// Commands with these need another toolchain, a repository or a shell. Other tests run their like.
const ONLY_PARSED: [&str; 6] = ["compare", "$", "\\", "xperf", "--profiler", "--runs"];

fn commands() -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let mut pages =
        Vec::from_iter(fs::read_dir(root.join("docs")).unwrap().map(|it| it.unwrap().path()));
    pages.retain(|page| page.extension().is_some_and(|it| it == "md"));
    // The page on archives stores the keys that the others use.
    pages.sort_by_key(|page| (!page.ends_with("archive.md"), page.clone()));
    pages.extend(["README.md", "mmprof/README.md"].map(|page| root.join(page)));
    let mut commands = Vec::new();
    for text in pages.iter().map(|page| fs::read_to_string(page).unwrap()) {
        for line in text.split("```").skip(1).step_by(2).flat_map(str::lines) {
            if let Some(command) = line.trim_start_matches("$ ").strip_prefix("mmprof ") {
                commands.push(
                    command
                        .split(" #")
                        .next()
                        .unwrap()
                        .split(" || ")
                        .next()
                        .unwrap()
                        .trim_end()
                        .to_owned(),
                );
            }
        }
    }
    commands
}

#[test]
fn every_command_runs_or_at_least_parses() {
    let sandbox = Sandbox::new();
    sandbox.package(".", "app", "[workspace]", "pub fn one() {}");
    for line in ["record -o before", "record -o after", "record"] {
        sandbox.run(line).exits(0);
    }
    for stem in [
        "app",
        "profiles/app",
        "target/app",
        "target/tokio/app",
        "old1",
        "old2",
        "old3",
        "new1",
        "new2",
        "new3",
    ] {
        sandbox.write(&format!("{stem}.mm_profdata"), plain());
    }
    sandbox.run("archive put nightly/1/check app").exits(0);

    let commands = commands();
    assert!(commands.len() > 50, "{commands:?}");
    for command in commands {
        let lacks_feature = command.contains("parquet") && !cfg!(feature = "parquet");
        let line = if lacks_feature || ONLY_PARSED.iter().any(|word| command.contains(word)) {
            let own = command.split(" -- ").next().unwrap().split(['"', '\\']).next().unwrap();
            format!("{own} --help")
        } else {
            command.clone()
        };
        let ran = run(sandbox.mmprof(&line).env("BROWSER", "true"));
        assert_eq!(ran.code, Some(0), "mmprof {command}\n{}", ran.stderr);
    }
}
