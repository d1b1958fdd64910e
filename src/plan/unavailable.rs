//! What the format can say and this engine cannot carry out. Running without it would lift a limit or skip work, so a
//! loop that asks for any of it does not start.

use super::table::{self, Field};
use super::written::{self, walk};
use crate::syntax::document::Document;
use crate::syntax::span::Span;
use crate::syntax::tree::Node;

/// The value of [`super::Plan::unavailable`].
pub fn list(document: &Document, custom_actions: &[String]) -> Vec<(String, Span)> {
    let meta = &document.meta;
    let mut found = Vec::new();
    reserved_fields(meta, &[table::FRONT_MATTER], &mut found);
    walk(&document.steps, 0, custom_actions, &mut |step| {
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
