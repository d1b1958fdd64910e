//! The places that give a name its value.

use crate::plan::files::Files;
use crate::plan::table::Verb;
use crate::plan::written::Written;
use crate::syntax::span::Span;
use crate::syntax::tree::{Entry, Node};

pub struct Giver<'a> {
    pub name: &'a str,
    /// An index into [`Files::list`].
    pub file: usize,
    /// The name as written or, for one such as `_index`, the name of the step that gives it.
    pub span: Span,
    pub is_written: bool,
    pub kind: Kind<'a>,
}

#[derive(Clone, Copy)]
pub enum Kind<'a> {
    /// With its default.
    Input(&'a Node<'a>),
    Step(Written<'a>),
    Key(Written<'a>),
    /// It is known only inside that step.
    Bound(Written<'a>),
}

/// Those of the entry file come first, in the order written.
pub fn givers<'a>(files: &'a Files<'a>, custom_actions: &[String]) -> Vec<Giver<'a>> {
    let mut givers = Vec::new();
    let vars = |owner: &'a Node<'a>| -> &'a [Entry<'a>] { owner.get("vars").map_or(&[], Node::entries) };
    for (file, it) in files.list.iter().enumerate() {
        let mut give = |name: &'a str, span: Span, is_written, kind| {
            let span = if is_written { span.narrow(name, it.document.source) } else { span };
            givers.push(Giver { name, file, span, is_written, kind });
        };
        vars(&it.document.meta).iter().for_each(|var| give(&var.key, var.key_span, true, Kind::Input(&var.node)));
        crate::plan::written::walk(&it.document.steps, 0, custom_actions, &mut |step| {
            let (place, bound) = (step.span_of("name"), Kind::Bound(step));
            give(step.name(), place, true, Kind::Step(step));
            let named = |key| step.node.text_of(key).map(|name| (name, step.span_of(key)));
            match step.verb() {
                Some(Verb::SetVariable) => {
                    named("key").into_iter().for_each(|(name, span)| give(name, span, true, Kind::Key(step)))
                }
                Some(Verb::Subloop) => vars(step.node).iter().for_each(|var| give(&var.key, var.key_span, true, bound)),
                Some(Verb::While) => give("_index", place, false, bound),
                Some(Verb::Each) => {
                    ["_total", "_index"].into_iter().for_each(|name| give(name, place, false, bound));
                    let (name, span) = named("as").unwrap_or(("item", place));
                    give(name, span, named("as").is_some(), bound);
                }
                _ => {}
            }
        });
    }
    givers
}

impl Giver<'_> {
    /// What the name stands for.
    pub fn about(&self) -> String {
        match self.kind {
            Kind::Input(default) if default.is_null() => "A var that the run must supply.".into(),
            Kind::Input(default) => format!("A var. Default: {}.", default.shown()),
            Kind::Step(step) => ["The output of a `", step.node.text_of("action").unwrap_or("?"), "` step."].concat(),
            Kind::Key(step) => format!("Set by `{}`.", step.name()),
            Kind::Bound(step) => match (self.name, step.verb()) {
                (_, Some(Verb::Subloop)) => format!("A var of `{}`.", step.name()),
                (_, Some(Verb::While)) => format!("The round of `{}`, from 0.", step.name()),
                ("_index", _) => format!("The item's position in `{}`, from 0.", step.name()),
                ("_total", _) => format!("How many items `{}` has.", step.name()),
                _ => format!("The item of `{}`.", step.name()),
            },
        }
    }
}
