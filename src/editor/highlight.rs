use serde::Serialize;
use tsify::Tsify;

use super::skim::{self, Role};
use crate::syntax::lines::Lines;
use crate::syntax::scalar::{self, Kind};
use crate::syntax::span::Span;
use crate::syntax::template::{Form, Tags};

#[derive(Debug, Serialize, Tsify)]
pub struct Token {
    /// In UTF-16 code units.
    pub from: usize,
    pub to: usize,
    pub kind: TokenKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum TokenKind {
    Heading,
    Field,
    Action,
    Ref,
    String,
    Literal,
    Comment,
    Punctuation,
}

pub fn highlight(source: &str) -> Vec<Token> {
    let (lines, mut tokens) = (Lines::new(source), Vec::new());
    for line in skim::lines(source, 0) {
        let mut done = line.span.start + line.indent;
        // Colours all that is left before `end`.
        let mut paint = |end: u32, kind| {
            if done < end {
                tokens.push(Token { from: lines.units(done as usize), to: lines.units(end as usize), kind });
                done = end;
            }
        };
        match line.role {
            Role::Rule => paint(line.span.end, TokenKind::Punctuation),
            Role::Heading => paint(line.span.end, TokenKind::Heading),
            Role::Prose => {}
            Role::Yaml | Role::Text => {
                if let Some(key) = line.key {
                    paint(key.start, TokenKind::Punctuation);
                    paint(key.end, TokenKind::Field);
                }
                paint(line.value.start, TokenKind::Punctuation);
                let value = line.value.text(source);
                let kind = match (line.key.map(|key| key.text(source)), value.trim_end()) {
                    _ if line.role == Role::Text => TokenKind::String,
                    (Some("action"), _) => TokenKind::Action,
                    (Some("name"), _) => TokenKind::Heading,
                    (_, "|" | "|-" | "|+" | ">" | ">-" | ">+") => TokenKind::Punctuation,
                    (_, value) if scalar::kind(value) != Kind::Text => TokenKind::Literal,
                    _ => TokenKind::String,
                };
                for tag in Tags::new(value, Span::default(), "").filter(|tag| tag.form != Form::Spaced) {
                    paint(line.value.start + tag.range.start as u32, kind);
                    paint(line.value.start + tag.range.end as u32, TokenKind::Ref);
                }
                paint(line.value.end, kind);
                paint(line.span.end, TokenKind::Comment);
            }
        }
    }
    tokens
}
