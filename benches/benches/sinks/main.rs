//! Which sink? This is all that a plain `cargo bench` runs.
//!
//! | arguments | result |
//! |---|---|
//! | none | criterion's main groups and its HTML report, then one screen of figures, and the choice that they support |
//! | `latency [WORD]` | long tables of tails, CPU time, memory and drift, beside other profilers |
//! | any others | all of criterion's groups, with its filters and baselines |

mod answer;
mod chart;
mod child;
mod groups;
mod kill;
mod latency;
mod subject;

use groups::Groups;

fn main() {
    if let Some(job) = child::Job::from_parent() {
        return println!("{}", serde_json::to_string(&job.run_here()).unwrap());
    }
    if let Some(victim) = kill::Victim::from_parent() {
        return victim.run_here();
    }
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    match args.first().map(String::as_str) {
        None => {
            groups::run(Groups::Main);
            answer::print();
        }
        Some("latency") => latency::print(args.get(1).map_or("", String::as_str)),
        Some(_) => groups::run(Groups::All),
    }
}
