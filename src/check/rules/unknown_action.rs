use super::{Findings, Owner, Problem, Rule, Written, table};
use crate::syntax::problem::{nearest, quote};

pub const RULE: Rule = Rule {
    code: "unknown-action",
    about: "Error. The action is neither built in nor registered by the program that loads the loop.",
};

pub fn check(step: Written, custom_actions: &[String], found: &mut Findings) {
    let is_known = |name: &&str| custom_actions.iter().any(|custom| custom == name);
    if step.builtin.is_none()
        && let Some(name) = step.node.text_of("action").filter(|name| !is_known(name))
    {
        let known = || table::ACTIONS.iter().map(|action| action.name).chain(custom_actions.iter().map(|it| &**it));
        let problem = Problem::new(step.span_of("action"), format!("unknown action {}", quote(name)))
            .help(format!("the actions are {}", known().collect::<Vec<_>>().join(", ")))
            .suggest(nearest(name, &mut known()));
        found.error(&RULE, Owner::Step(step).own(problem));
    }
}
