//! Rows by item, from a profile and what its recording has kept beside it.

use analyzeme::unstable::{Details, Function, GenericCopy, Owned, Owner, OwnerKind, Pass};
use analyzeme::{Filter, ProfilingData, Row};
use foldhash::HashMap;
use serde::Serialize;
use std::cmp::Reverse;

/// What one function, type, constant, derive or macro call cost, or one kind of work that has no
/// item. Each moment of a profile is in the self time of exactly one row.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ItemRow {
    /// The costs, under a name such as `app::<Error as Display>::fmt`.
    #[serde(flatten)]
    pub row: Row,
    /// The kind of item or work.
    pub kind: OwnerKind,
    /// `FILE:LINE` in the workspace, or the file alone if the line is not certain.
    pub location: Option<String>,
    /// The part of the self time that LLVM spent.
    pub llvm_time: u64,
    /// The estimated part of the self time. rustc times building LLVM's input only for many
    /// functions together, so that time is divided by [`size`](Self::size).
    pub estimated_time: u64,
    /// How many instantiations went to LLVM.
    pub copies: u64,
    /// rustc's estimate of the total size of the instantiations, in statements.
    pub size: Option<u64>,
    /// The instantiations that took LLVM longest, if there are several.
    pub largest_copies: Vec<GenericCopy>,
}

impl ItemRow {
    /// How many [`largest_copies`](Self::largest_copies) are kept.
    pub const COPIES_KEPT: usize = 10;

    pub(crate) fn new(Owner { name, kind, location, .. }: &Owner, costs: &Row<()>) -> Self {
        Self {
            row: costs.with_key(name.clone()),
            kind: *kind,
            location: location.clone().map(String::from),
            llvm_time: 0,
            estimated_time: 0,
            copies: 0,
            size: None,
            largest_copies: Vec::new(),
        }
    }

    /// Returns true if this is a function that was compiled more than once.
    pub fn is_generic(&self) -> bool {
        self.copies > 1 && self.kind == OwnerKind::Item
    }

    fn add_copies(&mut self, size: Option<u64>, largest: &[GenericCopy]) {
        self.size = [self.size, size].into_iter().flatten().reduce(u64::saturating_add);
        self.largest_copies.extend_from_slice(largest);
        self.largest_copies.sort_by_key(|copy| Reverse(copy.llvm_time));
        self.largest_copies.truncate(Self::COPIES_KEPT);
    }

    /// Adds up the rows of each name, by descending self time and then by name.
    pub(crate) fn merge<'a>(rows: impl IntoIterator<Item = &'a Self>) -> Vec<Self> {
        let (mut merged, mut positions) = (Vec::<Self>::new(), HashMap::default());
        for more in rows {
            let position = *positions.entry(&more.row.key).or_insert(merged.len());
            let Some(sum) = merged.get_mut(position) else {
                merged.push(more.clone());
                continue;
            };
            let is_another =
                sum.location.is_some() && more.location.is_some() && sum.location != more.location;
            // Keep the more expensive row's location: two programs of one name may each have a
            // `main`.
            if more.location.is_some()
                && (sum.location.is_none() || more.row.self_time > sum.row.self_time)
            {
                sum.location.clone_from(&more.location);
            }
            sum.row.add(&more.row);
            sum.llvm_time = sum.llvm_time.saturating_add(more.llvm_time);
            sum.estimated_time = sum.estimated_time.saturating_add(more.estimated_time);
            sum.copies = if is_another {
                sum.copies.max(more.copies)
            } else {
                sum.copies.saturating_add(more.copies)
            };
            sum.add_copies(more.size, &more.largest_copies);
        }
        merged.sort_by_cached_key(|it| (Reverse(it.row.self_time), it.row.key.clone()));
        merged
    }
}

/// A row, with the extra data that only the report needs.
pub(crate) struct Share {
    pub(crate) item: ItemRow,
    pub(crate) owned: Owned,
}

/// Divides `whole` in proportion to `weights`. The remainder from rounding is dropped.
pub(crate) fn in_proportion(whole: u64, weights: &[u64]) -> Vec<u64> {
    let sum = weights.iter().map(|&weight| u128::from(weight)).sum::<u128>().max(1);
    weights.iter().map(|&weight| (u128::from(whole) * u128::from(weight) / sum) as u64).collect()
}

/// Returns each owner's share of the profile, in no particular order.
pub(crate) fn shares(data: &ProfilingData, details: &Details, filter: &Filter) -> Vec<Share> {
    let new_share = |owned: Owned| {
        let item =
            ItemRow { llvm_time: owned.llvm_time, ..ItemRow::new(&owned.owner, &owned.costs) };
        Share { item, owned }
    };
    let mut shares =
        Vec::from_iter(data.attribute(Some(details), filter).into_iter().map(new_share));
    // LLVM's totals are for all threads and the whole time.
    if details.functions.is_empty()
        || filter.limits_thread_or_time()
        || !data.counter().is_wall_time()
    {
        return shares;
    }
    let mut take = |pass, amount_of: fn(&Function) -> u64| {
        let amounts = Vec::from_iter(details.functions.iter().map(amount_of));
        let pool = shares.iter_mut().find(|it| it.owned.pass == Some(pass) && !it.owned.is_partial);
        let Some(Share { item: pool, .. }) = pool else { return vec![0; amounts.len()] };
        let measured = amounts.iter().copied().fold(0, u64::saturating_add);
        let available = pool.row.self_time;
        let whole = if pass.is_llvm() { measured.min(available) } else { available };
        let parts = in_proportion(whole, &amounts);
        let taken: u64 = parts.iter().sum();
        pool.row.self_time -= taken;
        pool.llvm_time = pool.llvm_time.saturating_sub(taken);
        parts
    };
    let optimizing = take(Pass::Optimizing, |function| function.optimizing);
    let emitting = take(Pass::Emitting, |function| function.emitting);
    let translating = take(Pass::Translating, |function| function.size.unwrap_or(0));

    let owners = data.owners(details);
    let mut positions: HashMap<_, _> = shares
        .iter()
        .enumerate()
        .map(|(position, it)| (it.item.row.key.clone(), position))
        .collect();
    for (index, function) in details.functions.iter().enumerate() {
        let llvm_time = optimizing[index].saturating_add(emitting[index]);
        let time = llvm_time.saturating_add(translating[index]);
        let owner = owners.of_item(&function.path).unwrap_or_else(|| Pass::Unknown.owner());
        let position = match positions.get(&owner.name) {
            Some(&position) => position,
            None if time == 0 && filter.limits_names() => continue,
            None => {
                positions.insert(owner.name.clone(), shares.len());
                shares.push(new_share(Owned::new(owner, None)));
                shares.len() - 1
            }
        };
        let item = &mut shares[position].item;
        for (sum, more) in [
            (&mut item.row.self_time, time),
            (&mut item.row.total_time, time),
            (&mut item.llvm_time, llvm_time),
            (&mut item.estimated_time, translating[index]),
        ] {
            *sum = sum.saturating_add(more);
        }
        // A function's closures are instantiated with it.
        item.copies = item.copies.max(function.copies);
        item.add_copies(function.size, &function.largest_copies);
    }
    shares
}
