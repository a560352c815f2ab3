//! Runs jobs that mostly wait, such as downloads, side by side.

use std::sync::Mutex;
use std::thread;

/// The results are in the order of `jobs`. The calling thread works too, so it needs no other.
pub fn map<Job: Sync, Done: Send>(
    jobs: &[Job],
    threads: usize,
    work: impl Fn(&Job) -> Done + Sync,
) -> Vec<Done> {
    let mut results = Vec::from_iter(jobs.iter().map(|_| None));
    let unstarted = Mutex::new(jobs.iter().zip(&mut results));
    let next = || unstarted.lock().ok()?.next();
    let run = || {
        while let Some((job, result)) = next() {
            *result = Some(work(job));
        }
    };
    thread::scope(|scope| {
        for _ in 1..threads.min(jobs.len()) {
            let _ = thread::Builder::new().spawn_scoped(scope, run);
        }
        run();
    });
    results.into_iter().flatten().collect()
}
