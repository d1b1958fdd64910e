//! What the format can say and this engine cannot carry out. Running without it would lift a limit or skip work, so a
//! loop that asks for any of it does not start.

use super::table::{self, Field, Verb};
use super::written::{self, walk};
use super::{mode, read};
use crate::syntax::document::Document;
use crate::syntax::span::Span;
use crate::syntax::tree::Node;

pub fn is_runnable(verb: Verb) -> bool {
    !matches!(verb, Verb::Codex | Verb::Agent | Verb::Send | Verb::Browser)
}

/// The value of [`super::Plan::unavailable`].
pub fn list(document: &Document, custom_actions: &[String]) -> Vec<(String, Span)> {
    let meta = &document.meta;
    let mut found = Vec::new();
    for (key, is_asked) in [("worktree", read::is_set(meta, "worktree")), ("onSuccess", mode::ships(meta))] {
        if let Some(node) = meta.get(key).filter(|_| is_asked) {
            found.push((format!("\"{key}: {}\"", node.text().unwrap_or_default()), node.span));
        }
    }
    reserved_fields(meta, &[table::FRONT_MATTER], &mut found);
    walk(&document.steps, 0, custom_actions, &mut |step| {
        if let Some(action) = step.builtin.filter(|action| !is_runnable(action.verb)) {
            found.push((format!("action \"{}\"", action.name), step.span_of("action")));
        }
        reserved_fields(step.node, &step.tables(), &mut found);
        if let Some(schema) = step.node.get("expect").and_then(|expect| expect.get("schema")) {
            found.push(("field \"expect.schema\"".into(), schema.span));
        }
    });
    found
}

fn reserved_fields(map: &Node, tables: &[&'static [Field]], found: &mut Vec<(String, Span)>) {
    for entry in map.entries() {
        if written::find(tables, &entry.key).is_some_and(|field| field.reserved) {
            found.push((format!("field \"{}\"", entry.key), entry.key_span));
        }
    }
}
