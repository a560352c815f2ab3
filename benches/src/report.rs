//! Runs rivals in turns, and prints Markdown tables.

use std::time::Duration;

/// Whether the command line, as in `cargo bench -- interval`, asks for `name`.
pub fn is_selected(name: &str) -> bool {
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    words.is_empty() || words.iter().any(|word| name.contains(word))
}

/// For work that is too long for a default run.
pub fn is_named(name: &str) -> bool {
    std::env::args().any(|word| word == name)
}

#[derive(Clone, Copy, Debug)]
pub struct Spread {
    pub min: f64,
    pub median: f64,
    pub max: f64,
}

impl Spread {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let mut values: Vec<_> = values.into_iter().collect();
        values.sort_by(f64::total_cmp);
        Self { min: values[0], median: values[values.len() / 2], max: values[values.len() - 1] }
    }

    pub fn show(self, decimals: usize) -> String {
        let Self { min, median, max } = self;
        format!("{median:.decimals$} ({min:.decimals$} to {max:.decimals$})")
    }
}

/// Each rival's times, in seconds.
pub struct Race(pub Vec<Vec<f64>>);

impl Race {
    /// The order turns each round, so that neither noise nor position favours a rival.
    pub fn run(rivals: usize, rounds: usize, mut time: impl FnMut(usize) -> Duration) -> Self {
        let mut times = vec![Vec::new(); rivals];
        for round in 0..if crate::IS_QUICK { 1 } else { rounds } {
            for rival in (0..rivals).map(|turn| (round + turn) % rivals) {
                times[rival].push(time(rival).as_secs_f64());
            }
        }
        Self(times)
    }

    pub fn median(&self, rival: usize) -> f64 {
        Spread::of(self.0[rival].iter().copied()).median
    }

    /// How many times as fast as rival 0, round by round.
    pub fn speedup(&self, rival: usize) -> Spread {
        Spread::of(self.0[0].iter().zip(&self.0[rival]).map(|(base, ours)| base / ours))
    }
}

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn row(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}

pub fn verdict(target: &str, is_met: bool) -> String {
    match is_met {
        _ if crate::IS_QUICK => format!("{target}: not judged"),
        true => format!("{target}: met"),
        false => format!("{target}: MISSED"),
    }
}
