use super::{Findings, Owner, Problem, Rule, Written};
use crate::plan::files::File;

pub const RULE: Rule = Rule {
    code: "unreadable-loop",
    about: "Warning. A `loop:` file is missing, leads back to itself, or is nested too deep. The step will fail if that \
            is still so when the run reaches it.",
};

pub fn check(step: Written, file: &File, found: &mut Findings) {
    if let Some((path, span)) = step.file()
        && let Some(Err(reason)) = file.links.get(path)
    {
        found.warn(&RULE, Owner::Step(step).own(Problem::new(span, reason)));
    }
}
