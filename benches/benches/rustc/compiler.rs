//! Runs the measured rustc on regex-automata, as `cargo check` would.

use analyzeme::ProfilingData;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

/// regex-automata's default features, less those that need more dependencies.
const FEATURES: &str = "alloc std syntax perf-inline unicode unicode-word-boundary meta nfa \
    nfa-thompson nfa-pikevm nfa-backtrack dfa dfa-build dfa-search dfa-onepass hybrid";

#[derive(Clone, Copy)]
pub struct Profiling {
    pub recorder: &'static str,
    pub events: &'static str,
}

pub struct Compiler {
    rustc: PathBuf,
    args: Vec<OsString>,
    directory: tempfile::TempDir,
}

fn source_of(package: &str) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--format-version=1"]).current_dir(benches::real::project());
    let metadata: serde_json::Value =
        serde_json::from_slice(&cargo.output().unwrap().stdout).unwrap();
    let found = metadata["packages"].as_array().unwrap().iter().find(|it| it["name"] == package);
    Path::new(found.unwrap()["manifest_path"].as_str().unwrap()).with_file_name("src/lib.rs")
}

fn check_args(package: &str, features: &str, output: &Path) -> Vec<OsString> {
    let name = package.replace('-', "_");
    let flags = [
        "--crate-name",
        &name,
        "--crate-type=lib",
        "--edition=2021",
        "--emit=metadata",
        "--cap-lints=allow",
    ];
    let mut args = Vec::from(flags.map(OsString::from));
    args.extend(features.split(' ').map(|name| format!("--cfg=feature=\"{name}\"").into()));
    args.extend(["-L".into(), output.into(), "--out-dir".into(), output.into()]);
    args.push(source_of(package).into());
    args
}

impl Compiler {
    pub fn prepare(rustc: &Path) -> Self {
        let directory = benches::scratch_directory();
        let features = if benches::IS_QUICK { "" } else { FEATURES };
        let mut args = check_args("regex-automata", features, directory.path());
        if !features.is_empty() {
            let dependency = check_args("regex-syntax", "std", directory.path());
            assert!(Command::new(rustc).args(dependency).status().unwrap().success());
            args.push("--extern=regex_syntax".into());
        }
        Self { rustc: rustc.to_owned(), args, directory }
    }

    pub fn directory(&self) -> &Path {
        self.directory.path()
    }

    fn profiles(&self) -> PathBuf {
        self.directory().join("profiles")
    }

    /// Runs the compiler through `command`, or by itself. Its profile stays until the next run.
    pub fn run(&self, command: Option<Command>, profiling: Option<Profiling>) -> Duration {
        let _ = fs::remove_dir_all(self.profiles());
        let mut command = match command {
            Some(mut wrapper) => {
                wrapper.arg(&self.rustc);
                wrapper
            }
            None => Command::new(&self.rustc),
        };
        command.args(&self.args);
        if let Some(Profiling { recorder, events }) = profiling {
            command.env("MEASUREME_SINK", recorder).env("RUSTC_BOOTSTRAP", "1");
            command.arg(format!("-Zself-profile={}", self.profiles().display()));
            command.arg(format!("-Zself-profile-events={events}"));
        }
        let start = Instant::now();
        assert!(command.status().unwrap().success());
        start.elapsed()
    }

    pub fn time(&self, profiling: Option<Profiling>) -> Duration {
        self.run(None, profiling)
    }

    /// Each recorder must leave one file, with the same events under the same names.
    pub fn check_that_profiles_agree(&self, all: &[Profiling]) {
        let contents = |&profiling: &Profiling| {
            self.time(Some(profiling));
            let files: Vec<_> = fs::read_dir(self.profiles()).unwrap().collect();
            assert_eq!(files.len(), 1, "{}", profiling.recorder);
            let data = ProfilingData::new(&files[0].as_ref().unwrap().path()).unwrap();
            let rows = data.analysis().query_data.into_iter();
            let counts: BTreeMap<_, _> =
                rows.map(|row| (row.label, row.invocation_count)).collect();
            (data.num_events(), counts)
        };
        let all: Vec<_> = all.iter().map(contents).collect();
        assert!(all.iter().all(|one| *one == all[0]), "the recorders disagree");
    }
}
