//! Applying every fix, again and again, as mending one problem can bring another to light.

use serde::Serialize;
use tsify::Tsify;

use super::render::{self, FileDiagnostic};
use super::{Diagnostic, Options};
use crate::plan;
use crate::plan::files::Files;
use crate::syntax::document::Document;
use crate::syntax::problem::Fix;

const MOST_ROUNDS: usize = 20;

#[derive(Debug, Serialize, Tsify)]
pub struct FixResult {
    pub text: String,
    /// The new text of each other file that changed.
    pub others: Vec<FixedFile>,
    /// What was mended. A position is in the text as it stood at that moment.
    pub fixed: Vec<FileDiagnostic>,
}

#[derive(Debug, Serialize, Tsify)]
pub struct FixedFile {
    pub file: String,
    pub text: String,
}

pub fn all(original: &Files, options: &Options, run_vars: Option<&[String]>) -> FixResult {
    let mut texts: Vec<String> = original.list.iter().map(|file| file.document.source.into()).collect();
    let index_of = |path: &str| original.list.iter().position(|file| file.path == path);
    let mut fixed = Vec::new();
    for _ in 0..MOST_ROUNDS {
        let entry = if original.entry().is_flow { Document::parse_flow(&texts[0]) } else { plan::parse(&texts[0]) };
        let files = Files::follow(&original.list[0].path, entry, options.custom_actions, &|path, _| {
            Ok(plan::parse(&texts[index_of(path).ok_or_else(String::new)?]))
        });
        let found = apart(super::check(&files, options, run_vars));
        if found.is_empty() {
            break;
        }
        fixed.append(&mut render::located(&files, &found));
        let mut changed = Vec::new();
        for group in found.chunk_by(|a, b| a.file == b.file) {
            let file = &files.list[group[0].file];
            let text = apply(file.document.source, &mut group.iter().filter_map(|it| it.problem.fix.as_ref()));
            changed.extend(index_of(&file.path).map(|index| (index, text)));
        }
        changed.into_iter().for_each(|(index, text)| texts[index] = text);
    }
    let text = std::mem::take(&mut texts[0]);
    let others = original.list.iter().zip(texts).skip(1).filter(|(file, text)| file.document.source != text);
    FixResult { text, others: others.map(|(file, text)| FixedFile { file: file.path.clone(), text }).collect(), fixed }
}

/// Those whose fixes are in order and do not touch. The rest wait for the next round.
fn apart(mut found: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut last = None;
    found.retain(|Diagnostic { file, problem, .. }| {
        let fix = problem.fix.as_ref().filter(|fix| Some((*file, fix.span.start)) > last);
        fix.map(|fix| last = Some((*file, fix.span.end))).is_some()
    });
    found
}

/// The fixes must be in order, and must not overlap.
pub fn apply(source: &str, fixes: &mut dyn Iterator<Item = &Fix>) -> String {
    let (mut text, mut done) = (String::new(), 0);
    for fix in fixes {
        text += source.get(done..fix.span.start as usize).unwrap_or_default();
        text += &fix.text;
        done = fix.span.end as usize;
    }
    text + source.get(done..).unwrap_or_default()
}
