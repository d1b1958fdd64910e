//! How a mock or an expectation names a step.

use rustc_hash::FxHashSet;

use crate::describe::survey::{DescribedStep, walk};

/// The keys that match a call's path, the most exact first: `a[2]/b`, `a/b` and `b`.
pub fn keys_of(path: &str) -> [String; 3] {
    let parts: Vec<_> = path.split('/').map(without_index).collect();
    [path.into(), parts.join("/"), parts.last().copied().unwrap_or_default().into()]
}

/// The first key that names none of these steps. A misspelt step makes no calls and needs no mock, so a test would
/// not otherwise notice it.
pub fn unknown_key<'k>(steps: &[DescribedStep], keys: &'k [String]) -> Option<&'k String> {
    let mut names = FxHashSet::default();
    walk(steps, &mut |step| names.extend(step.name.split('/')));
    // `a#2` is the second of two steps that are named `a`.
    let is_step = |part: &str| names.contains(part) || names.contains(without_number(part, '#', ""));
    keys.iter().find(|key| {
        let mut parts = key.rsplit('/');
        // A call is made by a step inside an item, so the last part has no index.
        !parts.next().into_iter().chain(parts.map(without_index)).all(is_step)
    })
}

fn without_index(part: &str) -> &str {
    without_number(part, '[', "]")
}

fn without_number<'p>(part: &'p str, before: char, after: &str) -> &'p str {
    match part.strip_suffix(after).and_then(|rest| rest.rsplit_once(before)) {
        Some((name, digits)) if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) => name,
        _ => part,
    }
}
