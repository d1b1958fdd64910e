use super::bytes::same;

/// A range of bytes in a file. Empty at 0 for things that no file holds, such as a step built in JS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// Offsets fit, as a file is at most [`crate::limits::FILE_BYTES`] long.
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Its end counts, as a cursor just after a word is on that word.
    pub fn touches(self, offset: u32) -> bool {
        (self.start..=self.end).contains(&offset)
    }

    /// The first place within it where `word` stands. All of it, if escapes hide the word.
    pub fn narrow(self, word: &str, source: &str) -> Self {
        let text = self.text(source);
        let start = if same(text, word) { Some(0) } else { text.find(word) }.map(|at| self.start as usize + at);
        start.map_or(self, |start| Self::new(start, start + word.len()))
    }

    /// Empty if the span is not from this source.
    pub fn text(self, source: &str) -> &str {
        source.get(self.range()).unwrap_or_default()
    }
}
