//! One file per rule, holding its check and its entry in the manual.

mod changed_text;
mod dropped_text;
mod duplicate_name;
mod fragile_pipe;
mod invalid_name;
mod invalid_value;
mod missing_field;
mod no_browser;
mod no_worktree;
mod outline;
pub(super) mod secret;
mod spaced_ref;
mod split_directories;
mod syntax;
pub(crate) mod template_logic;
mod unenforceable;
mod unknown_action;
pub(super) mod unknown_code;
mod unknown_field;
mod unknown_output;
mod unknown_ref;
mod unknown_result;
mod unknown_target;
mod unknown_tool;
pub(crate) mod unknown_var;
mod unpriced_worker;
mod unreachable_reflexion;
mod unreadable_loop;
mod untrusted_input;
mod unusable_mcp;
mod unused_var;

use super::diagnostic::Findings;
use super::{Diagnostic, Options, Rule, Severity};
use crate::describe::needs::needs_browser;
use crate::describe::survey::Plans;
use crate::plan::files::Files;
use crate::plan::scope::{self, Summary, Watch};
use crate::plan::table::{self, Field, Type};
use crate::plan::written::{self, Written, walk};
use crate::syntax::document::Document;
use crate::syntax::problem::Problem;
use crate::syntax::tree::Node;

pub const ALL: &[Rule] = &[
    syntax::RULE,
    outline::RULE,
    invalid_name::RULE,
    duplicate_name::RULE,
    unknown_action::RULE,
    missing_field::RULE,
    invalid_value::RULE,
    unknown_field::RULE,
    unknown_output::RULE,
    unknown_target::RULE,
    unknown_ref::RULE,
    unknown_result::RULE,
    spaced_ref::RULE,
    template_logic::RULE,
    unknown_var::RULE,
    unused_var::RULE,
    unknown_tool::RULE,
    dropped_text::RULE,
    changed_text::RULE,
    unreachable_reflexion::RULE,
    split_directories::RULE,
    fragile_pipe::RULE,
    secret::RULE,
    untrusted_input::RULE,
    unusable_mcp::RULE,
    unreadable_loop::RULE,
    no_browser::RULE,
    no_worktree::RULE,
    unenforceable::RULE,
    unpriced_worker::RULE,
    unknown_code::RULE,
];

pub(super) fn for_parsing(document: &Document) -> Vec<Diagnostic> {
    let mut found = Findings::default();
    syntax::check(document, &mut found);
    outline::check(document, &mut found);
    document.steps.iter().for_each(|node| outline::check_step(Written::new(node, 0, &[]), &mut found));
    found.list
}

/// Every rule that can keep a loop from loading.
pub(super) fn for_loading(files: &Files, options: &Options) -> Vec<Diagnostic> {
    loading(files, &scope::summarize(files, options.custom_actions, Watch::default()), options).list
}

pub(super) fn all(
    files: &Files,
    options: &Options,
    run_vars: Option<&[String]>,
    new_vars: &[String],
) -> Vec<Diagnostic> {
    let custom_actions = options.custom_actions;
    let summaries = scope::summarize(files, custom_actions, Watch { slips: true, ..Watch::default() });
    let mut found = loading(files, &summaries, options);
    // A step that cannot be read may use any var, and may be the one that confines or separates the others.
    let is_whole = found.list.iter().all(|diagnostic| diagnostic.severity == Severity::Warning);
    let has_browser = needs_browser(files);
    let (mut may_split, mut may_read_web) = (false, has_browser);
    for (index, file) in files.list.iter().enumerate() {
        let document = &file.document;
        summaries[index].unfilled.iter().for_each(|used| spaced_ref::report(files, used, &mut found));
        found.file = index;
        unusable_mcp::check(document, custom_actions, &mut found);
        unreachable_reflexion::check(document, custom_actions, &mut found);
        unknown_tool::check(&document.meta, document.source, &mut found);
        if is_whole {
            unused_var::check(&summaries[index], &mut found);
        }
        may_read_web |= untrusted_input::may_read_web(&document.meta);
        walk(&document.steps, 0, custom_actions, &mut |step| {
            unreadable_loop::check(step, file, &mut found);
            unenforceable::check(step, document, &mut found);
            fragile_pipe::check(step, document.source, &mut found);
            unpriced_worker::check(step, document, files, &mut found);
            if step.builtin.is_some() {
                unknown_tool::check(step.node, document.source, &mut found);
            }
            if run_vars.is_some() && !has_browser {
                no_browser::check(step, document, &mut found);
            }
            may_split |= split_directories::has_no_directory(step, &document.meta);
            may_read_web |= untrusted_input::may_read_web(step.node);
        });
    }
    // These go by what each worker really gets, which takes a plan.
    if is_whole && (may_split || may_read_web) {
        let plans = Plans::of(files, custom_actions);
        let steps = plans.survey();
        split_directories::check(&steps, &mut found);
        untrusted_input::check(&steps, &mut found);
    }
    found.file = 0;
    no_worktree::check(files, &mut found);
    if is_whole {
        unknown_var::check(files, &summaries, new_vars, &mut found);
    }
    unknown_ref::check(files, &summaries, run_vars, &mut found);
    found.list
}

