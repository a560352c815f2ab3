//! A program that records and then meets some fate: `host SCENARIO STEM`.

mod deaths;
mod exits;
#[cfg(unix)]
mod forks;
mod numbered;

use measureme::Profiler;

fn main() {
    let args: Vec<_> = std::env::args_os().collect();
    let scenario = args[1].to_str().unwrap();
    if let Some(page_size) = scenario.strip_prefix("numbered:") {
        numbered::record(page_size.parse().unwrap());
    }
    let profiler = Profiler::new(&args[2]).unwrap_or_else(|error| {
        eprintln!("{error}");
        std::process::exit(1);
    });
    match scenario.split_once(':') {
        Some(("exit", state)) => exits::exit_while(state, profiler),
        #[cfg(unix)]
        Some(("fork", how)) => forks::fork(how, profiler),
        Some((activity, death)) => deaths::die(activity, death, profiler),
        None if scenario == "flood" => (0..100_000).for_each(|_| drop(profiler.scope("flood"))),
        None if scenario == "abort-at-once" => std::process::abort(),
        None => {
            drop(profiler.scope("work"));
            println!("{}", profiler.strategy());
        }
    }
}
