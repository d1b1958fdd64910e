//! Diagnostics for people and for programs.

use serde::Serialize;
use tsify::Tsify;

use super::rules::secret;
use super::{Diagnostic, Severity};
use crate::describe::needs::{self, LoopNeeds};
use crate::plan::files::Files;
use crate::syntax::document::Document;
use crate::syntax::lines::{self, Lines, Position, TextRange};
use crate::syntax::problem::{Fix, quote};
use crate::syntax::span::Span;

/// How many characters of a long line are shown before the carets, under them, and after them.
const WINDOW: usize = 60;

#[derive(Debug, Serialize, Tsify)]
pub struct CheckResult {
    /// True if nothing is an error.
    pub ok: bool,
    pub diagnostics: Vec<FileDiagnostic>,
    /// The diagnostics as a terminal shows them. Empty if there are none.
    pub report: String,
    /// Given if the loop needs a browser.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub browser: Option<LoopNeeds>,
    /// The paths of the file and of those that it reaches.
    pub files: Vec<String>,
}

#[derive(Debug, Serialize, Tsify)]
pub struct FileDiagnostic {
    pub file: String,
    #[tsify(type = "string")]
    pub code: &'static str,
    pub severity: Severity,
    pub message: String,
    pub range: TextRange,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<QuickFix>,
}

#[derive(Debug, Serialize, Tsify)]
pub struct QuickFix {
    /// For a menu.
    pub title: String,
    pub range: TextRange,
    pub text: String,
}

/// The message of the error that loading throws.
pub fn bullets(document: &Document, errors: &[Diagnostic]) -> String {
    let lines = Lines::new(document.source);
    let format = if document.is_flow { "flow" } else { ".loop file" };
    let mut message = format!("Invalid {format} ({}):", printable(document.name().unwrap_or("unnamed")));
    for Diagnostic { problem, .. } in errors {
        let Position { line, column, .. } = lines.position(problem.span.start);
        message += &format!("\n  - {} (line {line}, column {column})", printable(&problem.to_string()));
    }
    message
}

/// `diagnostics` are in the order that [`super::check`] gives.
pub fn located(files: &Files, diagnostics: &[Diagnostic]) -> Vec<FileDiagnostic> {
    let mut located = Vec::new();
    for group in diagnostics.chunk_by(|a, b| a.file == b.file) {
        let file = &files.list[group[0].file];
        let lines = Lines::new(file.document.source);
        let quick = |Fix { span, text }: &Fix| {
            let old = span.text(file.document.source);
            let verb = if span.start == span.end { "Add" } else { "Change to" };
            let title = match text.trim() {
                "" => "Remove it".into(),
                text if lines::texts(text).map(str::trim).eq(lines::texts(old.trim()).map(str::trim)) => {
                    "Indent it".into()
                }
                text if text.starts_with('"') => "Put it in quotes".into(),
                text if text.starts_with('|') => "Make it a | block".into(),
                text => format!("{verb} {}", quote(text)),
            };
            QuickFix { title, range: lines.range(*span), text: text.clone() }
        };
        located.extend(group.iter().map(|Diagnostic { code, severity, problem, .. }| FileDiagnostic {
            file: file.path.clone(),
            code,
            severity: *severity,
            message: problem.to_string(),
            range: lines.range(problem.span),
            fix: problem.fix.as_ref().map(quick),
        }));
    }
    located
}

pub fn result(files: &Files, diagnostics: &[Diagnostic], color: bool) -> CheckResult {
    let mut report = String::new();
    for group in diagnostics.chunk_by(|a, b| a.file == b.file) {
        let file = &files.list[group[0].file];
        let source = secret::masked(&file.document);
        let lines = Lines::new(file.document.source);
        for diagnostic in group {
            report += if report.is_empty() { "" } else { "\n" };
            report += &with_carets(diagnostic, &file.path, &source, &lines, color);
        }
    }
    CheckResult {
        ok: diagnostics.iter().all(|diagnostic| diagnostic.severity != Severity::Error),
        diagnostics: located(files, diagnostics),
        report,
        browser: needs::needs_browser(files).then(|| needs::of(files)),
        files: files.list.iter().map(|file| file.path.clone()).collect(),
    }
}

fn with_carets(diagnostic: &Diagnostic, path: &str, source: &str, lines: &Lines, color: bool) -> String {
    let Diagnostic { code, severity, problem, .. } = diagnostic;
    let paint = |style: &str, text: &str| if color { format!("\x1b[{style}m{text}\x1b[0m") } else { text.into() };
    let (word, tone) = if *severity == Severity::Error { ("error", "1;31") } else { ("warning", "1;33") };
    let Position { line, column, .. } = lines.position(problem.span.start);
    let (before, marked, after) = excerpt(source, lines.line(line), problem.span);
    let number = line.to_string();
    let margin = " ".repeat(number.len());
    let bar = paint("2", &format!("{margin} |"));
    let help = problem.help.as_ref().map_or_else(String::new, |help| format!(" {}", printable(help)));
    format!(
        "{}: {}\n{margin}{} {}:{line}:{column}\n{bar}\n{} {before}{marked}{after}\n{bar} {}{}\n",
        paint(tone, &format!("{word}[{code}]")),
        paint("1", &printable(&problem.message)),
        paint("2", "-->"),
        printable(path),
        paint("2", &format!("{number} |")),
        " ".repeat(width(&before)),
        paint(tone, &("^".repeat(width(&marked).max(1)) + &help)),
    )
}

/// The line before, within and after the span, each cut to the window.
fn excerpt(source: &str, line: Span, span: Span) -> (String, String, String) {
    let [start, end] = [span.start, span.end.max(span.start)].map(|offset| offset.clamp(line.start, line.end));
    let part = |start, end| Span { start, end }.text(source);
    let head = |text: &str| match text.char_indices().nth(WINDOW) {
        Some((cut, _)) => printable(&text[..cut]) + "…",
        None => printable(text),
    };
    let before = part(line.start, start);
    let before = match before.char_indices().nth_back(WINDOW - 1) {
        Some((cut @ 1.., _)) => format!("…{}", printable(&before[cut..])),
        _ => printable(before),
    };
    (before, head(part(start, end)), head(part(end, line.end)))
}

/// Keeps a file from moving the cursor, recolouring the terminal or reordering what it shows.
fn printable(text: &str) -> String {
    let shown = |c: char| match c {
        '\t' => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.chars().map(shown).collect()
}

/// Terminal columns, near enough to place a caret. Unicode's full tables would cost more than all the rules.
fn width(text: &str) -> usize {
    let columns = |c: char| match u32::from(c) {
        0x300..=0x36f | 0x200b..=0x200f | 0xfe00..=0xfe0f => 0,
        0x2e80..=0xa4cf | 0xac00..=0xd7a3 | 0xf900..=0xfaff | 0xff00..=0xff60 | 0x1f300..=0x3ffff => 2,
        _ => 1,
    };
    text.chars().map(columns).sum()
}
