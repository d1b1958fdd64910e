//! The parts of some text that could be the value or the list that it gives. It takes one pass.

use std::ops::Range;

use serde_json::value::RawValue;

use super::json_text;
use crate::syntax::markdown;

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Json,
    /// Meant as JSON, with what is wrong with it.
    Broken(String),
    /// A Markdown list, or a block of lines.
    Lines,
}

#[derive(Clone, Debug)]
pub struct Candidate<'a> {
    pub content: Content,
    pub text: &'a str,
    /// Its place, with its fences.
    pub place: Range<usize>,
    /// False for JSON within a sentence and for a block of code, which may be only examples.
    pub stands_out: bool,
}

impl Candidate<'_> {
    /// What comes before and after it in the text where it was found.
    pub fn around<'a>(&self, whole: &'a str) -> [&'a str; 2] {
        [whole[..self.place.start].trim(), whole[self.place.end..].trim()]
    }

    pub fn ends_line(&self, whole: &str) -> bool {
        ends_line(&whole[self.place.end..])
    }

    /// Whether its line has only blank lines next to it.
    pub fn is_in_own_paragraph(&self, whole: &str) -> bool {
        let neighbours = [whole[..self.place.start].rsplit('\n').nth(1), whole[self.place.end..].split('\n').nth(1)];
        neighbours.into_iter().flatten().all(|line| line.trim().is_empty())
    }

    /// Lines that could be items in place of another candidate.
    pub fn rival(text: &str) -> Candidate<'_> {
        Candidate { content: Content::Lines, text, place: 0..0, stands_out: true }
    }
}

/// What to look for. Each takes in the one before.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    CodeBlocks,
    JsonInProse,
    MarkdownLists,
}

pub fn of(text: &str, search: Search) -> Vec<Candidate<'_>> {
    let mut scanner = Scanner { text, at: 0, found: Vec::new() };
    while let Some(line) = scanner.line() {
        if let Some(marks) = markdown::fence(line.trim()) {
            scanner.code_block(line, marks, search);
        } else if search == Search::CodeBlocks {
            scanner.at += line.len();
        } else if search == Search::MarkdownLists && markdown::list_item(line).is_some() {
            scanner.markdown_list(line);
        } else if !scanner.json_lines() {
            scanner.prose(line);
        }
    }
    scanner.found
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    found: Vec<Candidate<'a>>,
}

