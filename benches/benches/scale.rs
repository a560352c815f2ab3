//! Shapes of input on which a reader easily turns quadratic, each at one and at ten times its size.

use analyzeme::ProfilingDataBuilder;
use benches::command::{measure, mmprof};
use benches::report::{Race, heading, is_selected, row, verdict};
use measureme::{EventIdBuilder, Profiler};
use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};

// Making the input and checking the output each get a process, whose memory counts toward no peak.
const GENERATE: &str = "BENCH_GENERATE";
const CHECK: &str = "BENCH_CHECK";

struct Shape {
    name: &'static str,
    /// The larger size.
    size: u64,
    /// Fills the current directory.
    generate: fn(u64),
    command: &'static str,
    /// Gets the output and the size.
    check: fn(&[u8], u64) -> bool,
    most_megabytes: Option<u64>,
}

fn save(name: &str, build: impl FnOnce(&mut ProfilingDataBuilder)) {
    let mut builder = ProfilingDataBuilder::new();
    build(&mut builder);
    fs::write(format!("{name}.mm_profdata"), builder.into_profiling_data().as_bytes()).unwrap();
}

fn in_a_row(builder: &mut ProfilingDataBuilder, label: &str, thread: u64, step: u64) {
    builder.interval("Task", label, thread as u32, step * 10, step * 10 + 10, |_| {});
}

fn numbered_labels(count: u64) {
    save("app", |it| {
        (0..count).for_each(|step| in_a_row(it, &format!("request-{step:08}"), 1, step))
    });
}

fn spaced_threads(count: u64) {
    save("app", |it| {
        (0..10 * count).for_each(|step| in_a_row(it, "a", step % count * 65_536, step))
    });
}

fn deep_leaves(count: u64) {
    save("app", |builder| {
        (0..count).for_each(|step| in_a_row(builder, &format!("leaf_{step}"), 1, step));
        for level in 0..900 {
            builder.interval(
                "Task",
                &format!("recursive_level_{level}"),
                1,
                0,
                count * 10 + level,
                |_| {},
            );
        }
    });
}

fn deep_nesting(levels: u64) {
    save("app", |builder| {
        for level in (0..levels).rev() {
            builder.interval("Task", "recurse", 1, level, 2 * levels - level, |_| {});
        }
    });
}

fn shared_key(count: u64) {
    let profiler = Profiler::new("app").unwrap();
    let [label, key] = ["work", &"k".repeat(12_000)].map(|text| profiler.alloc_string(text));
    for _ in 0..count {
        let id = EventIdBuilder::new(&profiler).from_label_and_arg(label, key);
        drop(profiler.start_recording_interval_event(label, id, 1));
    }
}

/// Each run has 200 labels of its own, as when a label holds a number or a hash.
fn runs(count: u64) {
    for run in 100..100 + count {
        let label = |step| format!("label_{run}_{step}");
        save(&format!("app-{run}"), |it| {
            (0..200).for_each(|step| in_a_row(it, &label(step), 1, step))
        });
    }
}

fn lines(output: &[u8]) -> u64 {
    output.iter().filter(|&&byte| byte == b'\n').count() as u64
}

