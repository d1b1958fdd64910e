use rustc_hash::FxHashSet;

use super::{Files, Findings, Problem, Rule, Summary, spaced_ref, unknown_result};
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

/// A suggestion for each ref costs a pass over them.
const MANY_VARS: usize = 100;

pub fn check<'a>(files: &Files, summaries: &[Summary<'a>], run_vars: Option<&'a [String]>, found: &mut Findings) {
    // Front matter that could not be read may have declared anything.
    if files.list.iter().any(|file| file.document.meta.is_unread()) {
        return;
    }
    let supplied: FxHashSet<&str> = run_vars.unwrap_or_default().iter().map(|name| &**name).collect();
    let is_required = |(name, origin): (&&'a str, &Origin)| (*origin == Origin::RequiredInput).then_some(*name);
    let given = summaries[0].origins.iter().filter_map(is_required).chain(supplied.iter().copied());
    let given: Vec<&str> = given.take(MANY_VARS).collect();
    for used in summaries[0].free.iter().filter(|used| used.is_read) {
        found.file = used.file;
        let (tag, name) = (&used.tag, used.tag.name());
        let origins = [&summaries[used.file].origins, &summaries[0].origins];
        let origin = origins.iter().find_map(|origins| origins.get(name)).copied();
        let is_input = origin == Some(Origin::RequiredInput);
        if tag.form != Form::Ref && (is_input || supplied.contains(name)) {
            spaced_ref::report(files, used, found);
        }
        if tag.form != Form::Ref || supplied.contains(name) || (is_input && run_vars.is_none()) {
            continue;
        }
        if [used.file, 0].iter().all(|file| unknown_result::covers(used, &summaries[*file])) {
            unknown_result::check_unnamed(used, summaries, run_vars.is_some(), found);
            continue;
        }
        let is_dotted = name != tag.inner && !tag.range.is_empty();
        let mut problem = explain(used, origin);
        if origin.is_none() {
            let meant = used.meant.or_else(|| nearest(name, &mut given.iter().copied()).filter(|_| name.len() > 2));
            if is_dotted && meant.is_none() {
                continue;
            }
            problem = problem.suggest(meant);
            // Where escapes hide the ref, its span is the whole text, which the name must not replace.
            let is_hidden = problem.span.text(files.list[used.file].document.source) != name;
            problem.fix.take_if(|fix| is_hidden || stem(&fix.text) == stem(name));
        }
        let blocks = run_vars.is_some() && origin != Some(Origin::Silent) && (is_input || !is_dotted);
        found.add(&RULE, Severity::error_if(blocks), problem);
    }
}

/// `file` beside `files`, or `part1` beside `part2`, may well be a name that a caller gives, so no fix changes it.
fn stem(name: &str) -> &str {
    name.trim_end_matches(|c: char| c == 's' || c.is_ascii_digit())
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
