//! Runs jobs on helper threads, and returns their results in order.
//!
//! Everything that depends on order happens on the calling thread, so no result depends on the
//! number of cores. That thread also runs jobs instead of waiting, and runs all of them if no
//! helper can be started. Helpers exit when the call returns, because a persistent pool would hang
//! a forked child.

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
/// The number of helpers in the whole process, so that nested jobs do not multiply the threads.
static HELPERS: AtomicUsize = AtomicUsize::new(0);

/// Permission to run one helper thread.
struct CorePermit;

impl CorePermit {
    fn take() -> Option<Self> {
        let one_more = |helpers: usize| Some(helpers + 1).filter(|&helpers| helpers < *CORES);
        HELPERS.fetch_update(Relaxed, Relaxed, one_more).ok().map(|_| Self)
    }
}

impl Drop for CorePermit {
    fn drop(&mut self) {
        HELPERS.fetch_sub(1, Relaxed);
    }
}

/// The core that a thread was running on.
///
/// In a virtual machine, Linux treats a halted core as busy. It then starts a new thread on its
/// parent's core, and migrates it only after milliseconds, which is a large part of a summary's run
/// time.
#[derive(Clone, Copy)]
struct Core(#[cfg(target_os = "linux")] usize);

#[cfg(target_os = "linux")]
impl Core {
    fn current() -> Self {
        Self(rustix::thread::sched_getcpu())
    }

    /// Moves the calling thread off this core, and then restores its affinity.
    fn leave(self) {
        use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
        if self.0 == Self::current().0
            && self.0 < CpuSet::MAX_CPU
            && let Ok(allowed) = sched_getaffinity(None)
        {
            let mut others = allowed;
            others.unset(self.0);
            let _ = sched_setaffinity(None, &others).and(sched_setaffinity(None, &allowed));
        }
    }
}

#[cfg(not(target_os = "linux"))]
impl Core {
    fn current() -> Self {
        Self()
    }

    fn leave(self) {}
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Limits on the number of threads and jobs in flight.
#[derive(Clone, Copy)]
pub struct Width {
    /// Whether jobs are CPU-bound, so that each helper needs a free core.
    is_cpu_bound: bool,
    helpers: usize,
    /// The maximum number of jobs in flight for each thread.
    jobs_each: usize,
}

impl Width {
    /// For batches within one profile. The calling thread could not keep up with more helpers.
    pub(crate) const PIECES: Self = Self { is_cpu_bound: true, helpers: 5, jobs_each: 3 };
    /// For jobs of several megabytes each.
    #[cfg(any(feature = "zstd", feature = "perfetto"))]
    pub(crate) const BLOCKS: Self = Self { is_cpu_bound: true, helpers: 3, jobs_each: 2 };
    /// For jobs of very different lengths, with small results.
    pub const WHOLE_PROFILES: Self =
        Self { is_cpu_bound: true, helpers: usize::MAX, jobs_each: usize::MAX };

    /// For I/O-bound jobs, such as downloads. Runs `threads` at once, whatever the number of cores.
    pub const fn waiting(threads: usize) -> Self {
        Self { is_cpu_bound: false, helpers: threads.saturating_sub(1), jobs_each: usize::MAX }
    }
}

struct Ticket<Job, Done> {
    job: Job,
    reply: Sender<Done>,
}

/// Accepts jobs, and returns their results in the same order.
pub(crate) struct Pipeline<'p, Job, Done> {
    width: Width,
    submit: Sender<Ticket<Job, Done>>,
    unstarted: &'p Receiver<Ticket<Job, Done>>,
    pending: VecDeque<Receiver<Done>>,
    helpers: usize,
    start_helper: &'p dyn Fn(Option<CorePermit>) -> bool,
    work_here: &'p mut dyn FnMut(Job) -> Done,
}

impl<Job, Done> Pipeline<'_, Job, Done> {
    /// Adds a job. If the pipeline is full, returns the result of the oldest job.
    #[must_use]
    pub(crate) fn push(&mut self, job: Job) -> Option<Done> {
        let (reply, result) = bounded(1);
        let _ = self.submit.send(Ticket { job, reply });
        self.pending.push_back(result);
        self.maybe_start_helper();
        let capacity = self.width.jobs_each.saturating_mul(self.helpers + 1);
        if self.pending.len() > capacity { self.pop() } else { None }
    }

    /// Waits for the oldest job and returns its result, or `None` if there are no jobs.
    pub(crate) fn pop(&mut self) -> Option<Done> {
        let oldest = self.pending.pop_front()?;
        while oldest.is_empty()
            && let Ok(Ticket { job, reply }) = self.unstarted.try_recv()
        {
            let _ = reply.send((self.work_here)(job));
        }
        // This fails only if a helper panicked, and the thread scope then propagates the panic.
        oldest.recv().ok()
    }

    /// Starts a helper if more than one job is queued and the limits allow it.
    fn maybe_start_helper(&mut self) {
        if self.unstarted.len() <= 1 || self.helpers >= self.width.helpers {
            return;
        }
        let core = self.width.is_cpu_bound.then(CorePermit::take).flatten();
        if (core.is_some() || !self.width.is_cpu_bound) && (self.start_helper)(core) {
            self.helpers += 1;
        }
    }
}

