//! Checks out revisions of the user's repository without writing anything to it.

use super::error::{CompareError, Result};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Repository {
    pub(super) root: PathBuf,
    /// The repository-local variables that git sets for a hook. They must not reach a submodule.
    local_variables: Vec<String>,
}

pub struct Revision {
    id: String,
    /// The short commit id and subject.
    pub description: String,
}

/// Settings that stop our temporary index from leaving files in the repository or running the
/// user's programs.
const SETTINGS: [&str; 4] = [
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.sparseCheckout=false",
    "core.hooksPath=/dev/null",
];

fn output_of(git: &mut Command) -> Result<String> {
    let output = git.stdin(Stdio::null()).output().map_err(CompareError::NoGit)?;
    if !output.status.success() {
        return Err(CompareError::Git {
            stderr: String::from_utf8_lossy(&output.stderr).trim_end().into(),
        });
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
}

impl Repository {
    /// Finds the repository that contains the current directory.
    pub fn find() -> Result<Self> {
        let ask = |question| output_of(Command::new("git").args(["rev-parse", question]));
        let root =
            ask("--show-toplevel").map_err(|cause| CompareError::NoRepository(cause.into()))?;
        let local_variables = ask("--local-env-vars")?.lines().map(String::from).collect();
        Ok(Self { root: root.into(), local_variables })
    }

    /// Returns `path` relative to the repository's root.
    pub fn relative(&self, path: &Path) -> Result<PathBuf> {
        let (path, root) = (path.canonicalize()?, self.root.canonicalize()?);
        let inside = path.strip_prefix(root).map(PathBuf::from);
        inside.or(Err(CompareError::OutsideRepository { path }))
    }

    fn git(&self) -> Command {
        let mut git = Command::new("git");
        git.current_dir(&self.root).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        // Keep the variables that carry settings, such as `safe.directory`.
        for name in self.local_variables.iter().filter(|name| !name.starts_with("GIT_CONFIG")) {
            git.env_remove(name);
        }
        git
    }

    /// Returns true if git tracks `path`, which is relative to the root.
    pub(super) fn tracks(&self, path: &Path) -> Result<bool> {
        Ok(!output_of(self.git().args(["--literal-pathspecs", "ls-files", "--"]).arg(path))?
            .is_empty())
    }

    pub fn revision(&self, name: &str) -> Result<Revision> {
        let commit = format!("{name}^{{commit}}");
        let id = output_of(self.git().args(["rev-parse", "--verify", "--end-of-options", &commit]))
            .map_err(|cause| CompareError::NoCommit { name: name.into(), cause: cause.into() })?;
        let shown = ["log", "-1", "--no-show-signature", "--format=%h %s", &id, "--"];
        Ok(Revision { description: output_of(self.git().args(shown))?, id })
    }

    /// Writes the files of `revision`, and of the submodules that the user has, into `directory`.
    pub fn copy(&self, revision: &Revision, directory: &Path) -> Result<()> {
        self.copy_commit(&revision.id, directory).map_err(|cause| CompareError::Copy {
            revision: revision.description.clone(),
            cause: cause.into(),
        })
    }

    fn copy_commit(&self, id: &str, directory: &Path) -> Result<()> {
        fs::create_dir_all(directory)?;
        let scratch = tempfile::tempdir()?;
        let mut work_tree = OsString::from("--work-tree=");
        work_tree.push(directory);
        let run = |args: &[&str]| {
            let index = scratch.path().join("index");
            output_of(self.git().env("GIT_INDEX_FILE", index).arg(&work_tree).args(args))
        };
        run(&["read-tree", "--no-recurse-submodules", id])?;
        run(&["checkout-index", "--all", "--force"])?;
        for entry in run(&["ls-files", "--stage", "-z"])?.split('\0') {
            let submodule = entry.strip_prefix("160000 ").and_then(|it| it.split_once('\t'));
            let Some((id_and_stage, path)) = submodule else { continue };
            let (root, local_variables) = (self.root.join(path), self.local_variables.clone());
            if root.join(".git").exists() {
                let id = id_and_stage.split(' ').next().unwrap_or_default();
                Self { root, local_variables }.copy_commit(id, &directory.join(path)).map_err(
                    |cause| CompareError::Submodule { path: path.into(), cause: cause.into() },
                )?;
            }
        }
        Ok(())
    }
}
