//! Flows: skills chained in a JSONC file. They lower to the same [`Plan`] as a `.loop` file.

mod check;
mod lower;
pub mod table;

pub use check::all as check;
pub use lower::{Skills, instruction, lower};

use crate::check::{Severity, render};
use crate::plan::Plan;
use crate::syntax::document::Document;

/// The error lists every problem, with its line and column.
pub fn parse(text: &str) -> Result<Document<'_>, String> {
    let document = Document::parse_flow(text);
    let mut diagnostics = check(&document, None, &[]);
    diagnostics.retain(|diagnostic| diagnostic.severity == Severity::Error);
    if diagnostics.is_empty() { Ok(document) } else { Err(render::bullets(&document, &diagnostics)) }
}

pub fn load(text: &str, skills: Skills) -> Result<Plan, String> {
    Ok(lower(&parse(text)?.meta, text, skills))
}
