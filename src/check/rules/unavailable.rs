use super::{Document, Findings, Problem, Rule};
use crate::check::Severity;
use crate::plan::unavailable;

pub const RULE: Rule = Rule {
    code: "unavailable",
    about: "Warning, and an error from `run`. The loop asks for something that this version cannot carry out. It is \
            refused, since running without it would skip work or lift a limit.",
};

pub fn check(document: &Document, custom_actions: &[String], is_run: bool, found: &mut Findings) {
    for (what, span) in unavailable::list(document, custom_actions) {
        found.add(&RULE, Severity::error_if(is_run), Problem::new(span, message(&what)));
    }
}

pub fn message(what: &str) -> String {
    format!("{what} is not available in this version of loop-sdk")
}
