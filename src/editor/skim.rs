//! A `.loop` file line by line, as a reader skims it. Unlike parsing, this makes sense of any text.

use crate::syntax::document::heading;
use crate::syntax::lines::{self, BREAKS};
use crate::syntax::span::Span;
use crate::syntax::template::is_name_char;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Region {
    Start,
    FrontMatter,
    Prose,
    Step,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// `---`.
    Rule,
    Heading,
    Prose,
    Yaml,
    /// It goes on with a value from a line above.
    Text,
}

#[derive(Clone, Copy)]
pub struct Line {
    /// Without its line break.
    pub span: Span,
    pub region: Region,
    pub role: Role,
    /// How many spaces it starts with.
    pub indent: u32,
    /// Where its content starts, after any `- `.
    pub column: u32,
    pub key: Option<Span>,
    /// Up to any comment.
    pub value: Span,
}

impl Line {
    pub fn is_item(&self) -> bool {
        self.column > self.indent
    }

    pub fn is_blank(&self) -> bool {
        !self.is_item() && self.key.is_none() && self.value.start == self.value.end
    }
}

/// `start` is 0, or the start of a heading.
pub fn lines(source: &str, start: usize) -> impl Iterator<Item = Line> {
    let mut region = if start == 0 { Region::Start } else { Region::Step };
    // Lines that are indented more than this go on with the last value.
    let mut open: Option<u32> = None;
    // The cursor can be on the empty line at the end.
    let last = (source.is_empty() || source.ends_with(BREAKS)).then(|| lines::Line::at(source, source.len()));
    lines::from(source, start).chain(last).map(move |lines::Line { start: at, text, .. }| {
        let content = text.trim_start_matches([' ', '\t', '\u{feff}']);
        let indent = (text.len() - content.len()) as u32;
        let span = Span::new(at, at + text.len());
        let value = Span { start: span.start + indent, ..span };
        let mut line = Line { span, region, role: Role::Yaml, indent, column: indent, key: None, value };
        if open.is_some_and(|column| indent > column) {
            line.role = Role::Text;
        } else if content.trim_end() == "---" {
            line.role = Role::Rule;
            region = match region {
                Region::Start => Region::FrontMatter,
                Region::FrontMatter => Region::Prose,
                same => same,
            };
            open = None;
        } else if region != Region::FrontMatter && heading(text, at).is_some() {
            (line.role, region, open) = (Role::Heading, Region::Step, None);
        } else if matches!(region, Region::Start | Region::Prose) {
            line.role = Role::Prose;
        } else if !content.is_empty() {
            read_yaml(&mut line, content);
            let has_value = line.value.start < line.value.end && !line.value.text(source).starts_with('&');
            open = has_value.then_some(if line.key.is_some() { line.column } else { indent });
        }
        line
    })
}

fn read_yaml(line: &mut Line, mut rest: &str) {
    while let Some(item) = rest.strip_prefix("- ") {
        rest = item.trim_start_matches(' ');
    }
    let offset = |rest: &str| line.span.end - rest.len() as u32;
    line.column = offset(rest) - line.span.start;
    let after_key = rest.trim_start_matches(is_name_char);
    if let Some(value) = after_key
        .strip_prefix(':')
        .filter(|it| after_key.len() < rest.len() && it.chars().next().is_none_or(char::is_whitespace))
    {
        line.key = Some(Span { start: offset(rest), end: offset(after_key) });
        rest = value.trim_start_matches([' ', '\t']);
    }
    let quoted = rest
        .chars()
        .next()
        .filter(|mark| matches!(mark, '"' | '\''))
        .map(|mark| rest.rfind(mark).filter(|end| *end > 0).unwrap_or(rest.len()));
    let from = quoted.unwrap_or_default();
    // After a closing quote or bracket, a comment needs no space before it.
    let is_flow = rest.starts_with(['[', '{']);
    let comment = rest[from..].match_indices('#').map(|(at, _)| from + at).find(|at| {
        let before = &rest[..*at];
        before.is_empty()
            || before.ends_with(' ')
            || quoted.is_some_and(|end| end + 1 == *at)
            || is_flow && before.ends_with([']', '}'])
    });
    line.value = Span { start: offset(rest), end: offset(&rest[comment.unwrap_or(rest.len())..]) };
}
