use super::{Findings, Problem, Rule, Summary};
use crate::syntax::problem::quote;
use crate::syntax::template::Tag;

pub const RULE: Rule = Rule {
    code: "spaced-ref",
    about: "Warning. `{{ name }}` with spaces is plain text, though the name has a value. Write `{{name}}`.",
};

pub fn check(summary: &Summary, found: &mut Findings) {
    summary.spaced.iter().for_each(|tag| report(tag, found));
}

pub fn report(tag: &Tag, found: &mut Findings) {
    let tight = format!("{{{{{}}}}}", tag.inner);
    let problem = Problem::new(tag.span, format!("the spaces keep {} from being filled in", quote(tag.inner)))
        .help(format!("write {tight}"));
    let is_exact = tag.span.range().len() == tag.range.len();
    found.warn(&RULE, if is_exact { problem.fix(tag.span, tight) } else { problem });
}
