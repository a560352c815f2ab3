//! `mmprof`'s commands on real profiles, as multiples of the time that `cat` takes for the file.

use benches::command::{measure, mmprof};
use benches::real;
use benches::report::{Race, Spread, heading, is_selected, row, verdict};
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use upstream_analyzeme as upstream;

struct Case {
    command: &'static str,
    events: &'static str,
    is_packed: bool,
    most_cats: f64,
    most_megabytes: Option<u64>,
    check: fn(&[u8], &Facts),
}

const fn case(command: &'static str, events: &'static str, most_cats: f64) -> Case {
    Case { command, events, is_packed: false, most_cats, most_megabytes: None, check: check_labels }
}

const CASES: [Case; 7] = [
    case("summarize", "default", 3.5),
    case("summarize", "default,args", 4.0),
    case("summarize", "all", 3.0),
    // In a bare profile, the work that has no item takes the first dozen rows.
    Case { check: check_items, ..case("summarize --by item --top 30", "default,args", 20.0) },
    Case { is_packed: true, ..case("summarize", "all", 15.0) },
    Case { check: check_perfetto, ..case("export --format perfetto", "default,args", 60.0) },
    Case {
        check: check_flame_graph,
        most_megabytes: Some(200),
        ..case("export --format flamegraph --items", "default,args", 60.0)
    },
];

/// What upstream's reader finds.
struct Facts {
    rows: Vec<upstream::QueryData>,
    /// Two for each interval, and one for each of length 0.
    marks: usize,
}

impl Facts {
    fn of(profile: &Path) -> Self {
        let data = upstream::ProfilingData::new(profile).unwrap();
        let lengths = data.iter().filter_map(|event| event.duration());
        let marks = lengths.map(|length| if length.is_zero() { 1 } else { 2 }).sum();
        let mut rows = data.perform_analysis().query_data;
        rows.sort_by_key(|row| std::cmp::Reverse(row.self_time));
        Self { marks, rows }
    }

    fn busy_time(&self) -> std::time::Duration {
        self.rows.iter().map(|row| row.self_time).sum()
    }
}

fn check_labels(table: &[u8], facts: &Facts) {
    let table = String::from_utf8_lossy(table);
    for row in &facts.rows[..10] {
        let line =
            table.lines().find(|line| line.split(' ').any(|word| word == row.label)).unwrap();
        let cells: Vec<_> = line.split_whitespace().collect();
        assert_eq!(cells[0], format!("{:.2?}", row.self_time));
        assert_eq!(cells[3], row.invocation_count.to_string());
    }
}

fn check_items(table: &[u8], facts: &Facts) {
    let table = String::from_utf8_lossy(table);
    assert!(table.contains(&format!("busy {:.2?}", facts.busy_time())));
    assert!(table.matches("  regex_automata::").count() >= 5);
}

fn check_flame_graph(svg: &[u8], facts: &Facts) {
    let svg = String::from_utf8_lossy(svg);
    assert!(svg.contains(&format!(r#"total_samples="{}""#, facts.busy_time().as_nanos())));
    assert!(svg.contains(" regex_automata::"));
}

fn check_perfetto(trace: &[u8], facts: &Facts) {
    /// The contents of a run of protobuf fields that all have a length.
    fn fields(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
        std::iter::from_fn(move || {
            let mut varint = || {
                let len = bytes.iter().position(|byte| *byte < 128)? + 1;
                let digits = bytes.split_off(..len)?.iter().rev();
                Some(digits.fold(0, |value, byte| value << 7 | usize::from(byte & 127)))
            };
            let len = varint().and(varint())?;
            bytes.split_off(..len)
        })
    }
    let mut packets = 0;
    for compressed in fields(trace).flat_map(fields) {
        let mut chunk = Vec::new();
        flate2::read::ZlibDecoder::new(compressed).read_to_end(&mut chunk).unwrap();
        packets += fields(&chunk).count();
    }
    // The others describe the process and its threads.
    assert!((facts.marks..facts.marks + 200).contains(&packets));
}

/// Returns the file that the command wrote.
fn race(case: &Case, mmprof: &Path, output: PathBuf) -> PathBuf {
    let profile = real::profile(case.events);
    let mut input = profile.clone();
    if case.is_packed {
        input = output.with_extension("mmz");
        measure(Command::new(mmprof).arg("pack").arg(&profile).arg("-o").arg(&input));
    }
    let mut commands = [Command::new("cat"), Command::new(mmprof)];
    commands[0].arg(&profile);
    commands[1].args(case.command.split(' ')).arg(input).arg("-o").arg(&output);
    let mut peak = 0;
    let race = Race::run(2, if case.most_cats < 10.0 { 31 } else { 9 }, |rival| {
        // Replacing a file makes ext4 write it out first, which `cat` does not pay for.
        if rival == 1 {
            let _ = fs::remove_file(&output);
        }
        let measured = measure(&mut commands[rival]);
        peak = peak.max(measured.peak_bytes / 1_000_000);
        measured.time
    });

    let cats = Spread::of(race.0[1].iter().zip(&race.0[0]).map(|(ours, cat)| ours / cat));
    let mut targets = verdict(&case.most_cats.to_string(), cats.median <= case.most_cats);
    if let Some(most) = case.most_megabytes {
        targets += &format!("; {}", verdict(&format!("{most} MB"), peak <= most));
    }
    row(&[
        format!("`{}`", case.command),
        format!("`{}`{}", case.events, if case.is_packed { ", packed" } else { "" }),
        format!("{:.0}", race.median(1) * 1e3),
        cats.show(1),
        peak.to_string(),
        targets,
    ]);
    output
}

fn main() {
    let (mmprof, directory) = (mmprof(), benches::scratch_directory());
    heading(
        "Whole commands, and times as long as `cat`: median (minimum to maximum)",
        &["command", "profile", "ms", "times `cat`", "peak MB", "target"],
    );
    let cases = CASES.iter().filter(|case| is_selected(case.command)).enumerate();
    let run =
        |(number, case)| (case, race(case, &mmprof, directory.path().join(format!("{number}"))));
    // The checks come last, since upstream's memory would count toward each child's peak.
    for (case, output) in Vec::from_iter(cases.map(run)) {
        (case.check)(&fs::read(output).unwrap(), &Facts::of(&real::profile(case.events)));
    }
}
