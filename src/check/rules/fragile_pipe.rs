use super::{Findings, Problem, Rule, Written};
use crate::plan::read;
use crate::plan::table::Verb;
use crate::syntax::problem::quote;
use crate::syntax::script::{Pipeline, Script, Stage};
use crate::syntax::span::Span;

pub const RULE: Rule = Rule {
    code: "fragile-pipe",
    about: "Warning. A command fails if any stage of a pipeline does. `grep` exits with 1 when nothing matches, and \
            `diff` when the files differ, so `grep TODO a.js | wc -l` fails on a clean file. Write \
            `(grep TODO a.js || test $? = 1) | wc -l`. `head` and `grep -q` stop reading early, which cuts off the \
            program before them: it may not finish its work, or may report the closed pipe as an error, as Node and \
            Python do. `sed -n 1,10p` and `grep PATTERN >/dev/null` read to the end.",
};

const SEARCHES: [&str; 4] = ["grep", "egrep", "fgrep", "rg"];

pub fn check(step: Written, source: &str, found: &mut Findings) {
    let is_piped = |text: &str| step.verb() == Some(Verb::Shell) && text.contains('|');
    let Some(run) = step.node.get("run").filter(|run| run.text().is_some_and(is_piped)) else { return };
    let Ok(script) = read::script(step.node, run, source) else { return };
    let is_lenient = |words: Vec<&str>| {
        words.first() == Some(&"set") && words.iter().any(|word| word.starts_with('+') && word.contains(['e', 'o']))
    };
    if !script.interpreter.is_bash() || script.commands().any(is_lenient) {
        return;
    }
    let pipelines = script.pipelines().iter().filter(|pipeline| !pipeline.has_fallback);
    let stages = pipelines.flat_map(|pipeline| (0..pipeline.stages.len()).map(move |index| (pipeline, index)));
    let problems = stages.filter_map(|(pipeline, index)| {
        let place = || place(&script, &pipeline.stages[index], run.span, source);
        exits_with_one(&script, pipeline, index, &place).or_else(|| stops_reading(&script, pipeline, index, &place))
    });
    problems.take(MOST_PER_STEP).for_each(|problem| found.warn(&RULE, problem));
}

/// Each costs a search of the script.
const MOST_PER_STEP: usize = 20;

/// A stage's text, where it stands, and whether that is certain.
type Place = (String, Span, bool);

fn place(script: &Script, stage: &Stage, run: Span, source: &str) -> Place {
    let text = script.written(&stage.range);
    let before = script.written(&(0..stage.range.start)).matches(&text).count();
    let mut places = run.text(source).match_indices(&text).map(|(at, _)| run.start as usize + at);
    let start = places.nth(before);
    let span = start.map_or(run, |start| Span::new(start, start + text.len()));
    // In quotes, YAML's escapes could hide one that comes earlier.
    let is_certain = start.is_some() && (before == 0 || !run.text(source).starts_with(['"', '\'']));
    (text, span, is_certain)
}

fn exits_with_one(script: &Script, pipeline: &Pipeline, index: usize, place: &dyn Fn() -> Place) -> Option<Problem> {
    let last = pipeline.stages.last().filter(|_| index + 1 < pipeline.stages.len())?;
    let name = program(script, &pipeline.stages[index]);
    let when = match name {
        "diff" | "cmp" => "the files differ",
        // With no match here there is none at the end either, so the pipeline's status is the same.
        _ if SEARCHES.contains(&program(script, last)) => return None,
        _ if SEARCHES.contains(&name) && !pipeline.is_tested => "nothing matches",
        _ => return None,
    };
    let (text, span, is_certain) = place();
    let fixed = format!("({text} || test $? = 1)");
    let problem = Problem::new(span, format!("{name} exits with 1 when {when}, which fails the whole pipeline"));
    Some(
        problem
            .help(format!("if that is no failure, write {}", quote(&fixed)))
            .fix(span, fixed)
            .fixable_unless(!is_certain),
    )
}

fn stops_reading(script: &Script, pipeline: &Pipeline, index: usize, place: &dyn Fn() -> Place) -> Option<Problem> {
    let (stage, before) = (&pipeline.stages[index], &pipeline.stages[index.checked_sub(1)?]);
    if index == 1 && matches!(program(script, before), "echo" | "printf") {
        return None;
    }
    let is_quiet = |word: &str| {
        matches!(word, "--quiet" | "--silent")
            || word.strip_prefix('-').is_some_and(|flags| flags.contains('q') && flags.chars().all(char::is_alphabetic))
    };
    // No fix: what never ends by itself, such as `tail -f`, needs a reader that stops.
    let (name, instead) = match program(script, stage) {
        "head" => ("head".into(), "\"sed -n 1,10p\""),
        name if SEARCHES.contains(&name) && script.words(stage).any(is_quiet) => {
            (format!("{name} -q"), "\">/dev/null\" in place of -q")
        }
        _ => return None,
    };
    let message =
        format!("{name} stops reading early, so the stage before it may be cut off, or fail on the closed pipe");
    Some(Problem::new(place().1, message).help(format!("to read to the end, use {instead}")))
}

fn program<'a>(script: &'a Script, stage: &'a Stage) -> &'a str {
    match script.program(stage) {
        "git" if script.words(stage).nth(1) == Some("grep") => "grep",
        name => name,
    }
}
