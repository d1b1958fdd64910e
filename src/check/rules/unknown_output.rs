use super::{Findings, Owner, Problem, Rule, Summary, Written};
use crate::syntax::problem::{nearest, quote};

pub const RULE: Rule =
    Rule { code: "unknown-output", about: "Error. The `output` of a `subloop` or an `each` names no step and no key." };

pub fn check(step: Written, summary: &Summary, found: &mut Findings) {
    if summary.bad_outputs.contains(&std::ptr::from_ref(step.node)) {
        let output = step.node.text_of("output").unwrap_or_default();
        let mut names = step.children().iter().flat_map(|it| [it.text_of("name"), it.text_of("key")]).flatten();
        let problem =
            Problem::new(step.span_of("output"), format!("\"output\" names no step or key {}", quote(output)));
        found.error(&RULE, Owner::Step(step).own(problem.suggest(nearest(output, &mut names))));
    }
}
