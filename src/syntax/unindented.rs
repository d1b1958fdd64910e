//! Text that was pasted under `prompt: |` and not indented. YAML reads its lines as fields, and its `## ` headings start
//! steps, which would make a problem of each. This finds where the text ends, so that it is one problem with one fix.

use super::document::Vocabulary;
use super::lines::{self, Line};
use super::problem::{Problem, nearest, quote};
use super::span::Span;
use super::template::{is_name, is_name_char};

pub struct Found {
    /// One for each block.
    pub problems: Vec<Problem>,
    /// Where the next step's heading starts, or the end of the source.
    pub end: usize,
}

/// Searches the section whose fields begin at `start`. It goes by guesswork, so it is for a section that is wrong anyway.
pub fn find(source: &str, start: usize, words: &Vocabulary) -> Option<Found> {
    let (mut problems, mut end) = (Vec::new(), start);
    let mut has_table = false;
    while let Some(line) = lines::from(source, end).next().filter(|line| line.heading().is_none()) {
        end = line.next;
        let Some(field) = Field::of(line) else { continue };
        if field.key == "action" {
            has_table = (words.is_action)(field.value.trim_matches(['"', '\'']));
        }
        if field.opens_block() {
            let block = Block::new(source, field, has_table, words);
            end = block.end;
            if let Some(text) = block.stray_text() {
                problems.push(block.problem(&text));
                end = text[text.len() - 1].0.next;
            }
        }
    }
    (!problems.is_empty()).then_some(Found { problems, end })
}

/// A line that looks like `key: value` or `- key: value`.
#[derive(Clone, Copy)]
struct Field<'a> {
    line: Line<'a>,
    column: usize,
    key: &'a str,
    /// Without its comment.
    value: &'a str,
}

impl<'a> Field<'a> {
    fn of(line: Line<'a>) -> Option<Self> {
        let text = line.text.trim_start_matches([' ', '-']);
        let (key, value) = text.split_once(':')?;
        let is_field = (is_name(key) || key == "<<") && value.chars().next().is_none_or(char::is_whitespace);
        let value = value.split_once(" #").map_or(value, |(value, _)| value).trim();
        is_field.then_some(Self { line, column: line.text.len() - text.len(), key, value })
    }

    fn opens_block(self) -> bool {
        let marks = self.value.strip_prefix(['|', '>']);
        marks.is_some_and(|marks| marks.chars().all(|c| c.is_ascii_digit() || c == '-' || c == '+'))
    }

    /// `Note: …` is prose.
    fn is_lowercase(self) -> bool {
        !self.key.starts_with(|c: char| c.is_ascii_uppercase())
    }
}

/// A `|` or `>` block, as far as YAML reads it.
struct Block<'a> {
    source: &'a str,
    field: Field<'a>,
    /// The step has a built-in action, so its fields are known.
    has_table: bool,
    words: &'a Vocabulary,
    indent: usize,
    /// How many lines of text it has. An editor indents only the first line of a paste.
    count: usize,
    end: usize,
}

/// Each line, and whether it is inside a code fence.
type Text<'a> = Vec<(Line<'a>, bool)>;

impl<'a> Block<'a> {
    fn new(source: &'a str, field: Field<'a>, has_table: bool, words: &'a Vocabulary) -> Self {
        let (mut indent, mut count, mut end) = (None, 0, field.line.next);
        for line in lines::from(source, end) {
            if !is_blank(line) {
                if indent_of(line) < indent.unwrap_or(field.column + 1) {
                    break;
                }
                indent.get_or_insert(indent_of(line));
                count += 1;
            }
            end = line.next;
        }
        Self { source, field, has_table, words, indent: indent.unwrap_or(field.column + 2), count, end }
    }

