//! A tool of one's own: the single calls with the most self time, and how each was reached.

use analyzeme::{Call, ProfilingData};
use std::cmp::Reverse;
use std::error::Error;

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let path = std::env::args_os().nth(1).ok_or("usage: slowest_calls PROFILE")?;
    let data = ProfilingData::new(path.as_ref())?;
    for finding in data.findings() {
        eprintln!("warning: {finding}");
    }

    let tree = data.call_tree();
    let mut calls: Vec<Call<'_>> = tree.iter().collect();
    calls.sort_by_key(|call| Reverse(call.self_time()));
    for call in calls.iter().take(5) {
        let event = call.event();
        println!(
            "{:>10}  {:?} {:?}",
            data.counter().format(call.self_time()),
            event.label(),
            event.args()
        );
        for caller in std::iter::successors(call.parent(), Call::parent).take(3) {
            println!("{:>10}    in {:?}", "", caller.event().label());
        }
    }
    Ok(())
}
