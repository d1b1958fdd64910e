//! The tree, seen through the table.

use super::table::{self, Builtin, Field, Type, Verb};
use super::worker::Worker;
use crate::syntax::bytes::same;
use crate::syntax::problem::quote;
use crate::syntax::span::Span;
use crate::syntax::tree::Node;

/// A step as written, which may be wrong in any way.
#[derive(Clone, Copy)]
pub struct Written<'a> {
    pub node: &'a Node<'a>,
    /// None for a custom or an unknown action.
    pub builtin: Option<&'static Builtin>,
    /// How many steps it is inside.
    pub depth: usize,
    name: &'a str,
}

impl<'a> Written<'a> {
    pub fn new(node: &'a Node<'a>, depth: usize, custom_actions: &[String]) -> Self {
        let builtin = node.text_of("action").and_then(|name| table::builtin(name, custom_actions));
        Self { node, builtin, depth, name: node.text_of("name").unwrap_or_default() }
    }

    pub fn name(self) -> &'a str {
        self.name
    }

    /// Where a field's value stands, or else the step.
    pub fn span_of(self, key: &str) -> Span {
        self.node.get(key).unwrap_or(self.node).span
    }

    pub fn verb(self) -> Option<Verb> {
        self.builtin.map(|action| action.verb)
    }

    /// The fields that mean something to the engine on this step.
    pub fn tables(self) -> [&'static [Field]; 3] {
        tables(self.builtin)
    }

    pub fn field(self, key: &str) -> Option<&'static Field> {
        find(&self.tables(), key)
    }

    /// A field's value if the action has that field, or the value of the field that stands in for it.
    pub fn get(self, key: &str) -> Option<&'a Node<'a>> {
        let field = self.field(key)?;
        self.node.get(key).or_else(|| self.node.get(field.or?))
    }

    /// The lists of inline steps of a built-in action.
    pub fn lists(self) -> impl Iterator<Item = &'a [Node<'a>]> {
        let fields = self
            .builtin
            .map_or(&[][..], |action| action.fields)
            .iter()
            .filter(|field| matches!(field.kind, Type::Steps));
        fields.map(move |field| self.node.get(field.name).map_or(&[][..], Node::items))
    }

    /// The first of those.
    pub fn children(self) -> &'a [Node<'a>] {
        self.lists().next().unwrap_or_default()
    }

    pub fn worker(self) -> Option<Worker> {
        self.verb()?.worker()
    }

    /// The `loop:` path, if it runs a file.
    pub fn file(self) -> Option<(&'a str, Span)> {
        let node = self.node.get("loop").filter(|_| self.field("loop").is_some())?;
        Some((node.text()?, node.span))
    }

    /// How a message names it.
    pub fn label(self) -> String {
        let place = format!("step{}", " > inline step".repeat(self.depth));
        if self.name().is_empty() { place } else { format!("{place} {}", quote(self.name())) }
    }
}

/// The fields that mean something to the engine on a step with this action.
pub fn tables(builtin: Option<&'static Builtin>) -> [&'static [Field]; 3] {
    match builtin {
        Some(action) => [table::STEP, action.fields, table::BUILTIN_STEP],
        None => [table::STEP, &[], &[]],
    }
}

pub fn find(tables: &[&'static [Field]], key: &str) -> Option<&'static Field> {
    for table in tables {
        for field in *table {
            if same(field.name, key) {
                return Some(field);
            }
        }
    }
    None
}

/// Visits every step at every depth, parents first.
pub fn walk<'a>(steps: &'a [Node<'a>], depth: usize, custom_actions: &[String], visit: &mut dyn FnMut(Written<'a>)) {
    for node in steps {
        let step = Written::new(node, depth, custom_actions);
        visit(step);
        step.lists().for_each(|list| walk(list, depth + 1, custom_actions, visit));
    }
}
