//! Which sink? This is all that a plain `cargo bench` runs.
//!
//! | arguments | result |
//! |---|---|
//! | none | criterion's main groups and its HTML report, the ring's tables, then one screen of figures, and the choice that they support |
//! | `ring` | the ring's cost, its snapshots and its size |
//! | `latency [WORD]` | long tables of tails, CPU time, memory and drift, beside other profilers |
//! | any others | all of criterion's groups, with its filters and baselines |

mod answer;
mod chart;
mod child;
mod groups;
mod kill;
mod latency;
mod ring;
mod subject;

use groups::Groups;

fn main() {
    if let Some(job) = child::Job::from_parent() {
        return println!("{}", serde_json::to_string(&job.run_here()).unwrap());
    }
    if let Some(victim) = kill::Victim::from_parent() {
        return victim.run_here();
    }
    if ring::serve_if_child() {
        return;
    }
    let args: Vec<_> = std::env::args().skip(1).filter(|arg| arg != "--bench").collect();
    match args.first().map(String::as_str) {
        None => {
            groups::run(Groups::Main);
            ring::print();
            answer::print();
            if benches::IS_QUICK {
                latency::print("");
            }
        }
        Some("ring") => ring::print(),
        Some("latency") => latency::print(args.get(1).map_or("", String::as_str)),
        Some(_) => groups::run(Groups::All),
    }
}
