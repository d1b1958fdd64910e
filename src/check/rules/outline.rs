use super::{Document, Findings, Owner, Problem, Rule, Written, table};
use crate::plan::read;
use crate::syntax::problem::quote;
use crate::syntax::span::Span;

pub const RULE: Rule = Rule {
    code: "outline",
    about: "Error. A loop needs a `name` and at least one step, and each step needs an `action`. A title and prose may \
            come between the front matter and the first step, but fields there would belong to nothing.",
};

pub fn check(document: &Document, found: &mut Findings) {
    let meta = &document.meta;
    if !meta.is_unread() && document.name().is_none() {
        found.error(&RULE, Problem::new(meta.span, "the front matter must include a \"name\" field"));
    }
    for span in &document.stray_keys {
        // `Note: …` is prose, and `Tools: …` is not.
        let key = span.text(document.source);
        let is_limit = table::FRONT_MATTER.iter().any(|field| field.limits && field.name.eq_ignore_ascii_case(key));
        if is_limit || key.starts_with(|c: char| c.is_ascii_lowercase()) {
            let problem = Problem::new(*span, format!("field {} comes before the first step", quote(key)));
            found.error(&RULE, problem.help("move it into the front matter, or under a \"## name\" heading"));
        }
    }
    if document.steps.is_empty() && !meta.is_unread() {
        let end = document.source.trim_end().len();
        let problem = Problem::new(Span::new(end, end), "the loop has no steps defined");
        found.error(&RULE, problem.help("start each step with a \"## name\" heading"));
    }
}

pub fn check_step(step: Written, found: &mut Findings) {
    if !step.node.is_map() {
        found.error(&RULE, Owner::Step(step).own(*read::mismatch(step.node, "a map of fields")));
    } else if step.node.get("action").is_none() {
        let subject = if step.depth == 0 { format!("Step {}", quote(step.name())) } else { step.label() + ":" };
        found.error(&RULE, Problem::new(step.span_of("name"), format!("{subject} must have an \"action\" field")));
    }
}
