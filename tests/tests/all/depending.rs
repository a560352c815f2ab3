//! The `[dependencies]` lines in the docs, each in a project of its own.

use crate::support::skip;
use std::fs;
use std::path::Path;
use std::process::Command;

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language))
}

#[test]
fn the_docs_dependencies_are_our_crates_by_git_and_by_path() {
    if Command::new("git").arg("--version").output().is_err() {
        return skip("git is not installed");
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let directory = tempfile::tempdir().unwrap();
    let [origin, project] = ["origin.git", "user"].map(|name| directory.path().join(name));
    // A repository of the files as they are now, which need not be committed.
    output_of(Command::new("git").args(["init", "--bare"]).arg(&origin));
    for line in ["add .", "-c user.name=a -c user.email=a@example.com commit --no-gpg-sign -m all"]
    {
        let mut git = Command::new("git");
        git.current_dir(root).env("GIT_DIR", &origin).env("GIT_WORK_TREE", root);
        output_of(git.args(line.split(' ')));
    }
    std::os::unix::fs::symlink(root, directory.path().join("this-repository")).unwrap();
    fs::create_dir_all(project.join("src")).unwrap();

    let [readme, page] =
        ["README.md", "docs/depending.md"].map(|page| fs::read_to_string(root.join(page)).unwrap());
    fs::write(project.join("src/main.rs"), blocks(&readme, "rust").next().unwrap()).unwrap();
    let tables = Vec::from_iter(blocks(&readme, "toml").chain(blocks(&page, "toml")));
    assert_eq!(tables.len(), 3);
    for (number, table) in tables.into_iter().enumerate() {
        let table = table.replace("REPOSITORY_URL", &format!("file://{}", origin.display()));
        let manifest =
            format!("package = {{ name = 'user', edition = '2024' }}\n[workspace]{table}");
        fs::write(project.join("Cargo.toml"), manifest).unwrap();
        // The workspace's lock file pins every dependency to a version that is already downloaded.
        fs::copy(root.join("Cargo.lock"), project.join("Cargo.lock")).unwrap();
        let cargo = |line: &str| {
            output_of(Command::new(env!("CARGO")).args(line.split(' ')).current_dir(&project))
        };
        // Only a crate that is not from the registry has its source beside its name.
        let crates = cargo("tree --depth 1 --prefix none");
        assert_eq!(
            crates.lines().skip(1).filter(|line| line.ends_with(')')).count(),
            table.matches(" = {").count(),
            "{crates}"
        );
        if number == 0 {
            cargo("run");
            assert!(project.join("target/app.mm_profdata").exists());
        }
    }
}
