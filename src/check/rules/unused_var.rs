use super::{Findings, Problem, Rule, Summary};
use crate::syntax::problem::quote;

pub const RULE: Rule = Rule {
    code: "unused-var",
    about: "Warning. No ref or condition reads this var, here or in a file that this one runs, so setting it changes \
            nothing. A loop with a custom action is not held to this, as the action may read any var.",
};

pub fn check(summary: &Summary, found: &mut Findings) {
    for var in &summary.unused {
        let problem = Problem::new(var.key_span, format!("the var {} is never used", quote(&var.key)));
        found.warn(&RULE, problem.help(format!("use it as {{{{{}}}}}, or remove it", var.key)));
    }
}
