//! Byte offsets to lines and columns.

use serde::Serialize;
use tsify::Tsify;

use super::span::Span;

/// Both count from 1, and the column counts UTF-16 code units, as JS and editors do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Tsify)]
pub struct Position {
    pub line: usize,
    pub column: usize,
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
        starts.extend(source.match_indices('\n').map(|(at, _)| at + 1));
        let mut units = vec![0];
        for (index, block) in source.as_bytes().chunks(BLOCK).enumerate() {
            units.push(units[index] + utf16_length(block));
        }
        Self { source, starts, units }
    }

    pub fn position(&self, offset: u32) -> Position {
        let offset = (offset as usize).clamp(self.starts[0], self.source.len());
        let line = self.starts.partition_point(|start| *start <= offset);
        let units = |at: usize| self.units[at / BLOCK] + utf16_length(&self.source.as_bytes()[at - at % BLOCK..at]);
        Position { line, column: units(offset) - units(self.starts[line - 1]) + 1 }
    }

    /// The line that a [`Position`] names, without its line break.
    pub fn line(&self, line: usize) -> Span {
        let start = self.starts[line - 1];
        let text = &self.source[start..self.starts.get(line).map_or(self.source.len(), |next| next - 1)];
        Span::new(start, start + text.strip_suffix('\r').unwrap_or(text).len())
    }
}

fn utf16_length(utf8: &[u8]) -> usize {
    utf8.iter().map(|byte| usize::from(byte & 0xc0 != 0x80) + usize::from(*byte >= 0xf0)).sum()
}
