//! Conditions, such as `not steps.test.ok and tries < 3`. They are parsed when the file loads, so a value is never
//! read as one.

use std::rc::Rc;

use super::problem::{Problem, quote};
use super::scalar::decimal;
use super::span::Span;
use super::template::{Ref, is_name_char};
use crate::Json;

const MAX_DEPTH: usize = 64;

#[derive(Debug)]
pub struct Condition {
    pub text: String,
    pub expression: Expression,
    /// As in a flow: a name with no source is false, and is its own text on the right of `==` or `!=`.
    pub lenient: bool,
}

#[derive(Debug)]
pub enum Expression {
    /// Null, a boolean or text. A number is the text that it was written as.
    Literal(Json),
    Name(Ref),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
    Compare(Box<Expression>, Comparison, Box<Expression>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    AtMost,
    AtLeast,
    Less,
    Greater,
    Contains,
    Matches,
}

const COMPARISONS: [(&str, Comparison); 8] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
    ("contains", Comparison::Contains),
    ("matches", Comparison::Matches),
];

impl Comparison {
    pub fn sign(self) -> &'static str {
        COMPARISONS.iter().find(|(_, comparison)| *comparison == self).map_or("", |(sign, _)| sign)
    }
}

/// Text as a condition must write it: a number as it is, and anything else in quotes.
pub fn literal(text: &str) -> String {
    if is_number(text) && !text.contains('+') && !text.ends_with('.') {
        return text.into();
    }
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn is_number(word: &str) -> bool {
    word.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()) && decimal(word).is_some()
}

type Parsed = Result<Expression, Box<Problem>>;

impl Condition {
    /// `span` is where `text` stands in `source`. The error completes a sentence that starts with the field's name.
    pub fn parse(text: &str, span: Span, source: &str) -> Result<Self, Box<Problem>> {
        let start = span.text(source).find(text).map(|at| span.start as usize + at);
        let mut parser = Parser { text, rest: text.trim_start(), span, start };
        let expression = parser.any(0)?;
        if !parser.rest.is_empty() {
            return Err(parser.expected("\"and\", \"or\" or a comparison"));
        }
        Ok(Self { text: text.into(), expression, lenient: false })
    }
}

impl Expression {
    /// Visits it and all that it holds.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expression)) {
        visit(self);
        match self {
            Self::Literal(_) | Self::Name(_) => {}
            Self::Not(inner) => inner.walk(visit),
            Self::All(parts) | Self::Any(parts) => parts.iter().for_each(|part| part.walk(visit)),
            Self::Compare(left, _, right) => [left, right].into_iter().for_each(|side| side.walk(visit)),
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    /// It starts with no space.
    rest: &'a str,
    span: Span,
    /// Where the text starts in the file, unless escapes or folding hide it.
    start: Option<usize>,
}

impl<'a> Parser<'a> {
    fn any(&mut self, depth: usize) -> Parsed {
        self.joined(["or", "||"], Expression::Any, &|parser| {
            parser.joined(["and", "&&"], Expression::All, &|parser| parser.not(depth))
        })
    }

    fn joined(
        &mut self,
        words: [&str; 2],
        join: fn(Vec<Expression>) -> Expression,
        part: &dyn Fn(&mut Self) -> Parsed,
    ) -> Parsed {
        let mut parts = vec![part(self)?];
        while words.iter().any(|word| self.take(word)) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { join(parts) })
    }

    fn not(&mut self, depth: usize) -> Parsed {
        if depth > MAX_DEPTH {
            return Err(Problem::new(self.span, format!("nests more than {MAX_DEPTH} deep")).into());
        }
        if self.take("not") || self.take("!") {
            return Ok(Expression::Not(self.not(depth + 1)?.into()));
        }
        let left = self.operand(depth)?;
        match COMPARISONS.iter().find(|(word, _)| self.take(word)) {
            Some((_, comparison)) => Ok(Expression::Compare(left.into(), *comparison, self.operand(depth)?.into())),
            None => Ok(left),
        }
    }

    fn operand(&mut self, depth: usize) -> Parsed {
        if self.take("(") {
            let inner = self.any(depth + 1)?;
            return if self.take(")") { Ok(inner) } else { Err(self.expected("\")\"")) };
        }
        if let Some(mark) = self.rest.chars().next().filter(|mark| matches!(mark, '"' | '\'')) {
            return self.quoted(mark);
        }
        let word = self.word();
        if word.split('.').any(str::is_empty) || ["and", "or", "not", "contains", "matches"].contains(&word) {
            return Err(self.expected("a name or a value"));
        }
        let span = self.here(word.len());
        self.advance(word.len());
        let mut path = word.split('.').map(Rc::from);
        Ok(match word {
            "true" | "false" => Expression::Literal((word == "true").into()),
            "null" => Expression::Literal(Json::Null),
            _ if is_number(word) => Expression::Literal(word.into()),
            _ => Expression::Name(Ref { name: path.next().unwrap_or_default(), fields: path.collect(), span }),
        })
    }

    /// A backslash escapes the quote and itself. Any other stays, for regular expressions.
    fn quoted(&mut self, mark: char) -> Parsed {
        let mut text = String::new();
        let mut chars = self.rest.char_indices().skip(1).peekable();
        while let Some((at, c)) = chars.next() {
            if c == mark {
                self.advance(at + 1);
                return Ok(Expression::Literal(text.into()));
            }
            text.push(chars.next_if(|(_, next)| c == '\\' && [mark, '\\'].contains(next)).map_or(c, |(_, next)| next));
        }
        Err(Problem::new(self.here(1), "has a quote that is never closed").into())
    }

    fn word(&self) -> &'a str {
        &self.rest[..self.rest.find(|c| !is_name_char(c) && c != '.').unwrap_or(self.rest.len())]
    }

    fn take(&mut self, token: &str) -> bool {
        let is_here = if token.starts_with(is_name_char) { self.word() == token } else { self.rest.starts_with(token) };
        if is_here {
            self.advance(token.len());
        }
        is_here
    }

    fn advance(&mut self, length: usize) {
        self.rest = self.rest[length..].trim_start();
    }

    fn here(&self, length: usize) -> Span {
        let at = self.start.map(|start| start + self.text.len() - self.rest.len());
        at.map_or(self.span, |at| Span::new(at, at + length))
    }

    fn expected(&self, wanted: &str) -> Box<Problem> {
        let found = self.rest.split_whitespace().next();
        let shown = found.map_or("the end".into(), quote);
        let problem = Problem::new(self.here(found.map_or(0, str::len)), format!("needs {wanted} here, not {shown}"));
        match found.and_then(|found| found.chars().next()) {
            Some('{') => problem.help("write names without braces").into(),
            Some('=') => problem.help("compare with ==").into(),
            _ => problem.into(),
        }
    }
}
