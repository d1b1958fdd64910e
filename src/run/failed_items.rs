//! Items that failed under `continueOnError`. The run goes on past them, but an `each` with no success did no work.

use std::cell::{Cell, RefCell};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Failure;
use super::frame::{Fallible, Frame};
use crate::host::{Entry, Host, Path};

#[derive(Default)]
pub struct FailedItems {
    count: Cell<u32>,
    /// By the step's path without its indexes, so an `each` inside another is judged on the items of all its runs.
    steps: RefCell<IndexMap<String, Tally, FxBuildHasher>>,
}

/// How the items of one `each` have ended.
#[derive(Default)]
pub struct Tally {
    has_success: bool,
    failures: usize,
    /// The first failure's path and message.
    first: Option<(String, String)>,
    /// Journal entries that make a resume try the failed items again.
    retries: Vec<Entry>,
}

impl Tally {
    pub fn succeed(&mut self) {
        *self = Self { has_success: true, ..Self::default() };
    }

    pub fn fail(&mut self, item: &Path, message: &str, retry: Option<Entry>) {
        if !self.has_success {
            self.failures += 1;
            self.first.get_or_insert_with(|| (item.to_string(), message.into()));
            self.retries.extend(retry);
        }
    }
}

impl FailedItems {
    pub fn count(&self) -> u32 {
        self.count.get()
    }

    pub(super) fn count_one(&self) {
        self.count.set(self.count.get().saturating_add(1));
    }

    /// Call it when an `each` has been through all its items.
    pub(super) fn add(&self, each: &Path, mut tally: Tally) {
        let mut steps = self.steps.borrow_mut();
        let total = steps.entry(each.without_indexes()).or_default();
        if tally.has_success || total.has_success {
            return total.succeed();
        }
        total.failures += tally.failures;
        total.first = total.first.take().or(tally.first);
        total.retries.append(&mut tally.retries);
    }

    /// Call it after a step under `onError: skip`. Its failure would be skipped, so none inside it fails the run.
    pub(super) fn excuse(&self, step: &Path) {
        let step = step.without_indexes();
        let is_inside =
            |each: &str| each.strip_prefix(&step).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        self.steps.borrow_mut().retain(|each, _| !is_inside(each));
    }

    /// Fails a run, at its end, if every item of some `each` failed. A resume then tries those items again.
    pub(super) fn verdict<H: Host>(&self, frame: Frame<'_, H>) -> Fallible<(), H> {
        let steps = self.steps.take();
        if let Some(cursor) = frame.cursor {
            for entry in steps.values().flat_map(|tally| &tally.retries) {
                cursor.record(frame, entry, None)?;
            }
        }
        let failed = steps.iter().find_map(|(path, tally)| Some((path, tally.failures, tally.first.as_ref()?)));
        let Some((path, failures, (item, why))) = failed else { return Ok(()) };
        let mut failure = Failure::from(match failures {
            1 => format!("its only item failed: {why}"),
            _ => format!("all {failures} of its items failed. First, {item}: {why}"),
        });
        failure.locate(&Path::root(path, 0));
        Err(failure)
    }
}
