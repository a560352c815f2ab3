//! How often `diff --fail-above` fails two recordings of the same sources, and how often it passes
//! a regression that was planted in them.
//!
//! Each comparison has two recordings of its own, made one after the other, as two CI jobs make them.

use benches::command::{measure, mmprof};
use benches::report::{Spread, heading, is_selected, row, verdict};
use benches::subject::{HYPERFINE, REGEX_AUTOMATA, Subject};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const COMPARISONS: usize = benches::scaled(40);
const TRIALS_OF_REGRESSION: usize = benches::scaled(5);

/// The default, and then two single metrics.
const GATES: [&str; 3] =
    ["--fail-above 2", "--fail-above 2 --metric count", "--fail-above 5 --metric time"];

struct Outcome {
    failed: bool,
    /// The change of the shown total, in either direction.
    percent: f64,
}

struct Edit {
    file: &'static str,
    from: &'static str,
    to: &'static str,
}

struct Regression {
    name: &'static str,
    edit: Edit,
}

const REGRESSIONS: [Regression; 3] = [
    Regression {
        name: "a new dependency, `toml_edit`",
        edit: Edit {
            file: "Cargo.toml",
            from: "#dependency",
            to: "[dependencies.toml_edit]\nversion = '=0.22.20'",
        },
    },
    Regression {
        name: "a build script that spins for 1 s",
        edit: Edit { file: "planted/build.rs", from: "from_secs(0)", to: "from_secs(1)" },
    },
    Regression {
        name: "a procedural macro that spins for 1 s",
        edit: Edit { file: "planted/src/lib.rs", from: "from_secs(0)", to: "from_secs(1)" },
    },
];

const SPIN: &str = "let start = std::time::Instant::now(); while start.elapsed() < std::time::Duration::from_secs(0) {}";

/// A copy of a published crate, with a macro and a build script that take no time yet.
struct Planted {
    directory: tempfile::TempDir,
    mmprof: PathBuf,
}

impl Planted {
    fn new(subject: &Subject, mmprof: &Path) -> Self {
        let directory = benches::scratch_directory();
        let (original, path) = (subject.workspace(), |name: &str| directory.path().join(name));
        copy(&original, directory.path());
        let append = |name: &str, text: &str| {
            let old = fs::read_to_string(path(name)).unwrap_or_default();
            fs::write(path(name), old + text).unwrap();
        };
        fs::create_dir_all(path("planted/src")).unwrap();
        append("Cargo.toml", "\n[dependencies.planted]\npath = 'planted'\n#dependency\n");
        append(
            "planted/Cargo.toml",
            "package = { name = 'planted', edition = '2021' }\nlib.proc-macro = true",
        );
        append("planted/build.rs", &format!("fn main() {{ {SPIN} }}"));
        let stream = "proc_macro::TokenStream";
        append(
            "planted/src/lib.rs",
            &format!("#[proc_macro] pub fn same(it: {stream}) -> {stream} {{ {SPIN} it }}"),
        );
        append(
            if path("src/lib.rs").exists() { "src/lib.rs" } else { "src/main.rs" },
            "\nplanted::same! {}\n",
        );
        let planted = Self { directory, mmprof: mmprof.to_owned() };
        // This builds the dependencies.
        planted.record("before", 1);
        planted
    }

    fn mmprof(&self) -> Command {
        let mut command = Command::new(&self.mmprof);
        command.current_dir(self.directory.path());
        command
    }

    fn record(&self, side: &str, runs: usize) {
        measure(self.mmprof().args([
            "record",
            "--runs",
            &runs.to_string(),
            "-o",
            side,
            "--",
            "check",
        ]));
    }

    fn judge(&self, gate: &str) -> Outcome {
        let mut diff = self.mmprof();
        let output = diff
            .args(["diff", "before", "after", "--format", "json"])
            .args(gate.split(' '))
            .output()
            .unwrap();
        let json: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(json["gate"]["passed"], output.status.success());
        assert!(json["gate"]["decided_by"].is_string(), "the gate refused: {}", json["context"]);
        let percent = json["total"]["percent"].as_f64().unwrap().abs();
        Outcome { failed: !output.status.success(), percent }
    }

    fn compare(&self, runs: usize, edit: Option<&Edit>) -> [Outcome; GATES.len()] {
        self.record("before", runs);
        let original = edit.map(|Edit { file, from, to }| {
            let path = self.directory.path().join(file);
            let text = fs::read_to_string(&path).unwrap();
            assert!(text.contains(from));
            fs::write(&path, text.replace(from, to)).unwrap();
            (path, text)
        });
        self.record("after", runs);
        original.into_iter().for_each(|(path, text)| fs::write(path, text).unwrap());
        GATES.map(|gate| self.judge(gate))
    }
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten().filter(|it| it.file_name() != "target") {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

/// Returns for each gate how many comparisons ended as `failed` says, and the default's verdict.
fn cells(outcomes: &[[Outcome; GATES.len()]], failed: bool) -> Vec<String> {
    let count = |gate: usize| outcomes.iter().filter(|it| it[gate].failed == failed).count();
    let counts = (0..GATES.len()).map(|gate| format!("{} of {}", count(gate), outcomes.len()));
    counts.chain([verdict("0", count(0) == 0)]).collect()
}

fn main() {
    let mmprof = mmprof();
    let gates = ["default, 2%", "`count`, 2%", "`time`, 5%", "target for the default"];
    let hyperfine = Planted::new(&HYPERFINE, &mmprof);
    if is_selected("false-alarms") {
        let headings =
            [&["runs a side"][..], &gates, &["times, % apart: median (minimum to maximum)"]]
                .concat();
        heading("False alarms on identical checks of hyperfine", &headings);
        for runs in [1, 3].into_iter().filter(|&runs| runs == 1 || !benches::IS_QUICK) {
            let outcomes = Vec::from_iter((0..COMPARISONS).map(|_| hyperfine.compare(runs, None)));
            let apart = Spread::of(outcomes.iter().map(|it| it[0].percent)).show(2);
            row(&[vec![runs.to_string()], cells(&outcomes, true), vec![apart]].concat());
        }
    }
    if is_selected("misses") {
        heading("Misses, with one run a side", &[&["crate", "regression"][..], &gates].concat());
        let second = (!benches::IS_QUICK)
            .then(|| (REGEX_AUTOMATA.name, Planted::new(&REGEX_AUTOMATA, &mmprof)));
        for (name, planted) in [(HYPERFINE.name, hyperfine)].into_iter().chain(second) {
            for regression in benches::sampled(&REGRESSIONS) {
                let outcomes = Vec::from_iter(
                    (0..TRIALS_OF_REGRESSION).map(|_| planted.compare(1, Some(&regression.edit))),
                );
                row(&[vec![name.to_owned(), regression.name.to_owned()], cells(&outcomes, false)]
                    .concat());
            }
        }
    }
}