impl<'a> Scanner<'a> {
    /// The rest of the current line, with its end.
    fn line(&self) -> Option<&'a str> {
        self.text[self.at..].split_inclusive('\n').next()
    }

    /// Moves past the lines that `belongs` accepts, and gives them.
    fn take_lines(&mut self, belongs: &dyn Fn(&str) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.text[start..].split_inclusive('\n').take_while(|it| belongs(it)).map(str::len).sum::<usize>();
        &self.text[start..self.at]
    }

    fn add(&mut self, content: Content, text: &'a str, start: usize, stands_out: bool) {
        self.found.push(Candidate { content, text, place: start..self.at, stands_out });
    }

    /// Moves past a code block, and gives its lines. No JSON string spans lines, so backticks inside one cannot end a
    /// block. One that is never closed runs to the end.
    fn take_block(&mut self, opening: &str, marks: &str) -> &'a str {
        self.at += opening.len();
        let lines = self.take_lines(&|line| !markdown::closes(line.trim(), marks));
        self.at += self.line().map_or(0, str::len);
        lines
    }

    fn code_block(&mut self, opening: &str, marks: &str, search: Search) {
        let (start, language) = (self.at, language(opening, marks));
        let lines = self.take_block(opening, marks);
        let body = lines.trim();
        match (language.as_str(), json_text::problem(body)) {
            ("json" | "", None) => self.add(Content::Json, body, start, true),
            (_, Some(_)) if body.contains('\n') && body.lines().all(is_record) => {
                self.add(Content::Lines, body, start, true)
            }
            (_, Some(problem)) if language == "json" || language.is_empty() && looks_like_json(body) => {
                self.add(Content::Broken(problem), body, start, true)
            }
            (_, None) if body.starts_with(['[', '{']) => self.add(Content::Json, body, start, false),
            // An array with comments or single quotes. Its lines are no items.
            (_, Some(problem)) if search == Search::MarkdownLists && body.starts_with('[') && looks_like_json(body) => {
                self.add(Content::Broken(problem), body, start, false)
            }
            _ => self.add(Content::Lines, lines.trim_end(), start, !is_code(&language)),
        }
    }

    /// Code under an item is part of it. A block of JSON or text is a candidate of its own, as after "2. The result:".
    /// Bullets after numbers, or numbers after bullets, are another list.
    fn markdown_list(&mut self, first: &str) {
        let (start, indent) = (self.at, markdown::indent(first));
        let is_numbered = |line: &str| line.trim_start().starts_with(|c: char| c.is_ascii_digit());
        let has_numbers = is_numbered(first);
        while let Some(line) = self.line() {
            let is_inside = markdown::indent(line) > indent;
            let is_item = markdown::list_item(line).is_some() && is_numbered(line) == has_numbers;
            match markdown::fence(line.trim()) {
                None if is_inside || is_item || line.trim().is_empty() => self.at += line.len(),
                Some(marks) if is_inside && is_code(&language(line, marks)) => {
                    self.take_block(line, marks);
                }
                _ => break,
            }
        }
        self.add(Content::Lines, self.text[start..self.at].trim_end(), start, true);
    }

    /// Several lines of which each is an object or an array.
    fn json_lines(&mut self) -> bool {
        let start = self.at;
        let is_line_start = start == 0 || self.text[..start].ends_with('\n');
        let lines = if is_line_start { self.take_lines(&is_record).trim() } else { "" };
        if lines.contains('\n') {
            self.add(Content::Lines, lines, start, true);
            // Where one value is wanted, each of them could be it.
            lines.lines().for_each(|line| self.add(Content::Json, line.trim(), start, false));
        } else {
            self.at = start;
        }
        self.at > start
    }

    /// Moves to the end of the line, or of the line on which a value that starts in it ends.
    fn prose(&mut self, line: &'a str) {
        let (start, mut end) = (self.at, self.at + line.len());
        if !line.trim_start().starts_with(['[', '{']) && json_text::problem(line).is_none() {
            self.at = end;
            return self.add(Content::Json, line.trim(), start, false);
        }
        while let Some(offset) = self.text[self.at..end].find(['[', '{']) {
            self.at += offset;
            self.value();
            if self.at > end {
                end = self.at + self.line().map_or(0, str::len);
            }
        }
        self.at = end;
    }

    /// Reads from a `[` or `{` for as long as it is JSON.
    fn value(&mut self) {
        let (start, rest) = (self.at, &self.text[self.at..]);
        let before = self.text[..start].trim_end_matches(is_mark);
        let is_set_off = before.is_empty() || before.ends_with(['\n', ':']);
        let is_word_start = is_set_off || before.len() < start;
        match serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>().next() {
            Some(Ok(value)) => {
                let json = value.get();
                self.at += json.len();
                // "See [1]", "[ ]" and "an empty {}" are prose, but a closing "so the list is []." is not.
                let is_last = || self.text[self.at..].chars().all(|c| is_mark(c) || matches!(c, '.' | '\n'));
                let is_telling = (json.contains(['"', ',']) || json == "[]" && is_last()) && is_word_start;
                let stands_out = is_set_off && ends_line(&self.text[self.at..]) || json.contains('\n');
                if stands_out || is_telling {
                    self.add(Content::Json, json, start, stands_out);
                }
            }
            Some(Err(error)) => {
                let lines: usize = rest.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
                let read = &rest[..rest.floor_char_boundary((lines + error.column()).saturating_sub(1).max(1))];
                self.at += read.len();
                // Otherwise a whole value inside one that was cut short would be taken for the answer.
                if is_word_start && (looks_like_json(rest) || error.is_eof()) {
                    self.add(Content::Broken(error.to_string()), rest, start, is_set_off || read.contains('\n'));
                }
            }
            None => self.at += 1,
        }
    }
}

