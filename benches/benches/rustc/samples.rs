//! The share of `perf`'s samples that a recorder takes, which hardly depends on the machine's load.

use crate::compiler::{Compiler, Profiling};
use std::fmt;
use std::process::Command;

/// The function of `benches/in-rustc` through which every call of a recorder goes.
const MARKER: &str = "in_recorder";
/// The name of the background sink's thread, as far as Linux keeps it.
const WRITER_THREAD: &str = "measureme-write";

#[derive(Default)]
pub struct Samples {
    all: u64,
    /// A tick counter is read inline, so its time is here.
    recorder: u64,
    clock_calls: u64,
    /// Writes, and the faults and mappings of buffers.
    kernel: u64,
}

impl Samples {
    pub fn add_run(&mut self, compiler: &Compiler, profiling: Profiling) {
        let data = compiler.directory().join("perf.data");
        let mut record = Command::new("perf");
        record
            .args([
                "record",
                "--quiet",
                "--no-buildid",
                "-g",
                "-e",
                "cpu-clock",
                "-F",
                "5003",
                "-o",
            ])
            .arg(&data);
        compiler.run(Some(record), Some(profiling));

        let mut script = Command::new("perf");
        script
            .args(["script", "--no-inline", "--max-stack=40", "-F", "comm,ip,sym,dso", "-i"])
            .arg(&data);
        let text = String::from_utf8_lossy(&script.output().unwrap().stdout).into_owned();
        assert!(text.contains(MARKER), "perf found no stack in a recorder");
        assert!(text.contains("[kernel"), "perf must see the kernel: set perf_event_paranoid to 1");
        text.split("\n\n").filter(|sample| !sample.is_empty()).for_each(|sample| self.add(sample));
    }

    /// `sample` is the thread's name and then its stack, innermost first.
    fn add(&mut self, sample: &str) {
        self.all += 1;
        if !sample.starts_with(WRITER_THREAD) && !sample.contains(MARKER) {
            return;
        }
        let innermost = sample.lines().nth(1).unwrap_or_default();
        let clock_names = ["[vdso]", "clock_gettime", "Timespec", "Instant"];
        if innermost.contains("[kernel") {
            self.kernel += 1;
        } else if clock_names.iter().any(|name| innermost.contains(name)) {
            self.clock_calls += 1;
        } else {
            self.recorder += 1;
        }
    }

    pub fn share(&self) -> f64 {
        (self.recorder + self.clock_calls + self.kernel) as f64 / self.all as f64
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [self.recorder, self.clock_calls, self.kernel];
        let [recorder, clock, kernel] = parts.map(|count| count as f64 * 100.0 / self.all as f64);
        write!(f, "{:.1}% ({recorder:.1} + {clock:.1} + {kernel:.1})", self.share() * 100.0)
    }
}
