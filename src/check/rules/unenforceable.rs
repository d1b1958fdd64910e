use super::{Document, Findings, Owner, Problem, Rule, Written};
use crate::plan::read;

pub const RULE: Rule = Rule {
    code: "unenforceable",
    about: "Error. A step has a rule such as `Bash(npm test:*)`, but its worker can only switch whole tools off, as \
            with `codexCli`. The step would be refused when reached. Give it a `tools` list of its own.",
};

pub fn check(step: Written, document: &Document, found: &mut Findings) {
    let Some(worker) = step.worker() else { return };
    let list = step.node.get("tools").or(document.meta.get("tools"));
    if let Some(Err(refusal)) = list.and_then(|list| read::tools(list).ok()).map(|rules| worker.check_allowlist(&rules))
    {
        found.error(&RULE, Owner::Step(step).own(Problem::new(step.span_of("tools"), refusal)));
    }
}
