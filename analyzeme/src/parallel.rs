//! Does jobs on the spare cores, and hands back their results in order.
//!
//! Whatever depends on order happens on the calling thread, so no result depends on the number of
//! cores. That thread also does jobs while it would otherwise wait, and all of them if no other
//! can be started. Helpers end with the call: a pool that outlived it would hang a forked child.

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};
use std::collections::VecDeque;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread;

static CORES: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
/// Over the whole process, so that jobs which start jobs do not multiply the threads.
static HELPERS: AtomicUsize = AtomicUsize::new(0);

/// The right to run one helper.
struct SpareCore;

impl SpareCore {
    fn take() -> Option<Self> {
        let one_more = |helpers: usize| Some(helpers + 1).filter(|&helpers| helpers < *CORES);
        HELPERS.fetch_update(Relaxed, Relaxed, one_more).ok().map(|_| Self)
    }
}

impl Drop for SpareCore {
    fn drop(&mut self) {
        HELPERS.fetch_sub(1, Relaxed);
    }
}

/// The core that a thread was on.
///
/// In a virtual machine, Linux takes a halted core for a busy one. It then starts a thread on its
/// parent's core, and moves it only after milliseconds, which is much of a whole summary.
#[derive(Clone, Copy)]
struct Core(#[cfg(target_os = "linux")] usize);

#[cfg(target_os = "linux")]
impl Core {
    fn current() -> Self {
        Self(rustix::thread::sched_getcpu())
    }

    /// Moves the calling thread elsewhere, and leaves it free to come back.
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

/// How much goes on at once.
#[derive(Clone, Copy)]
pub struct Width {
    /// Whether a helper needs a spare core.
    computes: bool,
    helpers: usize,
    /// The jobs for each thread that may be started and not yet handed back.
    jobs_each: usize,
}

impl Width {
    /// For pieces of one profile. The calling thread could not keep up with more helpers.
    pub(crate) const PIECES: Self = Self { computes: true, helpers: 5, jobs_each: 3 };
    /// For pieces of several megabytes each.
    #[cfg(any(feature = "zstd", feature = "perfetto"))]
    pub(crate) const BLOCKS: Self = Self { computes: true, helpers: 3, jobs_each: 2 };
    /// For jobs of very different lengths, with small results.
    pub const WHOLE_PROFILES: Self =
        Self { computes: true, helpers: usize::MAX, jobs_each: usize::MAX };

    /// For jobs that mostly wait, such as downloads, of which `threads` run at once on any machine.
    pub const fn waiting(threads: usize) -> Self {
        Self { computes: false, helpers: threads.saturating_sub(1), jobs_each: usize::MAX }
    }
}

struct Ticket<Job, Done> {
    job: Job,
    reply: Sender<Done>,
}

/// Takes jobs, and gives their results in the same order.
pub(crate) struct Pipeline<'p, Job, Done> {
    width: Width,
    submit: Sender<Ticket<Job, Done>>,
    unstarted: &'p Receiver<Ticket<Job, Done>>,
    pending: VecDeque<Receiver<Done>>,
    helpers: usize,
    start_helper: &'p dyn Fn(Option<SpareCore>) -> bool,
    work_here: &'p mut dyn FnMut(Job) -> Done,
}

impl<Job, Done> Pipeline<'_, Job, Done> {
    /// Adds a job. If enough are under way, it returns the result of the oldest.
    #[must_use]
    pub(crate) fn push(&mut self, job: Job) -> Option<Done> {
        let (reply, result) = bounded(1);
        let _ = self.submit.send(Ticket { job, reply });
        self.pending.push_back(result);
        self.recruit();
        let room = self.width.jobs_each.saturating_mul(self.helpers + 1);
        if self.pending.len() > room { self.pop() } else { None }
    }

    /// The result of the oldest job, if there is one.
    pub(crate) fn pop(&mut self) -> Option<Done> {
        let oldest = self.pending.pop_front()?;
        while oldest.is_empty()
            && let Ok(Ticket { job, reply }) = self.unstarted.try_recv()
        {
            let _ = reply.send((self.work_here)(job));
        }
        // It fails only if a helper has panicked, which the end of the scope passes on.
        oldest.recv().ok()
    }

    /// A single job is not worth a thread.
    fn recruit(&mut self) {
        if self.unstarted.len() <= 1 || self.helpers >= self.width.helpers {
            return;
        }
        let core = self.width.computes.then(SpareCore::take).flatten();
        if (core.is_some() || !self.width.computes) && (self.start_helper)(core) {
            self.helpers += 1;
        }
    }
}

pub(crate) struct Finished<Outcome, State> {
    pub(crate) outcome: Outcome,
    /// One for each thread that took part.
    pub(crate) states: Vec<State>,
}

/// Lends `drive` a pipeline whose jobs `work` does. Each thread has a state of its own.
pub(crate) fn with_pipeline<State: Send, Job: Send, Done: Send, Outcome>(
    width: Width,
    new_state: impl Fn() -> State + Sync,
    work: impl Fn(&mut State, Job) -> Done + Sync,
    drive: impl FnOnce(&mut Pipeline<'_, Job, Done>) -> Outcome,
) -> Finished<Outcome, State> {
    let (submit, unstarted) = unbounded::<Ticket<Job, Done>>();
    let helpers_states = Mutex::new(Vec::new());
    let help = |_core: Option<SpareCore>| {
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
            start_helper: &|core| {
                let callers_core = Core::current();
                let start = move || {
                    callers_core.leave();
                    help(core);
                };
                let is_started = thread::Builder::new().spawn_scoped(scope, start).is_ok();
                // The helper may be waiting for this very core.
                thread::yield_now();
                is_started
            },
            work_here: &mut |job| work(&mut own_state, job),
        })
    });
    let mut states = std::mem::take(&mut *lock(&helpers_states));
    states.push(own_state);
    Finished { outcome, states }
}

/// Does all `jobs`, hands each result to `take` in order, and returns the threads' states.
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
        // Helpers now end as they run out of jobs, which frees their cores for the longest one.
        pipeline.submit = unbounded().0;
        while let Some(done) = pipeline.pop() {
            take(done);
        }
    });
    states
}

/// Does all `jobs`, and returns their results in the same order.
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
