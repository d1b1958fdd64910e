use rustc_hash::FxHashSet;

use super::{Document, Findings, Node, Owner, Problem, Rule, Written};
use crate::plan::read;
use crate::plan::table::Verb;
use crate::syntax::problem::{new_line_under, quote};
use crate::syntax::span::Span;
use crate::syntax::template::Tags;

pub const RULE: Rule = Rule {
    code: "unreachable-reflexion",
    about: "Warning. A failed `verify` gives a second try only to the prompt step just before it, or to its `target`. \
            Here that is no prompt step, so the first rejection fails it. Name a `target`, or write `reflexion: false` \
            if that is what you want.",
};

pub fn check(document: &Document, custom_actions: &[String], found: &mut Findings) {
    if !read::is(&document.meta, "reflexion", "false") {
        let mut search =
            Search { source: document.source, custom_actions, prompts: Vec::new(), names: FxHashSet::default(), found };
        search.list(&document.steps, 0, true);
    }
}

struct Search<'s, 'a> {
    source: &'a str,
    custom_actions: &'s [String],
    /// The prompt steps so far, at any depth. They move into `names` when a judge needs them.
    prompts: Vec<&'a str>,
    names: FxHashSet<&'a str>,
    found: &'s mut Findings,
}

impl<'a> Search<'_, 'a> {
    fn list(&mut self, nodes: &'a [Node<'a>], depth: usize, in_order: bool) {
        // The last prompt step that a `target` could name, and whether it is the step just before.
        let (mut last, mut is_adjacent) = (None, false);
        for node in nodes {
            let step = Written::new(node, depth, self.custom_actions);
            let is_judge = step.verb() == Some(Verb::Verify);
            if is_judge && !is_adjacent && node.get("target").is_none() && !read::is(node, "reflexion", "false") {
                self.judge(step, last);
            }
            is_adjacent = false;
            if !is_judge && step.worker().is_some() {
                self.prompts.push(step.name());
                (last, is_adjacent) = (Some(step).filter(|_| in_order), in_order);
            }
            for list in step.lists() {
                self.list(list, depth + 1, step.verb() != Some(Verb::Parallel));
                last = None;
            }
        }
    }

    fn judge(&mut self, step: Written<'a>, last: Option<Written<'a>>) {
        self.names.extend(self.prompts.drain(..));
        let assertion = step.get("assert").and_then(Node::text).unwrap_or_default();
        let judged =
            Tags::new(assertion, Span::default(), "").map(|tag| tag.name()).find(|name| self.names.contains(name));
        let Some(name) = last.map(Written::name).or(judged) else { return };
        if last.is_some_and(|last| read::is(last.node, "reflexion", "false")) {
            return;
        }
        let problem =
            Problem::new(step.span_of("action"), format!("a rejection will not give {} a second try", quote(name)));
        let key = step.node.entries().iter().find(|entry| entry.key == "action").map(|entry| entry.key_span);
        let place = key.and_then(|key| Some((Span { end: key.start, ..key }, new_line_under(key, self.source)?)));
        let has_target = step.node.entries().iter().any(|entry| entry.key == "target");
        let problem = match (last, place.filter(|(at, _)| !has_target && step.node.span.touches(at.start))) {
            (None, _) => problem.help("put the verify in the same list as that step, or add \"reflexion: false\""),
            (Some(_), None) => problem.help(format!("add \"target: {name}\"")),
            (Some(_), Some((at, new_line))) => {
                problem.help(format!("add \"target: {name}\"")).fix(at, format!("target: {name}{new_line}"))
            }
        };
        self.found.warn(&RULE, Owner::Step(step).own(problem));
    }
}
