use analyzeme::ProfilingDataBuilder;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::Command;

/// A directory to run commands in.
pub struct Sandbox(tempfile::TempDir);

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
        self
    }

    #[cfg(unix)]
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let path = self.write(name, format!("#!/bin/sh\n{body}\n")).path(name);
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        path
    }

    /// A recording with a run of [`compilation`] for each of `times`.
    pub fn write_runs(&self, directory: &str, times: [u64; 3]) {
        for (run, time) in ["", "mmprof-runs/1/", "mmprof-runs/2/"].into_iter().zip(times) {
            self.write(&format!("{directory}/{run}app-{time}.mm_profdata"), compilation(time));
        }
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// `line` is split at spaces.
    pub fn command(&self, program: &str, line: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(line.split_whitespace())
            .current_dir(self.0.path())
            .env("XDG_DATA_HOME", self.path("data"));
        for (name, _) in std::env::vars_os() {
            if [
                "AWS_",
                "MMPROF_STORE",
                "CARGO_INCREMENTAL",
                "CARGO_TARGET_DIR",
                "RUSTFLAGS",
                "RUSTC",
            ]
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
            {
                command.env_remove(name);
            }
        }
        command
    }

    pub fn mmprof(&self, line: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_mmprof"), line)
    }

    pub fn run(&self, line: &str) -> Ran {
        run(&mut self.mmprof(line))
    }

    /// The tests' Python, unless `probe` fails in it. Then the test skips for lack of `what`.
    pub fn python(&self, probe: &str, what: &str) -> Option<String> {
        let python = std::env::var("MMPROF_TEST_PYTHON").unwrap_or_else(|_| "python3".to_owned());
        let works =
            self.command(&python, "-c").arg(probe).output().is_ok_and(|it| it.status.success());
        if !works {
            skip(&format!("{what} is not installed"));
        }
        works.then_some(python)
    }

    /// Runs `script`, which may import `browser`, with the arguments `page` and `name`.
    pub fn use_page(&self, script: &str, page: &str, name: &str) {
        let probe = "import selenium, shutil; assert shutil.which('chromium') and shutil.which('chromedriver')";
        let what = "Chromium, its driver or Python's `selenium` package";
        let Some(python) = self.python(probe, what) else { return };
        self.write("browser.py", include_str!("browser.py")).write("script.py", script);
        run(self.command(&python, "script.py").args([page, name])).exits(0);
    }

    /// A package called `name` with this `lib.rs`, in `directory`.
    pub fn package(&self, directory: &str, name: &str, more_manifest: &str, source: &str) {
        let manifest = format!(
            "[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n{more_manifest}\n"
        );
        self.write(&format!("{directory}/Cargo.toml"), manifest)
            .write(&format!("{directory}/src/lib.rs"), source);
    }
}

/// The directory of Rust 1.89's programs. Without it, the test skips.
#[cfg(unix)]
pub fn rust_1_89() -> Option<PathBuf> {
    let directory = std::env::var_os("MMPROF_TEST_RUST_1_89").map(PathBuf::from);
    if directory.is_none() {
        skip("`MMPROF_TEST_RUST_1_89` does not name the directory of Rust 1.89's programs");
    }
    directory
}

/// The subdirectories of a recording.
pub fn unit_directories(sandbox: &Sandbox, directory: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(sandbox.path(directory)).unwrap().map(|entry| entry.unwrap().path());
    entries.filter(|path| path.is_dir()).collect()
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Runs of spaces count as one.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        let words =
            self.stdout.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        assert!(words.contains(text), "no `{text}` in:\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn tells(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "no `{text}` in:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}", self.stderr))
    }
}

pub fn profile(build: impl FnOnce(&mut ProfilingDataBuilder)) -> Vec<u8> {
    let metadata = analyzeme::Metadata {
        start_time: std::time::UNIX_EPOCH,
        process_id: 0,
        cmd: "app ".into(),
    };
    let mut builder = ProfilingDataBuilder::with_metadata(metadata);
    build(&mut builder);
    builder.into_profiling_data().as_bytes().to_vec()
}

/// `compile` 0..1000 around `parse` 100..400 and `check`, which starts at 500.
pub fn compilation(check: u64) -> Vec<u8> {
    profile(|builder| {
        builder.interval("GenericActivity", "compile", 1, 0, 600 + check, |inside| {
            inside.interval("Query", "parse\x1Eapp::a", 1, 100, 400, |_| {});
            inside.interval(
                "Query",
                "check\x1EDefId(0:3 ~ app[ab82]::b)",
                1,
                500,
                500 + check,
                |_| {},
            );
        });
    })
}

pub fn plain() -> Vec<u8> {
    compilation(400)
}

/// The plain profile, under a counter of page faults in place of time.
pub fn counting_faults() -> Vec<u8> {
    let mut bytes = plain();
    for (from, to) in [(&b"wall-time"[..], &b"faults:uu"[..]), (br#"["ns",1]"#, br#"["pf",1]"#)] {
        let at = bytes.windows(from.len()).position(|window| window == from).unwrap();
        bytes[at..][..to.len()].copy_from_slice(to);
    }
    bytes
}

pub const ODD_LABELS: [&str; 4] = ["drop [u8; 4]", "two\nlines", "=1+1 <b>&\x1b[31m", "step 2"];

pub fn odd_labels() -> Vec<u8> {
    profile(|builder| {
        for (label, step) in ODD_LABELS.iter().zip(0..) {
            builder.interval("Task", label, 1, step * 100, step * 100 + 100, |_| {});
        }
    })
}

/// Bytes that do not compress.
pub fn noise(len: usize) -> Vec<u8> {
    let step = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(1), step).map(|state| (state >> 56) as u8).take(len).collect()
}

/// Says so past the test harness's capture. Where `MMPROF_TEST_NO_SKIP` is set, it fails instead.
pub fn skip(reason: &str) {
    assert!(std::env::var_os("MMPROF_TEST_NO_SKIP").is_none(), "{reason}");
    std::io::stderr().write_all(format!("skipped: {reason}\n").as_bytes()).unwrap();
}
