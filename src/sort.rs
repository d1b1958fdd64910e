//! The standard library adds a 4 KB copy of its sort to the engine for each caller. Here they share one.

use std::cmp::Ordering;

/// Stable.
pub fn by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    for (here, there) in swaps(items.len(), &|a, b| compare(&items[a], &items[b])).into_iter().enumerate() {
        items.swap(here, there);
    }
}

/// What to swap each place with, in turn.
#[inline(never)]
fn swaps(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_unstable_by(|a, b| compare(*a, *b).then(a.cmp(b)));
    for here in 0..count {
        // An item that stood before here has been swapped onwards.
        while order[here] < here {
            order[here] = order[order[here]];
        }
    }
    order
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn agrees_with_the_standard_sort(keys in proptest::collection::vec(0..20, 0..200)) {
        let mut ours: Vec<(i32, usize)> = keys.into_iter().zip(0..).collect();
        let mut standard = ours.clone();
        by(&mut ours, |a, b| a.0.cmp(&b.0));
        standard.sort_by_key(|item| item.0);
        proptest::prop_assert_eq!(ours, standard);
    }
}
