//! A stable sort that is compiled only once.
//!
//! Each use of `slice::sort_by` instantiates the whole algorithm again. This one sorts indices
//! through a `dyn` comparison instead, so use it wherever comparisons are not the bottleneck.

use std::cmp::Ordering;

pub(crate) fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    if items.len() < 2 {
        return;
    }
    let mut sources = sorted_indices(items.len(), &|a, b| compare(&items[a], &items[b]));
    // Rotate each cycle of the permutation. A position that is done becomes its own source.
    for start in 0..sources.len() {
        let mut position = start;
        while sources[position] != start {
            let source = std::mem::replace(&mut sources[position], position);
            items.swap(position, source);
            position = source;
        }
        sources[position] = position;
    }
}

pub(crate) fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    sort_by(items, |a, b| key(a).cmp(&key(b)));
}

fn sorted_indices(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut indices = Vec::from_iter(0..len);
    indices.sort_by(|&a, &b| compare(a, b));
    indices
}

#[test]
fn the_order_is_that_of_the_standard_stable_sort() {
    let mut random = fastrand::Rng::with_seed(1);
    for len in 0..200 {
        let mut items = Vec::from_iter((0..len).map(|position| [random.u32(..20), position]));
        let mut expected = items.clone();
        expected.sort_by_key(|item| item[0]);
        sort_by_key(&mut items, |item| item[0]);
        assert_eq!(items, expected);
    }
}