pub(super) fn for_any_format(files: &Files) -> Vec<Diagnostic> {
    let mut found = Findings::default();
    for (index, file) in files.list.iter().enumerate() {
        found.file = index;
        secret::check(&file.document, &mut found);
    }
    found.list
}

fn loading(files: &Files, summaries: &[Summary], options: &Options) -> Findings {
    let mut found = Findings::default();
    for (index, file) in files.list.iter().enumerate() {
        let document = &file.document;
        found.file = index;
        syntax::check(document, &mut found);
        outline::check(document, &mut found);
        fields(Owner::FrontMatter(&document.meta), document, options, &mut found);
        steps(&document.steps, 0, document, &summaries[index], options, &mut found);
        unknown_result::check(files, index, &summaries[index], &mut found);
    }
    found
}

/// Goes in file order, which is all the order that a hand-built loop has.
fn steps(
    nodes: &[Node],
    depth: usize,
    document: &Document,
    summary: &Summary,
    options: &Options,
    found: &mut Findings,
) {
    let mut names = duplicate_name::Names::with_capacity(nodes.len());
    let mut prompts = unknown_target::Prompts::default();
    for node in nodes {
        let step = Written::new(node, depth, options.custom_actions);
        outline::check_step(step, found);
        invalid_name::check(step, document.source, summary, found);
        names.check(step, found);
        prompts.check(step, found);
        unknown_action::check(step, options.custom_actions, found);
        missing_field::check(step, &document.meta, found);
        fields(Owner::Step(step), document, options, found);
        unknown_output::check(step, summary, found);
        step.lists().for_each(|list| steps(list, depth + 1, document, summary, options, found));
    }
}

fn fields(owner: Owner, document: &Document, options: &Options, found: &mut Findings) {
    let tables = owner.tables();
    for entry in owner.node().entries() {
        match written::find(&tables, entry.key()) {
            Some(field) => {
                invalid_value::check(owner, field, &entry.node, document.source, options, found);
                if field.templated && !matches!(field.kind, Type::Number(_) | Type::Pixels) || field.kind == Type::Map {
                    entry.node.scalars(&mut |node| {
                        dropped_text::check(node, document.source, found);
                        changed_text::check(field, entry, node, document.source, found);
                    });
                }
            }
            None => unknown_field::check(owner, entry, found),
        }
    }
}

/// What a field belongs to.
#[derive(Clone, Copy)]
enum Owner<'a> {
    FrontMatter(&'a Node<'a>),
    Step(Written<'a>),
}

impl<'a> Owner<'a> {
    fn node(self) -> &'a Node<'a> {
        match self {
            Self::FrontMatter(node) | Self::Step(Written { node, .. }) => node,
        }
    }

    fn tables(self) -> [&'static [Field]; 3] {
        match self {
            Self::FrontMatter(_) => [table::FRONT_MATTER, &[], &[]],
            Self::Step(step) => step.tables(),
        }
    }

    /// Starts a problem's message with whose it is.
    fn own(self, problem: Problem) -> Problem {
        let label = match self {
            Self::FrontMatter(_) => "front matter".into(),
            Self::Step(step) => step.label(),
        };
        Problem { message: format!("{label}: {}", problem.message), ..problem }
    }
}
