//! What the tools write: packed profiles beside general compressors, and traces beside `crox`.

use analyzeme::ProfilingData;
use analyzeme::export::{TraceFormat, TraceOptions, TraceWriter};
use benches::real::{self, EVENT_SETS};
use benches::report::{Race, heading, is_selected, row, verdict};
use serde::Serialize;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;
use std::time::{Instant, SystemTime};

const ROUNDS: usize = 3;

struct Writer {
    name: &'static str,
    write: fn(&Path, File),
}

struct Written {
    race: Race,
    sizes: Vec<f64>,
}

/// Runs each writer from `input` to a file, which `check` then reads.
fn race(writers: &[Writer], input: &Path, check: impl Fn(usize, &Path)) -> Written {
    let directory = benches::scratch_directory();
    let output = |rival: usize| directory.path().join(writers[rival].name);
    let race = Race::run(writers.len(), ROUNDS, |rival| {
        let _ = fs::remove_file(output(rival));
        let start = Instant::now();
        (writers[rival].write)(input, File::create(output(rival)).unwrap());
        start.elapsed()
    });
    (0..writers.len()).for_each(|rival| check(rival, &output(rival)));
    Written {
        race,
        sizes: (0..writers.len())
            .map(|rival| output(rival).metadata().unwrap().len() as f64)
            .collect(),
    }
}

fn print(events: &str, writers: &[Writer], written: &Written, target: impl Fn(usize) -> String) {
    for (rival, writer) in writers.iter().enumerate() {
        let (size, seconds) = (written.sizes[rival], written.race.median(rival));
        let figures =
            [size / 1e6, written.sizes[0] / size, seconds].map(|figure| format!("{figure:.2}"));
        row(&[
            vec![format!("`{events}`"), writer.name.to_owned()],
            figures.into(),
            vec![written.race.speedup(rival).show(2), target(rival)],
        ]
        .concat());
    }
}

fn copy(input: &Path, mut output: impl Write) {
    io::copy(
        &mut io::BufReader::with_capacity(1 << 20, File::open(input).unwrap().take(u64::MAX)),
        &mut output,
    )
    .unwrap();
}

fn packing() {
    let writers = [
        Writer {
            name: "zstd -3",
            write: |input, output| {
                copy(input, zstd::Encoder::new(output, 3).unwrap().auto_finish())
            },
        },
        Writer {
            name: "mmz",
            write: |input, output| _ = analyzeme::pack(File::open(input).unwrap(), output).unwrap(),
        },
        Writer {
            name: "gzip -6",
            write: |input, output| {
                copy(input, flate2::write::GzEncoder::new(output, flate2::Compression::new(6)))
            },
        },
        Writer {
            name: "Snappy",
            write: |input, output| copy(input, snap::write::FrameEncoder::new(output)),
        },
    ];
    heading(
        "Packing, as ratios to zstd -3",
        &["profile", "format", "MB", "times as small", "seconds", "times as fast", "target"],
    );
    for (events, least_ratio) in EVENT_SETS.iter().zip([2.0, 1.6, 2.0]) {
        let input = real::profile(events);
        let original = ProfilingData::new(&input).unwrap();
        let written = race(&writers, &input, |_, output| {
            assert!(ProfilingData::new(output).unwrap().as_bytes() == original.as_bytes())
        });
        let is_met = written.sizes[0] / written.sizes[1] >= least_ratio
            && written.race.speedup(1).median >= 0.5;
        print(events, &writers, &written, |rival| {
            if rival == 1 {
                verdict(&format!("{least_ratio}x, 0.5x"), is_met)
            } else {
                String::new()
            }
        });
    }
}

/// What `crox` does: serde, over upstream's reader.
fn serde_over_upstream(input: &Path, output: File) {
    #[derive(Serialize)]
    struct Complete<'a> {
        name: std::borrow::Cow<'a, str>,
        cat: std::borrow::Cow<'a, str>,
        ph: &'static str,
        ts: u64,
        dur: u64,
        pid: u32,
        tid: u32,
        args: Option<BTreeMap<String, std::borrow::Cow<'a, str>>>,
    }
    let data = upstream_analyzeme::ProfilingData::new(input).unwrap();
    let events = data.iter().filter(|event| event.payload.is_interval()).map(|light| {
        let event = data.to_full_event(&light);
        let args: BTreeMap<_, _> = event
            .additional_data
            .into_iter()
            .enumerate()
            .map(|(number, arg)| (format!("arg{number}"), arg))
            .collect();
        Complete {
            name: event.label,
            cat: event.event_kind,
            ph: "X",
            ts: light.start().unwrap().duration_since(SystemTime::UNIX_EPOCH).unwrap().as_micros()
                as u64,
            dur: light.duration().unwrap().as_micros() as u64,
            pid: data.metadata().process_id,
            tid: light.thread_id,
            args: Some(args).filter(|args| !args.is_empty()),
        }
    });
    serde::Serializer::collect_seq(
        &mut serde_json::Serializer::new(BufWriter::new(output)),
        events,
    )
    .unwrap();
}

fn export(input: &Path, output: File, format: TraceFormat) {
    let data = ProfilingData::new(input).unwrap();
    let mut trace = TraceWriter::new(output, format, TraceOptions::default());
    trace.add(&data, "subject").unwrap();
    assert_eq!(trace.finish().unwrap().written, data.event_counts().intervals);
}

fn exporting() {
    #[derive(serde::Deserialize)]
    struct Phase {
        ph: char,
    }
    let writers = [
        Writer { name: "serde over upstream", write: serde_over_upstream },
        Writer {
            name: "chrome",
            write: |input, output| export(input, output, TraceFormat::Chrome),
        },
        Writer {
            name: "perfetto",
            write: |input, output| export(input, output, TraceFormat::Perfetto),
        },
    ];
    heading(
        "Exporting, as ratios to the way of `crox`",
        &["profile", "format", "MB", "times as small", "seconds", "times as fast", "target"],
    );
    for events in EVENT_SETS.iter().take(2) {
        let input = real::profile(events);
        let intervals = ProfilingData::new(&input).unwrap().event_counts().intervals;
        let written = race(&writers, &input, |rival, output| {
            if writers[rival].name != "perfetto" {
                let trace: Vec<Phase> = serde_json::from_slice(&fs::read(output).unwrap()).unwrap();
                assert_eq!(trace.iter().filter(|event| event.ph == 'X').count() as u64, intervals);
            }
        });
        let targets = [
            String::new(),
            verdict("3x as fast", written.race.speedup(1).median >= 3.0),
            verdict("8x as small", written.sizes[0] / written.sizes[2] >= 8.0),
        ];
        print(events, &writers, &written, |rival| targets[rival].clone());
    }
}

fn main() {
    if is_selected("packing") {
        packing();
    }
    if is_selected("exporting") {
        exporting();
    }
}
