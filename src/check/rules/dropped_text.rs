use super::{Findings, Node, Problem, Rule};
use crate::syntax::lines::{BREAKS, Line};
use crate::syntax::problem::quote;
use crate::syntax::span::Span;

pub const RULE: Rule = Rule {
    code: "dropped-text",
    about: "Warning. In unquoted text YAML takes ` #` for the start of a comment, so `Fix issue #12` is `Fix issue`. \
            Put the text in quotes. A `#` with a space after it is taken to be a real comment.",
};

pub fn check(node: &Node, source: &str, found: &mut Findings) {
    let after = source.get(node.span.end as usize..).unwrap_or_default();
    let comment = after.trim_start_matches([' ', '\t']);
    if comment.strip_prefix('#').is_some_and(|rest| rest.starts_with(|c: char| !c.is_whitespace()))
        && let Some(text) = node.text()
        && let written = node.span.text(source)
        && !written.ends_with(BREAKS)
    {
        let dropped = Line::at(comment, 0).text.trim_end();
        // In `"Use "#fff" here"`, the second quote ends the text.
        let mark = written.chars().next().filter(|mark| matches!(mark, '"' | '\''));
        let is_attached = comment.len() == after.len();
        if !mark.map_or(!is_attached, |mark| is_attached && dropped.ends_with(mark)) {
            return;
        }
        let start = source.len() - comment.len();
        let span = Span::new(start, start + dropped.len());
        let problem = Problem::new(span, format!("YAML drops {} as a comment", quote(dropped)));
        let whole = Span { start: node.span.start, ..span };
        // After one word, as in `model: haiku #cheap`, it may well be a comment, and quotes would break the value.
        let is_sentence = text.contains(' ') || dropped[1..].starts_with(|c: char| c.is_ascii_digit());
        found.warn(
            &RULE,
            if mark.is_some() {
                problem.help("the quote before it ends the text; use the other kind of quotes, or a | block")
            } else if written == text && is_sentence {
                problem.suggest_quotes(whole, source)
            } else {
                problem.help("put the text in quotes, or a space after the \"#\" of a comment")
            },
        );
    }
}
