use rustc_hash::FxHashSet;

use super::{Files, Findings, Problem, Rule, Summary, spaced_ref};
use crate::check::Severity;
use crate::plan::scope::{Origin, Use};
use crate::syntax::problem::{nearest, quote};
use crate::syntax::span::Span;
use crate::syntax::template::Form;

pub const RULE: Rule = Rule {
    code: "unknown-ref",
    about: "Warning, and an error when `run` is not given the name with `--var`. The ref has no value where it stands: \
            nothing has that name, or the step runs later, in another branch of a `parallel`, or inside a concurrent \
            `each`. A dotted ref such as `{{a.b}}`, or a ref to a step with no output, never stops a run.",
};

/// A suggestion costs a pass over every name, so only this many refs get one.
const SUGGESTIONS: usize = 20;

pub fn check(files: &Files, summaries: &[Summary], run_vars: Option<&[String]>, found: &mut Findings) {
    // Front matter that could not be read may have declared anything.
    if files.list.iter().any(|file| file.document.meta.is_unread()) {
        return;
    }
    let supplied: FxHashSet<&str> = run_vars.unwrap_or_default().iter().map(|name| &**name).collect();
    let mut suggestions = 0..SUGGESTIONS;
    for used in summaries[0].free.iter().filter(|used| used.is_read) {
        found.file = used.file;
        let (tag, name) = (&used.tag, used.tag.name());
        let origins = [&summaries[used.file].origins, &summaries[0].origins];
        let origin = origins.iter().find_map(|origins| origins.get(name)).copied();
        let is_input = origin == Some(Origin::RequiredInput);
        if tag.form == Form::Spaced && (is_input || supplied.contains(name)) {
            spaced_ref::report(tag, found);
        }
        if tag.form == Form::Spaced || supplied.contains(name) || (is_input && run_vars.is_none()) {
            continue;
        }
        let is_dotted = name != tag.inner;
        let mut problem = explain(used, origin);
        if origin.is_none() {
            let mut names = origins.iter().flat_map(|origins| origins.keys()).chain(&supplied).copied();
            let meant = (name.len() > 2 && suggestions.next().is_some()).then(|| nearest(name, &mut names)).flatten();
            if is_dotted && meant.is_none() {
                continue;
            }
            problem = problem.suggest(meant);
            // Where escapes hide the ref, its span is the whole text, which the name must not replace.
            problem.fix.take_if(|fix| fix.span.text(files.list[used.file].document.source) != name);
        }
        let blocks = run_vars.is_some() && origin != Some(Origin::Silent) && (is_input || !is_dotted);
        found.add(&RULE, Severity::error_if(blocks), problem);
    }
}

fn explain(used: &Use, origin: Option<Origin>) -> Problem {
    let (tag, name) = (&used.tag, used.tag.name());
    let start = tag.span.start as usize + "{{".len();
    let span = if tag.span.range().len() == tag.range.len() { Span::new(start, start + name.len()) } else { tag.span };
    let pass = format!("pass --var {name}=…");
    let (what, help) = match origin {
        None => {
            let problem = Problem::new(span, format!("nothing is named {}", quote(name)));
            return problem.help(format!("declare it under \"vars\", or {pass}"));
        }
        Some(Origin::RequiredInput) => ("has no default", &*pass),
        Some(_) if used.sibling => ("is set by another branch of the same parallel", "use it after the parallel step"),
        Some(Origin::Written) => ("is not set until later", "use it after the step that sets it"),
        Some(Origin::Isolated) => ("is set inside a concurrent each", "use the each step's own output"),
        Some(Origin::Bound | Origin::Input) => ("is out of scope here", "it is known only inside its each or subloop"),
        Some(Origin::Silent) => ("is a step with no output", "the ref stays as written"),
    };
    Problem::new(span, format!("{} {what}", quote(name))).help(help)
}
