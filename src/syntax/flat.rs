//! A short cut for the YAML that most steps are: unindented `key: value` lines, each value in one of four plain forms.
//! The full parser takes several times as long over them. This gives up on anything else, errors included, and a
//! property test holds it to the full parser's results.

use super::scalar::{self, Kind};
use super::span::Span;
use super::template::is_name;
use super::tree::{Entry, Node, Value};

/// Keeps the search for a repeated key short.
const MOST_FIELDS: usize = 24;
/// Well under the length at which YAML stops looking for a key's colon.
const LONGEST_KEY: usize = 64;

/// The map at `part`, after the entry `first`. None if the full parser is needed.
pub fn read<'a>(source: &'a str, part: Span, first: &Entry<'a>) -> Option<Node<'a>> {
    let mut cursor = Cursor { source, rest: part.text(source) };
    let mut entries = Vec::with_capacity(8);
    entries.push(first.clone());
    while !cursor.rest.is_empty() {
        let line = cursor.line()?.trim_ascii_end();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (key, after) = line.split_at(line.bytes().position(|byte| byte == b':')?);
        if !is_word(key) || entries.len() > MOST_FIELDS || entries.iter().any(|entry| entry.key == key) {
            return None;
        }
        let node = cursor.value(after.strip_prefix(": ")?.trim_ascii_start())?;
        entries.push(Entry { key: key.into(), key_span: cursor.span(key), node });
    }
    let span = Span { start: entries.get(1)?.key_span.start, end: entries.last()?.node.span.end };
    Some(Node { span, value: Value::Map(entries.into()) })
}

fn is_word(text: &str) -> bool {
    text.len() <= LONGEST_KEY && is_name(text) && !text.starts_with('-')
}

struct Cursor<'a> {
    source: &'a str,
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    /// Takes a line. None if it may hold a character that YAML treats specially: a control, a tab or a BOM.
    fn line(&mut self) -> Option<&'a str> {
        let is_special = |byte: u8| matches!(byte, ..b' ' | 0x7f | 0xc2 | 0xef);
        let (line, ending) = self.rest.split_at(self.rest.bytes().position(is_special)?);
        self.rest = ending.strip_prefix('\n').or_else(|| ending.strip_prefix("\r\n"))?;
        Some(line)
    }

    /// The place of a slice of the source.
    fn span(&self, slice: &str) -> Span {
        let start = slice.as_ptr().addr() - self.source.as_ptr().addr();
        Span::new(start, start + slice.len())
    }

    fn plain(&self, text: &'a str) -> Node<'a> {
        Node { span: self.span(text), value: Value::Scalar(text.into(), scalar::kind(text)) }
    }

    fn value(&mut self, text: &'a str) -> Option<Node<'a>> {
        let inner = || &text[1..text.len() - 1];
        let value = match text.as_bytes() {
            b"|" => return self.block(),
            [b'"', inside @ .., b'"'] if !inside.iter().any(|byte| matches!(byte, b'"' | b'\\')) => {
                Value::Scalar(inner().into(), Kind::Text)
            }
            [b'[', .., b']'] => {
                let words = inner().split(',').map(str::trim_ascii);
                Value::List(
                    words.map(|word| is_word(word).then(|| self.plain(word))).collect::<Option<Vec<_>>>()?.into(),
                )
            }
            bytes @ [first, ..] if first.is_ascii_alphanumeric() => {
                let is_mark = |pair: &[u8]| matches!(pair, [b':', b' '] | [b' ', b'#']);
                return (!text.ends_with(':') && !bytes.windows(2).any(is_mark)).then(|| self.plain(text));
            }
            _ => return None,
        };
        Some(Node { span: self.span(text), value })
    }

    /// The lines under a `|`.
    fn block(&mut self) -> Option<Node<'a>> {
        let indent = &self.rest[..self.rest.bytes().position(|byte| byte != b' ').filter(|spaces| *spaces > 0)?];
        let mut span = Span { start: self.span(indent).end, end: 0 };
        let mut text = String::with_capacity(self.rest.len());
        let mut kept = 0;
        while self.rest.starts_with([' ', '\r', '\n']) {
            let line = self.line()?;
            if !line.is_empty() {
                text.push_str(line.strip_prefix(indent).filter(|content| !content.trim_ascii().is_empty())?);
                kept = text.len() + 1;
                span.end = self.span(self.rest).start;
            }
            text.push('\n');
        }
        text.truncate(kept);
        Some(Node { span, value: Value::Scalar(text.into(), Kind::Text) })
    }
}
