//! A program that records and then meets some fate: `host SCENARIO STEM`.

#[cfg(unix)]
mod daemons;
mod deaths;
mod exits;
#[cfg(unix)]
mod forks;
mod global;
mod numbered;
mod plugins;
#[cfg(unix)]
mod signals;

use measureme::Profiler;

fn main() {
    let args: Vec<_> = std::env::args_os().collect();
    let scenario = args[1].to_str().unwrap();
    if let Some(page_size) = scenario.strip_prefix("numbered:") {
        numbered::record(page_size.parse().unwrap());
    }
    if let Some(ending) = scenario.strip_prefix("global:") {
        return global::record(ending);
    }
    #[cfg(unix)]
    if scenario == "closed-pipe" {
        return signals::write_to_a_closed_pipe();
    }
    if let ["plugin", function, ending] = Vec::from_iter(scenario.split(':'))[..] {
        return plugins::call(function, ending);
    }
    let profiler = Profiler::new(&args[2]).unwrap_or_else(|error| {
        eprintln!("{error}");
        std::process::exit(1);
    });
    match scenario.split_once(':') {
        Some(("exit", state)) => exits::exit_while(state, profiler),
        #[cfg(unix)]
        Some(("fork", how)) => forks::fork(how, profiler),
        #[cfg(unix)]
        Some(("full-disk", ending)) => signals::outlast_a_full_disk(ending, &profiler),
        #[cfg(unix)]
        None if scenario == "wait-for-signal" => signals::wait_for_own_signal(&profiler),
        Some((activity, death)) => deaths::die(activity, death, profiler),
        None if scenario == "flood" => (0..100_000).for_each(|_| drop(profiler.scope("flood"))),
        None if scenario == "crowd" => open_files_among_many_threads(&profiler),
        None if scenario == "abort-at-once" => std::process::abort(),
        None => {
            drop(profiler.scope("work"));
            println!("{}", profiler.strategy());
        }
    }
}

/// Each thread has recorded, and is still alive, when the files are opened.
fn open_files_among_many_threads(profiler: &Profiler) {
    const THREADS: usize = 300;
    let barrier = std::sync::Barrier::new(THREADS + 1);
    let files: Result<Vec<_>, _> = std::thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| {
                let timer = profiler.scope("work");
                memmap2::MmapMut::map_anon(1 << 16).unwrap().fill(1);
                drop(timer);
                barrier.wait();
                barrier.wait();
            });
        }
        barrier.wait();
        let files = (0..50).map(|_| std::fs::File::open(".")).collect();
        barrier.wait();
        files
    });
    files.unwrap();
}
