use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Findings, Problem, Rule, Written};
use crate::syntax::problem::quote;

pub const RULE: Rule = Rule {
    code: "duplicate-name",
    about: "Error. Two steps in one list have the same name, so a ref could mean either.",
};

/// The names so far in one list of steps.
pub struct Names<'a>(FxHashSet<&'a str>);

impl<'a> Names<'a> {
    pub fn with_capacity(steps: usize) -> Self {
        Self(FxHashSet::with_capacity_and_hasher(steps, FxBuildHasher))
    }

    pub fn check(&mut self, step: Written<'a>, found: &mut Findings) {
        let name = step.name();
        if !name.is_empty() && !self.0.insert(name) {
            found.error(&RULE, Problem::new(step.span_of("name"), format!("duplicate step name {}", quote(name))));
        }
    }
}
