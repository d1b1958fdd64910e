use super::{Document, Findings, Owner, Problem, Rule, Written};
use crate::plan::table::Verb;
use crate::syntax::lines::BREAKS;
use crate::syntax::problem::line_break;
use crate::syntax::span::Span;

pub const RULE: Rule = Rule {
    code: "no-browser",
    about: "Error, from `run` only. A browser action needs `session: browser` in the front matter. A program that \
            passes its own session does not need it.",
};

/// For a run in which no file asks for a browser.
pub fn check(step: Written, document: &Document, found: &mut Findings) {
    let Some(action) = step.builtin.filter(|action| action.verb == Verb::Browser) else { return };
    let meta = &document.meta;
    let problem = Problem::new(step.span_of("action"), format!("action \"{}\" needs a browser", action.name))
        .help("add \"session: browser\" to the front matter");
    let start = Span { end: meta.span.start, ..meta.span };
    let starts_a_line = document.source.get(..start.start as usize).is_some_and(|before| before.ends_with(BREAKS));
    let problem = match meta.get("session") {
        Some(session) => problem.fix(session.span, "browser"),
        None if starts_a_line && !meta.span.text(document.source).starts_with('{') => {
            problem.fix(start, format!("session: browser{}", line_break(document.source)))
        }
        None => problem,
    };
    found.error(&RULE, Owner::Step(step).own(problem));
}
