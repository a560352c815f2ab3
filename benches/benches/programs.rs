//! The calls for programs other than rustc: `scope!`, and the `tracing` layer beside its rivals.
//!
//! Each run is a process of its own, since a process has one process-wide profiler and one global
//! subscriber. It times itself from before its recorder starts until its file is whole.

use analyzeme::EventCounts;
use benches::report::{Race, Spread, heading, is_selected, row, verdict};
use measureme::{EventId, Profiler};
use mmprof_core::Build;
use std::hint::black_box;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};
use tracing::info_span;
use tracing_subscriber::prelude::*;

const CALLS: u64 = benches::scaled(1 << 21) as u64;
const CALLS_WHEN_OFF: u64 = benches::scaled(1 << 28) as u64;
const SPANS: u64 = benches::scaled(1 << 18) as u64;
const ROUNDS: usize = 21;

const LAYERS: [&str; 4] = ["tracing-flame", "tracing-chrome", "tracing-measureme", "none"];
const SPAN_WORK: [&str; 3] = ["nested spans", "two fields", "nested spans, 2 threads"];

fn global() -> &'static Profiler {
    measureme::global().unwrap()
}

fn repeat(times: u64, call: impl Fn(u64)) {
    (0..times).for_each(|number| call(black_box(number)));
}

fn call(name: &str) {
    match name {
        "explicit" => {
            let profiler = global();
            let (kind, label) = (profiler.alloc_string("Task"), profiler.alloc_string("work"));
            let id = EventId::from_label(label);
            repeat(CALLS, |_| drop(profiler.start_recording_interval_event(kind, id, 1)));
        }
        "scope!" => repeat(CALLS, |_| {
            measureme::scope!("work");
        }),
        "scope! off" => repeat(CALLS_WHEN_OFF, |_| {
            measureme::scope!("work");
        }),
        "scope! paused" => {
            global().pause();
            repeat(CALLS_WHEN_OFF, |_| {
                measureme::scope!("work");
            });
        }
        "scope" => repeat(CALLS, |_| drop(global().scope("work"))),
        "scope_named" => repeat(CALLS, |_| drop(global().scope_named(black_box("work")))),
        "mark" => repeat(CALLS, |_| global().mark("work")),
        "gauge" => repeat(CALLS, |number| global().gauge("work", number)),
        _ => repeat(CALLS, |_| drop(global().span("work"))),
    }
    if let Some(profiler) = measureme::global() {
        profiler.finish().unwrap();
    }
}

fn trace(work: &str) {
    let nested = |_| info_span!("outer").in_scope(|| info_span!("inner").in_scope(|| ()));
    match work {
        "nested spans" => repeat(SPANS / 2, nested),
        "two fields" => {
            repeat(SPANS, |user| info_span!("request", user, path = "/a").in_scope(|| ()))
        }
        _ => thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| repeat(SPANS / 4, nested));
            }
        }),
    }
}

fn trace_with(layer: &str, work: &str, directory: &Path) {
    struct Nothing;
    impl<S: tracing::Subscriber> tracing_subscriber::Layer<S> for Nothing {}

    let (registry, file) = (tracing_subscriber::registry(), directory.join("trace"));
    match layer {
        "tracing-flame" => {
            let (layer, _flushes) = tracing_flame::FlameLayer::with_file(file).unwrap();
            registry.with(layer).init();
            trace(work);
        }
        "tracing-chrome" => {
            let builder = tracing_chrome::ChromeLayerBuilder::new().include_args(true);
            let (layer, _flushes) = builder.include_locations(false).file(file).build();
            registry.with(layer).init();
            trace(work);
        }
        "tracing-measureme" => {
            registry.with(tracing_measureme::MeasuremeLayer::new(global())).init();
            trace(work);
            global().finish().unwrap();
        }
        _ => {
            registry.with(Nothing).init();
            trace(work);
        }
    }
}

fn time_child(words: &[&str], is_on: bool, check: impl Fn(&Path)) -> Duration {
    let directory = benches::scratch_directory();
    let mut child = Command::new(env::current_exe().unwrap());
    child.arg("child").args(words).current_dir(&directory);
    let output = child.env("MEASUREME_PROFILE_DIR", if is_on { "." } else { "" }).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    check(directory.path());
    Duration::from_nanos(String::from_utf8(output.stdout).unwrap().parse().unwrap())
}

