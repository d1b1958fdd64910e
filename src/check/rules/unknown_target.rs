use rustc_hash::FxHashSet;

use super::{Findings, Owner, Problem, Rule, Written};
use crate::plan::table::Verb;
use crate::syntax::problem::{nearest, quote};

pub const RULE: Rule = Rule {
    code: "unknown-target",
    about: "Error. A `verify` step's `target` must be a `claudeCli`, `codexCli` or `agent` step earlier in the same \
            list, with no group of steps such as an `each` in between, whose checks could not safely run again.",
};

/// A suggestion costs a pass over the prompt steps, so only the first problems get one.
const SUGGESTIONS: usize = 50;

/// The prompt steps of one list so far.
#[derive(Default)]
pub struct Prompts<'a>(FxHashSet<&'a str>);

impl<'a> Prompts<'a> {
    pub fn check(&mut self, step: Written<'a>, found: &mut Findings) {
        if step.lists().next().is_some() {
            self.0.clear();
        } else if step.verb() != Some(Verb::Verify) {
            self.0.extend(step.worker().map(|_| step.name()));
        } else if let Some(target) = step.node.text_of("target").filter(|target| !self.0.contains(target)) {
            let problem = Problem::new(
                step.span_of("target"),
                format!("no earlier prompt step is named {}, with no group in between", quote(target)),
            );
            let meant = (found.list.len() < SUGGESTIONS).then(|| nearest(target, &mut self.0.iter().copied()));
            found.error(&RULE, Owner::Step(step).own(problem.suggest(meant.flatten())));
        }
    }
}
