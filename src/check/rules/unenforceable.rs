use super::{Document, Findings, Owner, Problem, Rule, Written};
use crate::plan::read;
use crate::plan::table::Verb;
use crate::worker::codex::Confinement;

pub const RULE: Rule = Rule {
    code: "unenforceable",
    about: "Error. A `codexCli` step has a rule such as `Bash(npm test:*)`. Codex can only switch whole tools off, so \
            the step would be refused when reached. Give it a `tools` list of its own.",
};

pub fn check(step: Written, document: &Document, found: &mut Findings) {
    if step.verb() != Some(Verb::Codex) {
        return;
    }
    let list = step.node.get("tools").or(document.meta.get("tools"));
    if let Some(Err(refusal)) = list.map(|list| Confinement::of(read::tools(list).ok().as_deref())) {
        found.error(&RULE, Owner::Step(step).own(Problem::new(step.span_of("tools"), refusal)));
    }
}