fn language(opening: &str, marks: &str) -> String {
    opening.trim()[marks.len()..].trim().to_ascii_lowercase()
}

fn is_code(language: &str) -> bool {
    !matches!(language, "" | "json" | "text" | "txt" | "plaintext")
}

/// Space, or Markdown's marks for code and emphasis.
fn is_mark(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r' | '`' | '*')
}

fn ends_line(rest: &str) -> bool {
    let rest = rest.trim_start_matches(|c| is_mark(c) || c == '.');
    rest.is_empty() || rest.starts_with('\n')
}

fn is_record(line: &str) -> bool {
    line.trim_start().starts_with(['[', '{']) && json_text::problem(line).is_none()
}

/// `["a"`, `{a:` and `['a'` do. `[draft] title` and `{id}/page.tsx` do not.
fn looks_like_json(text: &str) -> bool {
    let inside = text.trim_start_matches(|c: char| c.is_whitespace() || c == '[' || c == '{');
    let opening = &text[..text.len() - inside.len()];
    let has_key = opening.contains('{') && inside.trim_start_matches(char::is_alphanumeric).starts_with(':');
    text.starts_with(['[', '{']) && (inside.starts_with(['"', '\'']) || opening.contains('\n') || has_key)
}

fn is_sentence(line: &str) -> bool {
    let line = line.trim().trim_end_matches(['*', '_']);
    line.starts_with(['#', '>', '*']) || !line.ends_with(|c: char| c.is_alphanumeric() || "/`".contains(c))
}

fn is_path(line: &str) -> bool {
    !line.contains(' ') && line.contains(['/', '.'])
}

/// The one paragraph of paths in a reply whose other lines are all sentences.
pub fn paths_in_prose(reply: &str) -> Option<Candidate<'_>> {
    let is_name = |line: &str| is_path(line.trim()) && !line.trim_end().ends_with(['.', '!', '?', ':', '。', '：']);
    let is_prose = |line: &str| is_sentence(line) && !is_name(line);
    let mut scanner = Scanner { text: reply, at: 0, found: Vec::new() };
    let start = scanner.take_lines(&is_prose).len();
    let text = scanner.take_lines(&is_name).trim_end();
    let paths = Candidate { content: Content::Lines, text, place: start..start + text.len(), stands_out: true };
    (!text.is_empty() && paths.is_in_own_paragraph(reply) && reply[scanner.at..].lines().all(is_prose)).then_some(paths)
}

/// The plain lines after a line such as "Here are the files:", without a sentence that signs off.
pub fn introduced_lines(reply: &str) -> Option<Candidate<'_>> {
    let introduces = |line: &str| line.trim_end().trim_end_matches('*').ends_with(':');
    let mut scanner = Scanner { text: reply, at: 0, found: Vec::new() };
    scanner.take_lines(&|line| is_sentence(line) && !introduces(line));
    scanner.at += scanner.line().filter(|line| introduces(line))?.len();
    scanner.take_lines(&|line| line.trim().is_empty());
    let start = scanner.at;
    let paragraph = scanner.take_lines(&|line| !line.trim().is_empty());
    if paragraph.lines().any(is_sentence) || !reply[scanner.at..].lines().all(is_sentence) {
        scanner.at = reply.len();
    }
    let lines = reply[start..scanner.at].trim();
    scanner.add(Content::Lines, lines, start, true);
    scanner.found.pop().filter(|_| !lines.is_empty() && !lines.lines().any(introduces))
}

/// The lines around a list that are not prose, such as file names with no marker. They may be items too.
pub fn unmarked_items<'a>(reply: &'a str, list: &Candidate) -> Vec<Candidate<'a>> {
    let around = list.around(reply).into_iter().flat_map(str::lines);
    let lines: Vec<&str> = around.filter(|line| !is_sentence(line)).map(str::trim).collect();
    let are_items = lines.len() > 2 || lines.iter().any(|line| is_path(line));
    lines.into_iter().filter(|_| are_items).map(Candidate::rival).collect()
}