const SHAPES: [Shape; 7] = [
    Shape {
        name: "labels such as `request-00000123`",
        size: 600_000,
        generate: numbered_labels,
        command: "summarize . --format csv",
        check: |output, size| lines(output) == size + 1,
        most_megabytes: None,
    },
    Shape {
        name: "thread ids 65,536 apart",
        size: 65_530,
        generate: spaced_threads,
        command: "summarize . --by thread --format csv",
        check: |output, size| lines(output) == size + 1,
        most_megabytes: None,
    },
    Shape {
        name: "leaves under 900 levels",
        size: 120_000,
        generate: deep_leaves,
        command: "export . --format flamegraph",
        check: |svg, size| {
            String::from_utf8_lossy(svg)
                .contains(&format!(r#"total_samples="{}""#, size * 10 + 899))
        },
        most_megabytes: Some(300),
    },
    Shape {
        name: "events that share a key of 12 KB",
        size: 130_000,
        generate: shared_key,
        command: "export . --format chrome",
        check: |json, size| json.len() as u64 > size * 12_000 && !json.contains(&b'<'),
        most_megabytes: None,
    },
    Shape {
        name: "runs",
        size: 800,
        generate: runs,
        command: "aggregate . --format csv",
        check: |output, size| lines(output) == 200 * size + 1,
        most_megabytes: None,
    },
    Shape {
        name: "runs a side",
        size: 800,
        generate: runs,
        command: "diff . . --format csv",
        check: |output, size| lines(output) == 200 * size + 1,
        most_megabytes: None,
    },
    Shape {
        name: "levels of nesting",
        size: 1_000_000,
        generate: deep_nesting,
        command: "export . --format perfetto",
        // Only the outer 512 are written.
        check: |trace, _| (1000..20_000).contains(&trace.len()),
        most_megabytes: None,
    },
];

fn race(number: usize, shape: &Shape, mmprof: &Path) {
    let size = benches::scaled(shape.size as usize) as u64;
    let sizes = [size / 10, size];
    let directories = sizes.map(|size| {
        let directory = benches::scratch_directory();
        let mut generator = Command::new(std::env::current_exe().unwrap());
        measure(generator.env(GENERATE, format!("{number} {size}")).current_dir(&directory));
        directory
    });
    let command = |side: usize| {
        let mut command = Command::new(mmprof);
        command.args(shape.command.split(' ')).current_dir(&directories[side]);
        command
    };
    let mut peak = 0;
    let race = Race::run(2, 5, |side| {
        let measured = measure(&mut command(side));
        peak = peak.max(measured.peak_bytes / 1_000_000);
        measured.time
    });
    for (side, size) in sizes.into_iter().enumerate() {
        let mut checker = Command::new(std::env::current_exe().unwrap());
        let mut producer =
            command(side).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        checker.env(CHECK, format!("{number} {size}")).stdin(producer.stdout.take().unwrap());
        assert!(checker.status().unwrap().success() && producer.wait().unwrap().success());
    }

    let growth = race.median(1) / race.median(0);
    // Quadratic growth is 100. Linear growth passes 10 when the data outgrows the caches.
    let mut targets = verdict("20", growth <= 20.0);
    if let Some(most) = shape.most_megabytes {
        targets += &format!("; {}", verdict(&format!("{most} MB"), peak <= most));
    }
    row(&[
        format!("{size} {}", shape.name),
        format!("`{}`", shape.command.replace(" .", "").replace(" --format csv", "")),
        format!("{:.0}", race.median(0) * 1e3),
        format!("{:.0}", race.median(1) * 1e3),
        format!("{growth:.1}"),
        peak.to_string(),
        targets,
    ]);
}

/// The shape and the size that `variable` asks this process to handle.
fn asked(variable: &str) -> Option<(&'static Shape, u64)> {
    let order = std::env::var(variable).ok()?;
    let (number, size) = order.split_once(' ')?;
    Some((&SHAPES[number.parse::<usize>().ok()?], size.parse().ok()?))
}

fn main() {
    if let Some((shape, size)) = asked(GENERATE) {
        return (shape.generate)(size);
    }
    if let Some((shape, size)) = asked(CHECK) {
        let mut output = Vec::new();
        std::io::stdin().read_to_end(&mut output).unwrap();
        return assert!((shape.check)(&output, size), "{}: the output is wrong", shape.name);
    }
    let mmprof = mmprof();
    heading(
        "Milliseconds for a tenth of the input and for all of it",
        &["input", "command", "a tenth", "all", "growth", "peak MB", "target"],
    );
    for (number, shape) in SHAPES.iter().enumerate().filter(|(_, it)| is_selected(it.name)) {
        race(number, shape, &mmprof);
    }
}