    /// The lines after the block that were meant to be in it.
    fn stray_text(&self) -> Option<Text<'a>> {
        let mut text = self.up_to_next_field(true).or_else(|| self.up_to_next_field(false))?;
        // A rule or a comment at the end is about what comes next.
        let has_prose = text.iter().any(|(line, _)| !is_filler(*line));
        while text.pop_if(|(line, _)| is_blank(*line) || has_prose && is_filler(*line)).is_some() {}
        let is_text = match self.count {
            0 => has_prose || self.field.key == "prompt",
            // After a sound block, `Retries: 3` or the end of a code fence is a slip of another kind.
            _ => text.iter().any(|&(line, is_fenced)| {
                is_fenced || !is_filler(line) && Field::of(line).is_none() && fence_marks(line).is_none()
            }),
        };
        (is_text && !text.is_empty()).then_some(text)
    }

    /// The lines up to where the step's fields, or the next step, begin. None if a fence that it heeds is never closed.
    fn up_to_next_field(&self, heeds_fences: bool) -> Option<Text<'a>> {
        let mut text = Text::new();
        let mut fence: Option<&str> = None;
        // Where a run of fields began. They are the step's own, unless more prose follows.
        let mut fields = None;
        let mut has_prose = self.count == 0;
        for line in lines::from(self.source, self.field.line.next) {
            let is_fenced = fence.is_some();
            if let Some((marks, language)) = fence_marks(line).filter(|_| heeds_fences) {
                match fence {
                    None => fence = Some(marks),
                    Some(open) if marks.starts_with(open) => fence = language.is_empty().then_some(None)?,
                    Some(_) => {}
                }
            }
            if line.start < self.end {
                continue;
            }
            let field = Field::of(line).filter(|field| !is_fenced && field.column <= self.field.column);
            if let Some(name) = line.heading().filter(|_| !is_fenced) {
                let is_unlikely = !has_prose && (self.count > 1 || is_usual_name(name.text(self.source)));
                if is_unlikely || self.is_step(line) {
                    break;
                }
                (fields, has_prose) = (None, true);
            } else if let Some(field) = field.filter(|field| self.is_known(*field) || field.opens_block()) {
                fields.get_or_insert(text.len());
                if field.opens_block() || text.iter().all(|(line, _)| is_filler(*line)) {
                    break;
                }
            } else if is_fenced || !(is_filler(line) || fields.is_some() && goes_on_with_fields(line)) {
                (fields, has_prose) = (None, true);
            }
            text.push((line, is_fenced));
        }
        text.truncate(fields.unwrap_or(text.len()));
        fence.is_none().then_some(text)
    }

    fn is_known(&self, field: Field) -> bool {
        let is_item = indent_of(field.line) < field.column;
        let is_in_table = || {
            field.key == "<<"
                || field.key.contains(|c: char| c.is_ascii_uppercase())
                || nearest(field.key, &mut (self.words.step_fields)().into_iter()).is_some()
        };
        match is_item {
            true => matches!(field.key, "name" | "action"),
            false => field.is_lowercase() && (!self.has_table || is_in_table()),
        }
    }

    /// Whether what follows a heading is a step's fields.
    fn is_step(&self, heading: Line) -> bool {
        let body = lines::from(self.source, heading.next).take_while(|line| line.heading().is_none());
        let mut body = body.filter(|line| !is_filler(*line)).peekable();
        let Some(&first) = body.peek() else { return false };
        if first.text.starts_with('{') {
            return body.any(|line| line.text.contains("action"));
        }
        let is_action = |field: Field| {
            field.column == indent_of(first) && nearest(field.key, &mut ["action"].into_iter()).is_some()
        };
        Field::of(first).is_some_and(|field| field.is_lowercase() && field.column == indent_of(first))
            && (heading.heading().is_some_and(|name| is_usual_name(name.text(self.source)))
                || body.filter_map(Field::of).any(is_action))
    }

    fn problem(&self, text: &Text) -> Problem {
        let (first, last) = (text[0].0, text[text.len() - 1].0);
        let least = text.iter().filter(|(line, _)| !is_blank(*line)).map(|(line, _)| indent_of(*line)).min();
        let spaces = " ".repeat(self.indent - least.unwrap_or_default());
        let mut indented = String::new();
        for (line, _) in text {
            indented += if line.text.is_empty() { "" } else { &spaces };
            indented += &self.source[line.start..line.next.min(last.end())];
        }
        let header = quote(&format!("{}: {}", self.field.key, self.field.value));
        let which = match text.len() {
            1 => "this line".into(),
            count => format!("the {count} lines from here on"),
        };
        Problem::new(first.span(), format!("the text under {header} is not indented"))
            .help(format!("indent {which}, so that YAML reads all of it as text"))
            .fix(Span::new(first.start, last.end()), indented)
            .fixable_unless(text.iter().any(|(line, is_fenced)| !is_fenced && may_set_limit(line.text, self.words)))
    }
}

fn indent_of(line: Line) -> usize {
    line.text.len() - line.text.trim_start_matches(' ').len()
}

fn is_blank(line: Line) -> bool {
    line.text.trim().is_empty()
}

/// It means nothing to YAML: a blank line, a comment or a rule.
fn is_filler(line: Line) -> bool {
    is_blank(line) || line.is_rule() || line.text.trim_start().starts_with('#') && line.heading().is_none()
}

fn goes_on_with_fields(line: Line) -> bool {
    line.text.starts_with([' ', ']', '}'])
        || line.text.starts_with("- ")
        || Field::of(line).is_some_and(Field::is_lowercase)
}

/// Steps are named like `fix-tests`, and Markdown's headings like `Context`.
fn is_usual_name(name: &str) -> bool {
    is_name(name) && !name.starts_with(|c: char| c.is_ascii_uppercase())
}

/// The backticks or tildes that start a line, if there are three or more, and what follows them.
fn fence_marks(line: Line<'_>) -> Option<(&str, &str)> {
    let text = line.text.trim();
    let mark = text.chars().next().filter(|mark| matches!(mark, '`' | '~'))?;
    let (marks, rest) = text.split_at(text.len() - text.trim_start_matches(mark).len());
    (marks.len() >= 3 && !rest.contains(mark)).then_some((marks, rest))
}

/// A fix must never turn `tools: [Read]`, or a slip such as `tools [Read]`, into part of a prompt.
fn may_set_limit(line: &str, words: &Vocabulary) -> bool {
    let line = line.trim_start();
    let (word, rest) = line.split_at(line.find(|c| !is_name_char(c)).unwrap_or(line.len()));
    let is_list = rest.trim_start_matches([':', ' ', '=']).starts_with('[');
    (is_list || rest.starts_with(':'))
        && (words.limits)().iter().any(|name| *name == word || is_list && name.eq_ignore_ascii_case(word))
}
