//! One screen: what each recorder costs and loses on this machine, and the choice that follows.

use crate::child::Mode;
use crate::kill::{self, Loss};
use crate::latency::{Setting, measure};
use crate::subject::Subject;
use benches::report::{Race, Spread};
use benches::workload::{Work, Workload};
use std::time::Duration;

const RIVALS: [Subject; 4] =
    [Subject::Upstream, Subject::Background, Subject::Blocking, Subject::Mapped];
const DEFAULT: usize = 1;
const EVENTS: usize = benches::scaled(2_048_000);
const ROUNDS: usize = 15;
const TAIL_RUNS: usize = benches::scaled(5);
const KILLS: u64 = benches::scaled(5) as u64;
const KILLED_THREADS: u32 = 64;
/// A smaller gain is not worth leaving the default for.
const WORTHWHILE: f64 = 1.1;

struct Figures {
    threads: usize,
    /// The floor is its last rival.
    one_thread: Race,
    several_threads: Race,
    p999_nanos: [f64; 4],
    drop_micros: [f64; 4],
    killed_busy: [Loss; 4],
    killed_hanging: [Loss; 4],
}

impl Figures {
    fn measure() -> Self {
        let directory = benches::scratch_directory();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = 1 << cores.clamp(2, 8).ilog2();
        let race = |threads| {
            let workload = Workload { work: Work::Intervals, threads, calls: EVENTS };
            Race::run(RIVALS.len() + usize::from(threads == 1), ROUNDS, |rival| {
                match RIVALS.get(rival) {
                    Some(rival) => workload.time(rival.contender().unwrap(), directory.path()),
                    None => benches::floor::time(EVENTS),
                }
            })
        };
        let runs = |mode, subject| {
            (0..TAIL_RUNS).map(move |_| measure(subject, mode, EVENTS, Setting::Quiet))
        };
        let worst_kill = |subject| {
            let kill = |number| {
                kill::measure(
                    subject,
                    KILLED_THREADS,
                    false,
                    Duration::from_millis(600 + 37 * number),
                )
            };
            (0..KILLS).map(kill).max_by_key(|loss| loss.span).unwrap()
        };
        Self {
            threads,
            one_thread: race(1),
            several_threads: race(threads),
            p999_nanos: RIVALS.map(|subject| {
                Spread::of(runs(Mode::EachCall, subject).map(|run| run.call_nanos[2] as f64)).median
            }),
            drop_micros: RIVALS.map(|subject| {
                Spread::of(runs(Mode::Whole, subject).map(|run| run.drop_wait.as_secs_f64() * 1e6))
                    .median
            }),
            killed_busy: RIVALS.map(worst_kill),
            killed_hanging: RIVALS
                .map(|subject| kill::measure(subject, 1, true, Duration::from_millis(600))),
        }
    }

    fn print_table(&self) {
        let line = |name: &str, cell: &dyn Fn(usize) -> String| {
            let cells: String =
                (0..RIVALS.len()).map(|rival| format!("{:>14}", cell(rival))).collect();
            println!("{name:<36}{cells}");
        };
        let cost = |race: &Race, rival| {
            format!(
                "{:.1} ({:.1}x)",
                nanos_for_each(race, rival),
                race.median(0) / race.median(rival)
            )
        };
        let kept = |is_kept| if is_kept { "kept" } else { "lost" }.to_owned();
        line("", &|rival| RIVALS[rival].name().to_owned());
        line("ns an event, 1 thread", &|rival| cost(&self.one_thread, rival));
        line("  as a multiple of the floor", &|rival| {
            format!("{:.2}", self.one_thread.median(rival) / self.one_thread.median(RIVALS.len()))
        });
        line(&format!("ns an event, {} threads", self.threads), &|rival| {
            cost(&self.several_threads, rival)
        });
        line("p99.9 of a call, ns", &|rival| format!("{:.0}", self.p999_nanos[rival]));
        line("wait at drop, μs", &|rival| format!("{:.0}", self.drop_micros[rival]));
        line(&format!("SIGKILL, {KILLED_THREADS} busy threads: ms lost"), &|rival| {
            self.killed_busy[rival].span.as_millis().to_string()
        });
        line("SIGKILL after a hang: events lost", &|rival| {
            self.killed_hanging[rival].events.to_string()
        });
        line("SIGKILL: names", &|rival| kept(self.killed_busy[rival].keeps_names));
        line("SIGKILL: intervals still open", &|rival| {
            kept(self.killed_busy[rival].keeps_open_intervals)
        });
    }

    fn print_choice(&self) {
        let several = format!("{} threads", self.threads);
        for (work, race) in [("1 thread", &self.one_thread), (&several, &self.several_threads)] {
            println!("  For speed on {work}: {}", fastest(race));
        }
        let loses_nothing = |&rival: &usize| {
            let losses = [&self.killed_busy[rival], &self.killed_hanging[rival]];
            losses.iter().all(|loss| loss.events == 0 && loss.keeps_open_intervals)
        };
        match (DEFAULT..RIVALS.len()).find(loses_nothing) {
            Some(rival) => println!(
                "  For a run that may hang or be killed: {}. It lost nothing, at {:+.1} ns an event beside the default.",
                RIVALS[rival].name(),
                nanos_for_each(&self.one_thread, rival) - nanos_for_each(&self.one_thread, DEFAULT)
            ),
            None => println!("  For a run that may hang or be killed: no sink kept everything."),
        }
    }
}

fn nanos_for_each(race: &Race, rival: usize) -> f64 {
    race.median(rival) * 1e9 / EVENTS as f64
}

/// A sink beats the default only if it does so clearly, and in four rounds of five.
fn fastest(race: &Race) -> String {
    let best =
        (DEFAULT..RIVALS.len()).min_by(|&a, &b| race.median(a).total_cmp(&race.median(b))).unwrap();
    let gain = race.median(DEFAULT) / race.median(best);
    let wins = race.0[best]
        .iter()
        .zip(&race.0[DEFAULT])
        .filter(|(best, blocking)| best < blocking)
        .count();
    if gain >= WORTHWHILE && wins * 5 >= ROUNDS * 4 {
        format!(
            "{}. It is {gain:.2}x as fast as the default, and won {wins} of {ROUNDS} rounds.",
            RIVALS[best].name()
        )
    } else {
        "background, the default. No other sink is clearly faster.".to_owned()
    }
}

pub fn print() {
    eprintln!("\nMeasuring upstream 12.0.3 and the three sinks. This takes about a minute.\n");
    let figures = Figures::measure();
    figures.print_table();
    println!(
        "\nEmpty intervals to a file, from creation to drop: medians of {ROUNDS} rounds, and times as fast as\n\
         upstream. The floor is two reads of the tick counter and a store. Tails are medians of {TAIL_RUNS} runs.\n\
         The loss of busy threads is the worst of {KILLS} kills.\n\n\
         On this machine (choose with MEASUREME_SINK):"
    );
    figures.print_choice();
    println!(
        "\nCriterion's report is target/criterion/report/index.html. docs/sinks.md lists the other benchmarks."
    );
}