pub(crate) struct Finished<Outcome, State> {
    pub(crate) outcome: Outcome,
    /// One for each thread that took part.
    pub(crate) states: Vec<State>,
}

/// Calls `drive` with a pipeline that runs `work` on each job. Each thread has its own state.
pub(crate) fn with_pipeline<State: Send, Job: Send, Done: Send, Outcome>(
    width: Width,
    new_state: impl Fn() -> State + Sync,
    work: impl Fn(&mut State, Job) -> Done + Sync,
    drive: impl FnOnce(&mut Pipeline<'_, Job, Done>) -> Outcome,
) -> Finished<Outcome, State> {
    let (submit, unstarted) = unbounded::<Ticket<Job, Done>>();
    let helpers_states = Mutex::new(Vec::new());
    let help = || {
        let mut state = new_state();
        while let Ok(Ticket { job, reply }) = unstarted.recv() {
            let _ = reply.send(work(&mut state, job));
        }
        lock(&helpers_states).push(state);
    };
    let mut own_state = new_state();
    let outcome = thread::scope(|scope| {
        let help = &help;
        drive(&mut Pipeline {
            width,
            submit,
            unstarted: &unstarted,
            pending: VecDeque::new(),
            helpers: 0,
            start_helper: &|core| start_helper(scope, help, core),
            work_here: &mut |job| work(&mut own_state, job),
        })
    });
    let mut states = std::mem::take(&mut *lock(&helpers_states));
    states.push(own_state);
    Finished { outcome, states }
}

/// Starts a thread that holds `core` while it runs `help`. Returns false if that fails.
fn start_helper<'scope>(
    scope: &'scope thread::Scope<'scope, '_>,
    help: &'scope (dyn Fn() + Sync),
    core: Option<CorePermit>,
) -> bool {
    let callers_core = Core::current();
    let start = move || {
        callers_core.leave();
        help();
        drop(core);
    };
    let is_started = thread::Builder::new().spawn_scoped(scope, start).is_ok();
    // The helper may be waiting to run on this core.
    thread::yield_now();
    is_started
}

/// Runs all `jobs`, passes each result to `take` in order, and returns the threads' states.
pub fn in_order<State: Send, Job: Send, Done: Send>(
    width: Width,
    jobs: impl IntoIterator<Item = Job>,
    new_state: impl Fn() -> State + Sync,
    work: impl Fn(&mut State, Job) -> Done + Sync,
    mut take: impl FnMut(Done),
) -> Vec<State> {
    let Finished { outcome: (), states } = with_pipeline(width, new_state, work, |pipeline| {
        for job in jobs {
            if let Some(done) = pipeline.push(job) {
                take(done);
            }
        }
        // Close the queue, so that idle helpers exit and free their cores for the longest job.
        pipeline.submit = unbounded().0;
        while let Some(done) = pipeline.pop() {
            take(done);
        }
    });
    states
}

/// Runs all `jobs`, and returns their results in the same order.
pub fn map_in_parallel<Job: Send, Done: Send>(
    width: Width,
    jobs: impl IntoIterator<Item = Job>,
    work: impl Fn(Job) -> Done + Sync,
) -> Vec<Done> {
    let mut results = Vec::new();
    in_order(width, jobs, || (), |(), job| work(job), |done| results.push(done));
    results
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_each_job_is_done_once() {
        let mut results = Vec::new();
        let uneven_work = |count: &mut u32, job: u32| {
            *count += 1;
            thread::sleep(std::time::Duration::from_micros(u64::from(job % 7 * 50)));
            job
        };
        let counts = in_order(Width::PIECES, 0..500, || 0, uneven_work, |job| results.push(job));
        assert!(results.into_iter().eq(0..500));
        assert_eq!(counts.iter().sum::<u32>(), 500);
    }
}
