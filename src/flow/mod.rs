//! Flows: skills chained in a JSONC file. They lower to the same [`Plan`] as a `.loop` file.

mod check;
mod lower;
pub mod table;

pub use lower::{Skills, instruction};

use crate::check::render::{self, CheckResult};
use crate::check::{Diagnostic, Severity};
use crate::plan::Plan;
use crate::plan::files::Files;
use crate::syntax::document::Document;
use crate::syntax::jsonc;
use crate::syntax::tree::Node;

/// Every problem in a flow. `run_vars` is as in [`crate::check::check`].
pub fn check(path: &str, text: &str, run_vars: Option<&[String]>, color: bool) -> CheckResult {
    let (document, diagnostics) = read(text, run_vars);
    let mut files = Files::single(Document { meta: Node::from_json(&crate::Json::Null), ..document });
    files.list[0].path = path.into();
    render::result(&files, &diagnostics, color)
}

/// The flow's tree. The error lists every problem, with its line and column.
pub fn parse(text: &str) -> Result<Node<'_>, String> {
    let (document, mut diagnostics) = read(text, None);
    diagnostics.retain(|diagnostic| diagnostic.severity == Severity::Error);
    if diagnostics.is_empty() {
        Ok(document.meta)
    } else {
        Err(render::bullets(&document, &diagnostics).replacen(".loop file", "flow", 1))
    }
}

pub fn load(text: &str, skills: Skills) -> Result<Plan, String> {
    Ok(lower::lower(&parse(text)?, text, skills))
}

/// The whole flow stands as the document's front matter.
fn read<'a>(source: &'a str, run_vars: Option<&[String]>) -> (Document<'a>, Vec<Diagnostic>) {
    let (meta, problems) = jsonc::read(source);
    let document = Document { source, meta, steps: Vec::new(), stray_keys: Vec::new(), problems };
    let diagnostics = check::all(&document, run_vars);
    (document, diagnostics)
}
