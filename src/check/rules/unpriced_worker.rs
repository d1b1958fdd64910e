use super::{Document, Files, Findings, Owner, Problem, Rule, Written};
use crate::plan::read;

pub const RULE: Rule = Rule {
    code: "unpriced-worker",
    about: "Error. The budget has only `usd`, and this worker reports no cost, so nothing would limit it. Only Claude \
            Code reports one. Add `tokens` or `calls` to the budget.",
};

pub fn check(step: Written, document: &Document, files: &Files, found: &mut Findings) {
    let Some(worker) = step.worker() else { return };
    let model = step.node.text_of("model").or(document.meta.text_of("model")).filter(|model| !read::has_ref(model));
    let budget = files.entry().meta.get("budget").and_then(|budget| read::budget(budget).ok());
    if budget.is_some_and(|budget| budget.counts_only_dollars()) && !worker.reports_cost(model) {
        let problem =
            Problem::new(step.span_of("action"), "it reports no cost, so a budget of \"usd\" alone cannot limit it");
        found.error(&RULE, Owner::Step(step).own(problem.help("add \"tokens\" or \"calls\" to the budget")));
    }
}
