//! Breaks down one compilation's wall time by kind of work and by owner.

use crate::items::{Share, in_proportion, shares};
use analyzeme::unstable::{
    Details, LargestMacro, Owner, OwnerKind, Pass, SourceLocation, Work, nanos,
};
use analyzeme::{Filter, ProfilingData};
use foldhash::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

/// Items that take less time than this in a unit are not tracked, since a build has millions.
const MIN_TIME: u64 = 1_000_000;

/// An item or macro that is large enough to be named in a cause.
pub(super) struct Candidate {
    pub(super) owner: Owner,
    pub(super) copies: u64,
    /// For a trait, how many impls of it the crate has.
    pub(super) impls: usize,
    /// The location of the first of those impls.
    pub(super) first_impl: Option<SourceLocation>,
}

/// The wall time that one kind of work took for one owner, or for all minor owners.
pub(super) struct Spent {
    pub(super) work: Work,
    pub(super) candidate: Option<Arc<Candidate>>,
    pub(super) time: u64,
}

pub(super) struct Breakdown {
    pub(super) before_metadata: Vec<Spent>,
    pub(super) after_metadata: Vec<Spent>,
    /// The innermost named activity that was running when the compiler was stopped.
    pub(super) stuck_in: Option<String>,
    pub(super) largest_macro: Option<LargestMacro>,
}

impl Breakdown {
    /// Breaks down `data`, split at the time when the unit's metadata was ready.
    pub(super) fn of(
        data: &ProfilingData,
        details: Details,
        metadata_ready: Option<SystemTime>,
    ) -> Option<Self> {
        // rustc's main thread is busy or waiting for at least as long as any other thread.
        let threads = data.timeline().threads.into_iter();
        let main =
            threads.max_by_key(|thread| thread.busy).filter(|_| data.counter().is_wall_time())?;
        let (filter, whole) = (Filter::new().thread(main.thread_id), Whole::of(data, &details));
        // An earlier attempt at the unit may have written the metadata.
        let elapsed = metadata_ready
            .map(|time| time.duration_since(data.metadata().start_time).unwrap_or_default());
        let spent = |filter: Filter| whole.divide(data, &details, &filter);
        let (before_metadata, after_metadata) = match elapsed.map(nanos) {
            Some(time) => (spent(filter.clone().time(..time)), spent(filter.time(time..))),
            None => (spent(filter), Vec::new()),
        };
        let open = data.open_intervals().into_iter().filter(|it| it.thread_id == main.thread_id);
        let stuck_in = open.map(|interval| interval.label).rfind(|label| !label.starts_with('<'));
        Some(Self {
            before_metadata,
            after_metadata,
            stuck_in,
            largest_macro: details.largest_macro,
        })
    }
}

/// The work of all threads.
struct Whole {
    shares: Vec<Share>,
    candidates: HashMap<String, Arc<Candidate>>,
}

impl Whole {
    fn of(data: &ProfilingData, details: &Details) -> Self {
        let (shares, owners) = (shares(data, details, &Filter::new()), data.owners(details));
        let mut candidates = HashMap::default();
        for Share { item, owned } in &shares {
            let is_significant = match item.kind {
                OwnerKind::Item | OwnerKind::Module => item.row.self_time >= MIN_TIME,
                OwnerKind::Derive | OwnerKind::Macro => true,
                _ => false,
            };
            if is_significant {
                let candidate = Candidate {
                    owner: owned.owner.clone(),
                    copies: item.copies,
                    impls: owned.impls.len(),
                    first_impl: owned.impls.first().and_then(|it| owners.of_item(it)?.location),
                };
                candidates.insert(item.row.key.clone(), Arc::new(candidate));
            }
        }
        Self { shares, candidates }
    }

    /// Divides the time that `filter` selects among owners. When the main thread builds LLVM's
    /// input or waits for LLVM, it serves many functions at once, so that time is split in
    /// proportion to what those functions took on all threads.
    fn divide(&self, data: &ProfilingData, details: &Details, filter: &Filter) -> Vec<Spent> {
        let mut spent = TimesByCandidate::default();
        for owned in data.attribute(Some(details), filter) {
            for (work, time) in Work::ALL.map(|work| (work, owned.by_work.get(work))) {
                let weight: fn(&Share) -> u64 = match owned.pass.filter(|_| work == Work::Codegen) {
                    Some(Pass::Translating) => |it| it.item.estimated_time,
                    Some(pass) if pass.is_llvm() || pass == Pass::Waiting => |it| it.item.llvm_time,
                    _ => {
                        spent.add(work, self.candidates.get(&owned.owner.name), time);
                        continue;
                    }
                };
                let parts = in_proportion(time, &Vec::from_iter(self.shares.iter().map(weight)));
                for (share, &part) in self.shares.iter().zip(&parts) {
                    spent.add(work, self.candidates.get(&share.item.row.key), part);
                }
                spent.add(work, None, time - parts.iter().sum::<u64>());
            }
        }
        spent.finish()
    }
}

#[derive(Default)]
struct TimesByCandidate {
    of_candidates: Vec<Spent>,
    of_others: analyzeme::unstable::WorkTimes,
}

impl TimesByCandidate {
    fn add(&mut self, work: Work, candidate: Option<&Arc<Candidate>>, time: u64) {
        if candidate.is_some() && time > 0 {
            self.of_candidates.push(Spent { work, candidate: candidate.cloned(), time });
        } else {
            *self.of_others.of(work) = self.of_others.get(work).saturating_add(time);
        }
    }

    fn finish(mut self) -> Vec<Spent> {
        let others = |work| Spent { work, candidate: None, time: self.of_others.get(work) };
        self.of_candidates.extend(Work::ALL.map(others));
        self.of_candidates
    }
}
