//! Lines, and byte offsets to lines and columns. A line ends at LF, CRLF or a bare CR, as it does in YAML and in editors.

use serde::Serialize;
use tsify::Tsify;

use super::bytes;
use super::span::Span;

/// The line and column count from 1, and the offset from 0. The last two count UTF-16 code units, as JS does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Tsify)]
pub struct Position {
    pub line: usize,
    pub column: usize,
    pub offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Tsify)]
pub struct TextRange {
    pub start: Position,
    pub end: Position,
}

pub const BREAKS: [char; 2] = ['\n', '\r'];

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub start: usize,
    /// Without its line break.
    pub text: &'a str,
    /// Where the next line starts.
    pub next: usize,
}

impl<'a> Line<'a> {
    /// The rest of the line that holds `start`.
    #[inline(always)]
    pub fn at(source: &'a str, start: usize) -> Self {
        let end = bytes::find_line_break(source, start).unwrap_or(source.len());
        let is_pair = matches!(source.as_bytes()[end..], [b'\r', b'\n', ..]);
        Self { start, text: &source[start..end], next: source.len().min(end + 1 + usize::from(is_pair)) }
    }

    pub fn end(self) -> usize {
        self.start + self.text.len()
    }

    pub fn span(self) -> Span {
        Span::new(self.start, self.end())
    }
}

/// The lines from `start` on. No empty line follows the last line break.
pub fn from(source: &str, mut start: usize) -> impl Iterator<Item = Line<'_>> {
    std::iter::from_fn(move || {
        if start >= source.len() {
            return None;
        }
        let line = Line::at(source, start);
        start = line.next;
        Some(line)
    })
}

/// As `str::lines`, which does not know a bare CR.
pub fn texts(text: &str) -> impl Iterator<Item = &str> {
    from(text, 0).map(|line| line.text)
}

const BLOCK: usize = 256;

pub struct Lines<'a> {
    source: &'a str,
    starts: Vec<usize>,
    /// The UTF-16 length of all that is before each block of bytes, so that a long line is not counted twice.
    units: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(source: &'a str) -> Self {
        let mut starts = vec![source.len() - source.trim_start_matches('\u{feff}').len()];
        starts.extend(from(source, starts[0]).filter(|line| line.end() < line.next).map(|line| line.next));
        let mut units = vec![0];
        for (index, block) in source.as_bytes().chunks(BLOCK).enumerate() {
            units.push(units[index] + utf16_length(block));
        }
        Self { source, starts, units }
    }

    pub fn position(&self, offset: u32) -> Position {
        let offset = (offset as usize).clamp(self.starts[0], self.source.len());
        let line = self.starts.partition_point(|start| *start <= offset);
        let units = self.units(offset);
        Position { line, column: units - self.units(self.starts[line - 1]) + 1, offset: units }
    }

    pub fn range(&self, span: Span) -> TextRange {
        TextRange { start: self.position(span.start), end: self.position(span.end) }
    }

    /// The UTF-16 length of all that is before a byte.
    pub fn units(&self, at: usize) -> usize {
        self.units[at / BLOCK] + utf16_length(&self.source.as_bytes()[at - at % BLOCK..at])
    }

    /// The first byte of the character at a UTF-16 offset, or the end.
    pub fn byte(&self, offset: usize) -> u32 {
        let block = self.units.partition_point(|units| *units <= offset) - 1;
        let (mut at, mut units) = (block * BLOCK, self.units[block]);
        while at < self.source.len() {
            units += utf16_units(self.source.as_bytes()[at]);
            if units > offset {
                break;
            }
            at += 1;
        }
        self.source.floor_char_boundary(at) as u32
    }

    /// The line that a [`Position`] names, without its line break.
    pub fn line(&self, line: usize) -> Span {
        let start = self.starts[line - 1];
        let text = &self.source[start..self.starts.get(line).map_or(self.source.len(), |next| *next)];
        Span::new(start, start + text.trim_end_matches(BREAKS).len())
    }
}

fn utf16_length(utf8: &[u8]) -> usize {
    if utf8.is_ascii() {
        return utf8.len();
    }
    utf8.iter().map(|byte| utf16_units(*byte)).sum()
}

/// A character's units count at its first byte.
fn utf16_units(byte: u8) -> usize {
    usize::from(byte & 0xc0 != 0x80) + usize::from(byte >= 0xf0)
}
