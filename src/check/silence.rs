//! `# loop-sdk: ignore CODE, …` silences warnings in its own section, or in the whole file if it is above the steps.

use rustc_hash::FxHashSet;

use super::diagnostic::Findings;
use super::rules::unknown_code;
use super::{Diagnostic, Severity};
use crate::plan::files::Files;
use crate::syntax::document::heading;
use crate::syntax::lines::{self, Line};
use crate::syntax::span::Span;

const MARK: &str = "loop-sdk: ignore";

pub fn apply(files: &Files, diagnostics: &mut Vec<Diagnostic>) {
    let mut found = Findings::default();
    for (index, file) in files.list.iter().enumerate().filter(|(_, file)| file.document.source.contains(MARK)) {
        found.file = index;
        let source = file.document.source;
        // Section 0 is all that is above the first heading. A comment waits, as one just above a heading is about it.
        let (mut starts, mut silenced, mut waiting) = (vec![0], FxHashSet::default(), Vec::new());
        for Line { start: at, text: line, next } in lines::from(source, 0) {
            let codes = codes(line, at);
            if heading(line, at).is_some() {
                starts.push(at as u32);
            }
            let is_comment = line.starts_with('#') && !codes.is_empty();
            waiting.extend(codes.into_iter().filter(|code| unknown_code::check(*code, source, &mut found)));
            if !is_comment || next == source.len() {
                silenced.extend(waiting.drain(..).map(|code| (starts.len() - 1, code.text(source))));
            }
        }
        diagnostics.retain(|Diagnostic { file, code, severity, problem }| {
            let section = starts.partition_point(|start| *start <= problem.span.start) - 1;
            let is_silenced = silenced.contains(&(0, *code)) || silenced.contains(&(section, *code));
            !(*file == index && *severity == Severity::Warning && is_silenced)
        });
    }
    diagnostics.append(&mut found.list);
}

/// The codes are parted by commas. Whatever follows the last is the author's reason.
fn codes(line: &str, start: usize) -> Vec<Span> {
    let comment = line.split_once(MARK).filter(|(before, _)| before.trim_end().ends_with(['#', '/']));
    let mut codes = Vec::new();
    let mut next = comment.map(|(_, rest)| rest);
    while let Some(rest) = next.map(|rest| rest.trim_start_matches(' ')) {
        let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '-');
        codes.push(Span::new(start + line.len() - rest.len(), start + line.len() - after.len()));
        next = after.strip_prefix(',');
    }
    codes
}
