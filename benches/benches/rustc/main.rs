//! What each recorder costs a real rustc. `scripts/measure-rustc` builds that rustc and runs this:
//! `cargo bench --bench rustc -- RUSTC [ROUNDS [PERF_RUNS]]`.

mod compiler;
mod samples;

use benches::report::{heading, row, verdict};
use benches::{IS_QUICK, sampled};
use compiler::{Compiler, Profiling};
use samples::Samples;

const EVENT_SETS: [&str; 3] = ["default", "default,query-keys", "all"];
const RECORDERS: [&str; 4] = ["upstream", "blocking", "background", "mapped"];
/// The most that ours should take of what upstream takes.
const TARGET: f64 = 0.4;

/// A median and its 95% interval, from ranks alone: the machine's noise is far from normal.
struct Estimate {
    low: f64,
    median: f64,
    high: f64,
}

impl Estimate {
    fn of(values: impl Iterator<Item = f64>) -> Self {
        let mut values: Vec<_> = values.collect();
        values.sort_by(f64::total_cmp);
        let count = values.len();
        let outside = ((count as f64 - 1.96 * (count as f64).sqrt() - 1.0) / 2.0).max(0.0) as usize;
        let median = (values[count / 2] + values[(count - 1) / 2]) / 2.0;
        Self { low: values[outside], median, high: values[count - 1 - outside] }
    }

    fn in_percent(&self) -> String {
        let [median, low, high] = [self.median, self.low, self.high].map(|share| share * 100.0);
        let noise = if low <= 0.0 && high >= 0.0 { ", within the noise" } else { "" };
        format!("{median:+.1}% ({low:+.1} to {high:+.1}{noise})")
    }
}

/// Seconds for each recorder, and last without profiling.
type Round = [f64; RECORDERS.len() + 1];

fn time_round(compiler: &Compiler, events: &'static str, random: &mut fastrand::Rng) -> Round {
    let mut round = Round::default();
    let mut order: Vec<_> = (0..round.len()).collect();
    random.shuffle(&mut order);
    for place in order {
        let profiling = RECORDERS.get(place).map(|&recorder| Profiling { recorder, events });
        round[place] = compiler.time(profiling).as_secs_f64();
    }
    round
}

fn report(compiler: &Compiler, events: &'static str, rounds: usize, perf_runs: usize) {
    compiler.check_that_profiles_agree(&RECORDERS.map(|recorder| Profiling { recorder, events }));
    let random = &mut fastrand::Rng::with_seed(1);
    let rounds: Vec<_> = (0..rounds).map(|_| time_round(compiler, events, random)).collect();
    let mut samples = RECORDERS.map(|_| Samples::default());
    for _ in 0..perf_runs {
        for (samples, recorder) in samples.iter_mut().zip(RECORDERS) {
            samples.add_run(compiler, Profiling { recorder, events });
        }
    }

    let unprofiled = RECORDERS.len();
    for (place, recorder) in RECORDERS.into_iter().enumerate() {
        let added_to = |base: usize| {
            let added = rounds.iter().map(|round| (round[place] - round[base]) / round[unprofiled]);
            Estimate::of(added).in_percent()
        };
        let of_upstream = samples[place].share() / samples[0].share();
        let mut cells = vec![format!("`{events}`"), recorder.to_owned(), added_to(unprofiled)];
        cells.push(if place == 0 { String::new() } else { added_to(0) });
        cells.push(samples[place].to_string());
        if place > 0 {
            cells.push(format!("{:.0}%", of_upstream * 100.0));
            cells.push(verdict(&format!("{}%", TARGET * 100.0), of_upstream <= TARGET));
        }
        cells.resize(7, String::new());
        row(&cells);
    }
}

fn main() {
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    // A quick run takes the installed compiler, which has one recorder and no marker for `perf`.
    let Some(rustc) = args.first().map(String::as_str).or(IS_QUICK.then_some("rustc")) else {
        return eprintln!(
            "`scripts/measure-rustc WORK` runs this benchmark, on a rustc that it builds"
        );
    };
    let count =
        |at: usize, default| args.get(at).map_or(default, |text| text.parse().expect("a count"));
    let (rounds, perf_runs) =
        if IS_QUICK { (1, 0) } else { (count(1, 30).max(1), count(2, 5).max(1)) };
    let compiler = Compiler::prepare(rustc.as_ref());
    let unprofiled =
        Estimate::of((0..benches::scaled(5)).map(|_| compiler.time(None).as_secs_f64())).median;
    heading(
        &format!(
            "Checking regex-automata takes {unprofiled:.2} s without profiling. Times are shares of that: \
             medians of {rounds} paired, shuffled rounds, with a 95% interval. Samples are from {perf_runs} runs."
        ),
        &[
            "events",
            "recorder",
            "time added",
            "beside upstream",
            "share of samples (recorder + clock calls + kernel)",
            "of upstream's share",
            "target",
        ],
    );
    for events in sampled(&EVENT_SETS) {
        report(&compiler, events, rounds, perf_runs);
    }
}
