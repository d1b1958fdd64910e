use super::{Files, Findings, Problem, Rule, Summary};
use crate::check::Severity;
use crate::plan::scope::{Origin, Use};
use crate::syntax::problem::{nearest, quote};
use crate::syntax::template::Form;

pub const RULE: Rule = Rule {
    code: "unknown-result",
    about: "Error. `{{steps.plan.output}}` can never have a value: a step's output is `{{plan}}`. After `steps.NAME` \
            comes `ok`, `error`, `exitCode` or `stderr`, and after `lastResult` comes `success` or `output`. If no step \
            has the name, it is a warning, and an error from `run`. GitHub's `${{ steps.x.outputs.y }}` is plain text, \
            and a var or a step that is named `steps` is read like any other.",
};

/// What other tools call a step's output.
const OUTPUT: [&str; 9] = ["output", "outputs", "result", "stdout", "out", "text", "value", "response", "answer"];
const SUCCESS: [&str; 4] = ["ok", "success", "succeeded", "passed"];
const GITHUB: [&str; 3] = ["outputs", "outcome", "conclusion"];

/// Whether the use is this rule's to judge, because nothing else is named `steps` or `lastResult`.
pub fn covers(used: &Use, summary: &Summary) -> bool {
    let name = used.tag.name();
    matches!(name, "steps" | "lastResult")
        && used.tag.form == Form::Ref
        && name.len() < used.tag.inner.len()
        && summary.origins.get(name).is_none_or(|origin| *origin == Origin::Silent)
}

/// The uses, in a file and those that it runs, that name one of its steps. They keep it from loading.
pub fn check(files: &Files, index: usize, summary: &Summary, found: &mut Findings) {
    for used in summary.free.iter().filter(|used| used.is_read && covers(used, summary)) {
        let source = files.list[used.file].document.source;
        let problem = match used.tag.inner.split('.').collect::<Vec<_>>()[..] {
            ["steps", name, ref fields @ ..] => {
                summary.origins.get(name).map(|origin| of_step(used, name, fields, *origin, source))
            }
            // A custom action may store a `lastResult` of its own.
            [_, field, ref rest @ ..] if used.file == index && !summary.reads_anything => {
                Some(of_last_result(used, field, rest, source))
            }
            _ => None,
        };
        found.file = used.file;
        problem.into_iter().for_each(|problem| found.error(&RULE, problem));
    }
    found.file = index;
}

/// A use that [`check`] has passed. A program may yet give the run a var named `steps`.
pub fn check_unnamed(used: &Use, summaries: &[Summary], is_run: bool, found: &mut Findings) {
    let Some(("steps", path)) = used.tag.inner.split_once('.') else { return };
    let name = path.split('.').next().unwrap_or_default();
    let origins = &summaries[used.file].origins;
    if used.follows_dollar || origins.contains_key(name) || summaries[0].origins.contains_key(name) {
        return;
    }
    let help = match used.meant {
        Some(meant) => format!("did you mean the output of {}? Write {}", quote(meant), written(used, meant)),
        None if is_condition(used) => "name a step by itself to read its output".into(),
        None => format!("if it is meant as text, write {{{{'{}'}}}}", written(used, used.tag.inner)),
    };
    let problem = Problem::new(used.tag.span, format!("{} names no step", quote(used.tag.inner))).help(help);
    found.add(&RULE, Severity::error_if(is_run), problem);
}

fn of_step(used: &Use, name: &str, fields: &[&str], origin: Origin, source: &str) -> Problem {
    let (field, rest) = fields.split_first().map_or(("output", fields), |(field, rest)| (*field, rest));
    let ending = match field {
        "code" | "exit" | "returncode" => Some("exitCode"),
        _ if SUCCESS.contains(&field) => Some("ok"),
        _ => nearest(field, &mut ["ok", "error", "exitCode", "stderr"].into_iter()),
    };
    let problem = no_value(used);
    let endings = format!("after \"steps.{name}\" comes ok, error, exitCode or stderr");
    if used.follows_dollar && GITHUB.contains(&field) {
        problem.help(format!("to quote GitHub's syntax, write ${{{{ {} }}}} with the spaces", used.tag.inner))
    } else if nearest(field, &mut OUTPUT.into_iter()).is_some() && origin != Origin::Silent {
        replace(problem, used, &[&[name], rest].concat().join("."), source)
    } else if let Some(ending) = ending {
        replace(problem, used, &format!("steps.{name}.{ending}"), source).fixable_unless(!rest.is_empty())
    } else if origin == Origin::Silent {
        problem.help(format!("that step has no output, and {endings}"))
    } else {
        let path = written(used, &[&[name], fields].concat().join("."));
        problem.help(format!("{endings}; a field of its output is {path}"))
    }
}

fn of_last_result(used: &Use, field: &str, rest: &[&str], source: &str) -> Problem {
    let problem = no_value(used);
    if nearest(field, &mut OUTPUT.into_iter()).is_some() {
        replace(problem, used, &[&["lastResult.output"], rest].concat().join("."), source)
    } else if nearest(field, &mut SUCCESS.into_iter()).is_some() {
        replace(problem, used, "lastResult.success", source).fixable_unless(!rest.is_empty())
    } else {
        problem.help("after \"lastResult\" comes success or output")
    }
}

fn no_value(used: &Use) -> Problem {
    Problem::new(used.tag.span, format!("{} can never have a value", quote(used.tag.inner)))
}

fn replace(problem: Problem, used: &Use, path: &str, source: &str) -> Problem {
    // Escapes or folded lines can hide where the path stands.
    let is_exact = used.tag.span.text(source) == written(used, used.tag.inner);
    let path = written(used, path);
    problem.help(format!("write {path}")).fix(used.tag.span, path).fixable_unless(!is_exact)
}

fn written(used: &Use, path: &str) -> String {
    if is_condition(used) { path.into() } else { format!("{{{{{path}}}}}") }
}

fn is_condition(used: &Use) -> bool {
    used.tag.range.is_empty()
}
