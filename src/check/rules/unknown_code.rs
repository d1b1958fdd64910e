use super::{ALL, Findings, Problem, Rule};
use crate::syntax::problem::{nearest, quote};
use crate::syntax::span::Span;

pub const RULE: Rule = Rule {
    code: "unknown-code",
    about: "Warning. A `loop-sdk: ignore` comment names none of the codes on this page, so it silences nothing.",
};

/// True if the code at `span` is a rule's.
pub fn check(span: Span, source: &str, found: &mut Findings) -> bool {
    let (code, codes) = (span.text(source), || ALL.iter().map(|rule| rule.code));
    let is_known = codes().any(|known| known == code);
    if !is_known {
        let problem = Problem::new(span, format!("no warning has the code {}", quote(code)));
        let problem = problem.help("write the code that the warning shows, such as \"ignore unused-var\"");
        found.warn(&RULE, problem.suggest(nearest(code, &mut codes())));
    }
    is_known
}
