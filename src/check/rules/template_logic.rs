use super::{Findings, Problem, Rule};
use crate::syntax::problem::quote;
use crate::syntax::template::Tag;

pub const RULE: Rule = Rule {
    code: "template-logic",
    about: "Warning. `{{#if pr}}`, `{{_index + 1}}`, `{{ topics | length }}` and `{% if pr %}` are plain text, though they \
            hold one of the loop's names. A ref is only a name or a path. Use an `if` field, an `each` step or a \
            `shell` step for the logic. If the text is meant for another tool, write it as `{{'{{#if pr}}'}}`.",
};

pub fn report(tag: &Tag, source: &str, found: &mut Findings) {
    found.warn(&RULE, problem(tag, source));
}

/// The names of one expression give the same problem, so it is shown once.
pub fn problem(tag: &Tag, source: &str) -> Problem {
    let written = Some(tag.span.text(source)).filter(|written| written.len() == tag.range.len());
    let has = |words: &[&str]| {
        written.unwrap_or_default().split(|c: char| !c.is_alphanumeric()).any(|it| words.contains(&it))
    };
    let help = if has(&["each", "for"]) {
        "a ref cannot repeat text; use an each step"
    } else if has(&["if", "elif", "unless"]) {
        "a ref cannot choose text; use the step's \"if\" field, or an if step"
    } else if written.is_some_and(|written| written.contains('[')) {
        "write an index after a dot, as in {{list.0}}"
    } else {
        "a ref is only a name or a path; work the value out in a shell step"
    };
    let subject = written.map_or("an expression in this text".into(), quote);
    Problem::new(tag.span, format!("{subject} is not a ref, so it stays as written")).help(help)
}