fn count_events(directory: &Path) -> EventCounts {
    let data = Build::open(directory).unwrap().inputs()[0].open().unwrap();
    assert_eq!(data.findings(), []);
    data.event_counts()
}

fn race_calls() {
    let calls = ["explicit", "scope!", "scope", "scope_named", "mark", "gauge", "span"];
    let events = [1, 1, 1, 1, 1, 2, 3];
    let race = Race::run(calls.len(), ROUNDS, |rival| {
        let check = |directory: &Path| {
            let EventCounts { intervals, instants, integers, .. } = count_events(directory);
            assert_eq!(intervals + instants + integers, CALLS * events[rival]);
        };
        time_child(&[calls[rival]], true, check)
    });
    heading(
        "Nanoseconds for each call, file included: median (minimum to maximum)",
        &["call", "ns", "times the explicit call", "target"],
    );
    for (rival, name) in calls.into_iter().enumerate() {
        let ratio = Spread::of(race.0[rival].iter().zip(&race.0[0]).map(|(a, b)| a / b));
        let target = match name {
            "scope!" => verdict("1.05", ratio.median <= 1.05),
            _ => String::new(),
        };
        let nanos = race.median(rival) * 1e9 / CALLS as f64;
        row(&[format!("`{name}`"), format!("{nanos:.1}"), ratio.show(2), target]);
    }
    let is_empty = |directory: &Path| assert_eq!(fs::read_dir(directory).unwrap().count(), 0);
    let has_no_events = |directory: &Path| {
        assert_eq!(Build::open(directory).unwrap().inputs()[0].open().unwrap().num_events(), 0);
    };
    let idle = Race::run(2, ROUNDS, |rival| match rival {
        0 => time_child(&["scope! off"], false, is_empty),
        _ => time_child(&["scope! paused"], true, has_no_events),
    });
    for (rival, (state, limit)) in [("off", 1.0), ("paused", 2.0)].into_iter().enumerate() {
        let nanos = idle.median(rival) * 1e9 / CALLS_WHEN_OFF as f64;
        let target = verdict(&format!("{limit} ns"), nanos < limit);
        row(&[format!("`scope!`, {state}"), format!("{nanos:.2}"), String::new(), target]);
    }
}

fn check_trace(layer: &str, directory: &Path) {
    let text = || fs::read_to_string(directory.join("trace")).unwrap();
    let spans = match layer {
        "tracing-flame" => text().lines().count() as u64 / 2,
        "tracing-chrome" => text().matches(r#""ph":"E""#).count() as u64,
        "tracing-measureme" => count_events(directory).intervals,
        _ => return,
    };
    assert_eq!(spans, SPANS, "{layer}");
}

fn race_layers() {
    let columns = [&["work"], &LAYERS[..], &["times as fast as the faster", "target"]].concat();
    heading("Nanoseconds of wall time for each span, with `tracing`'s own work", &columns);
    for work in SPAN_WORK {
        let race = Race::run(LAYERS.len(), ROUNDS, |rival| {
            time_child(&[LAYERS[rival], work], true, |directory| {
                check_trace(LAYERS[rival], directory)
            })
        });
        let [flame, chrome, ours, _] = &race.0[..] else { unreachable!() };
        let ratio =
            Spread::of((0..ours.len()).map(|round| flame[round].min(chrome[round]) / ours[round]));
        let mut cells = vec![work.to_owned()];
        cells.extend(
            (0..LAYERS.len()).map(|it| format!("{:.0}", race.median(it) * 1e9 / SPANS as f64)),
        );
        cells.extend([ratio.show(1), verdict("3x", ratio.median >= 3.0)]);
        row(&cells);
    }
}

fn main() {
    let words = Vec::from_iter(env::args().skip(1));
    let start = Instant::now();
    match Vec::from_iter(words.iter().map(String::as_str))[..] {
        ["child", name] => call(name),
        ["child", layer, work] => trace_with(layer, work, Path::new(".")),
        _ => {
            if is_selected("calls") {
                race_calls();
            }
            if is_selected("tracing") {
                race_layers();
            }
            return;
        }
    }
    print!("{}", start.elapsed().as_nanos());
}
