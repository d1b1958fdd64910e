use super::{Field, Findings, Node, Owner, Problem, Rule, Written};
use crate::plan::table::{Type, Verb};
use crate::plan::worker::Worker;

pub const RULE: Rule = Rule {
    code: "missing-field",
    about: "Error. The action lacks a field that it needs, or has both `loop` and `steps` where it needs one.",
};

pub fn check(step: Written, meta: &Node, found: &mut Findings) {
    let Some(action) = step.builtin else { return };
    let mut report = |message| found.error(&RULE, Owner::Step(step).own(Problem::new(step.span_of("action"), message)));
    for field in action.fields.iter().filter(|field| field.required) {
        let node = step.node.get(field.name).or_else(|| step.node.get(field.or?));
        if node.is_none_or(|node| is_blank(node, field)) {
            let other = field.or.map_or_else(String::new, |other| format!(" or \"{other}\""));
            report(format!("action \"{}\" requires \"{}\"{other}", action.name, field.name));
        }
    }
    if step.file().is_some() && !step.children().is_empty() {
        report(format!("action \"{}\" takes \"loop\" or \"steps\", not both", action.name));
    }
    if action.verb == Verb::Prompt(Worker::Agent)
        && step.node.get("model").or(meta.get("model")).is_none()
        && !meta.is_unread()
    {
        report("agent requires a \"model\", on the step or in the front matter".into());
    }
}

/// No items and an empty message mean something. An empty prompt, path or list of steps does not.
fn is_blank(node: &Node, field: &Field) -> bool {
    let is_empty = node.text().is_some_and(str::is_empty) || (node.is_list() && node.items().is_empty());
    is_empty && field.kind != Type::Items && field.name != "message"
}
