//! Finds every problem in a loop before it runs. [`load`] gives a plan or the errors; [`check`] gives warnings too.

mod diagnostic;
pub mod fix;
pub mod flow;
pub mod render;
pub mod rules;
mod silence;

pub(crate) use diagnostic::Findings;
pub use diagnostic::{Diagnostic, Rule, Severity};

use crate::Json;
use crate::plan;
use crate::plan::files::Files;
use crate::plan::read::{self, Compiler};
use crate::plan::{Expect, Plan, lower};
use crate::syntax::document::Document;
use crate::syntax::tree::Node;

const NEIGHBOURS: usize = 4;

pub struct Options<'a> {
    pub custom_actions: &'a [String],
    pub compile: Compiler<'a>,
    /// The loop is to run on Temporal.
    pub is_distributed: bool,
}

/// Every problem in the files, by file and then by place. `run_vars` holds the names that the run supplies if the CLI
/// is about to run the loop, which makes errors of the things that a caller could otherwise still put right.
pub fn check(files: &Files, options: &Options, run_vars: Option<&[String]>) -> Vec<Diagnostic> {
    check_command(files, options, run_vars, &[])
}

/// As [`check`]. `new_vars` holds those of `run_vars` that were typed just now, which the loop must have a use for.
pub fn check_command(
    files: &Files,
    options: &Options,
    run_vars: Option<&[String]>,
    new_vars: &[String],
) -> Vec<Diagnostic> {
    let entry = files.entry();
    let mut found = match entry.is_flow {
        true => flow::check(entry, run_vars, new_vars),
        false => rules::all(files, options, run_vars, new_vars),
    };
    found.extend(rules::for_any_format(files));
    silence::apply(files, &mut found);
    let mut found = in_order(found);
    hide_secrets(files, &mut found);
    found
}

/// A problem that quotes a secret starts at or just before it.
fn hide_secrets(files: &Files, found: &mut [Diagnostic]) {
    for at in 0..found.len() {
        if found[at].code != rules::secret::RULE.code {
            continue;
        }
        let (file, span) = (found[at].file, found[at].problem.span);
        let secret = span.text(files.list[file].document.source);
        let near = at.saturating_sub(NEIGHBOURS)..found.len().min(at + NEIGHBOURS);
        for Diagnostic { problem, .. } in &mut found[near] {
            [&mut problem.message]
                .into_iter()
                .chain(&mut problem.help)
                .for_each(|text| rules::secret::hide(text, secret));
        }
    }
}

/// What keeps a loop from loading.
pub fn errors(files: &Files, options: &Options) -> Vec<Diagnostic> {
    let mut found = rules::for_loading(files, options);
    found.retain(|diagnostic| diagnostic.severity == Severity::Error);
    in_order(found)
}

/// The error lists every problem, with its line and column.
pub fn load(text: &str, options: &Options) -> Result<Plan, String> {
    Ok(lower::lower(valid(text, options)?.entry(), options.custom_actions))
}

/// The file, if [`load`] would take it.
pub fn valid<'a>(text: &'a str, options: &Options) -> Result<Files<'a>, String> {
    let files = Files::single("", plan::parse(text));
    refuse(files.entry(), &errors(&files, options))?;
    Ok(files)
}

/// The file, if it has the outline of a loop: readable YAML, a name, and steps that each have an action.
pub fn parse(text: &str) -> Result<Document<'_>, String> {
    let document = plan::parse(text);
    refuse(&document, &in_order(rules::for_parsing(&document)))?;
    Ok(document)
}

/// An `expect` value that a JS caller passed.
pub fn expect_from_json(json: &Json, compile: Compiler) -> Result<Expect, String> {
    let node = Node::from_json(json);
    match read::expect(&node, compile) {
        (expect, problems) if problems.is_empty() => Ok(expect),
        (_, problems) => Err(problems.iter().map(|it| format!("\"expect\" {it}")).collect::<Vec<_>>().join("; ")),
    }
}

fn refuse(document: &Document, errors: &[Diagnostic]) -> Result<(), String> {
    if errors.is_empty() { Ok(()) } else { Err(render::bullets(document, errors)) }
}

pub(crate) fn in_order(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    crate::sort::by(&mut diagnostics, |a, b| (a.file, a.problem.span.start).cmp(&(b.file, b.problem.span.start)));
    // An alias repeats its anchor's problems.
    diagnostics.dedup_by(|a, b| a.file == b.file && a.problem == b.problem && a.problem.span.end > 0);
    diagnostics
}
