//! Text with `{{refs}}`. It is split once, when the file loads, so a value is never scanned for refs.

use std::rc::Rc;

use super::bytes;
use super::span::Span;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template {
    /// No text part is empty, and no two are adjacent.
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Text(Rc<str>),
    Ref(Ref),
}

/// `{{name}}`, or `{{name.a.0}}` with the fields `a` and `0`.
#[derive(Clone, Debug, PartialEq)]
pub struct Ref {
    pub name: Rc<str>,
    pub fields: Vec<Rc<str>>,
    /// Where it stands in the file, braces included.
    pub span: Span,
}

impl Template {
    /// Changes the text as written, and leaves the refs.
    pub fn map_text(&self, change: impl Fn(&str) -> String) -> Self {
        let part =
            |part: &Part| if let Part::Text(text) = part { Part::Text(change(text).into()) } else { part.clone() };
        Self { parts: self.parts.iter().map(part).collect() }
    }

    pub fn refs(&self) -> impl Iterator<Item = &Ref> {
        self.parts.iter().filter_map(|part| if let Part::Ref(name) = part { Some(name) } else { None })
    }

    /// Text in which braces mean nothing.
    pub fn literal(text: &str) -> Self {
        Self { parts: if text.is_empty() { Vec::new() } else { vec![Part::Text(text.into())] } }
    }

    /// Text that parses back to this template. Braces are escaped where they would be read as a tag, or warned about.
    pub fn to_source(&self) -> String {
        let needs_escapes = |text: &str| {
            text.contains("{{'")
                || Tags::new(text, Span::default(), "").next().is_some()
                || !super::expression::names(text, Span::default(), "").is_empty()
        };
        let part = |part: &Part| match part {
            Part::Text(text) if needs_escapes(text) => text.replace("{{", "{{'{{'}}").replace("{%", "{{'{%'}}"),
            Part::Text(text) => text.to_string(),
            Part::Ref(name) => name.to_string(),
        };
        self.parts.iter().map(part).collect()
    }

    /// Splits `text`, the value of the scalar at `span` in `source`.
    pub fn parse(text: &str, span: Span, source: &str) -> Self {
        let mut parts = Vec::new();
        let mut pending = String::new();
        let mut done = 0;
        for tag in Tags::new(text, span, source).filter(|tag| tag.form != Form::Spaced) {
            pending.push_str(&text[done..tag.range.start]);
            done = tag.range.end;
            if tag.form == Form::Literal {
                pending.push_str(tag.inner);
                continue;
            }
            parts.append(&mut Self::literal(&std::mem::take(&mut pending)).parts);
            let fields = tag.inner.split('.').skip(1).map(Rc::from).collect();
            parts.push(Part::Ref(Ref { name: tag.name().into(), fields, span: tag.span }));
        }
        if done == 0 {
            return Self::literal(text);
        }
        parts.append(&mut Self::literal(&(pending + &text[done..])).parts);
        Self { parts }
    }
}

/// With its refs as written.
impl std::fmt::Display for Template {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.parts.iter().try_for_each(|part| match part {
            Part::Text(text) => f.write_str(text),
            Part::Ref(name) => name.fmt(f),
        })
    }
}

impl std::fmt::Display for Ref {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{{{{{}", self.name)?;
        self.fields.iter().try_for_each(|field| write!(f, ".{field}"))?;
        f.write_str("}}")
    }
}

/// Whether a ref could name this.
pub fn is_name(text: &str) -> bool {
    !text.is_empty() && bytes::skip(text, 0, |byte| is_name_char(byte.into())) == text.len()
}

/// `Fix it!` gives `Fix-it`. Empty if the text has nothing that a name can hold.
pub fn to_name(text: &str) -> String {
    text.split(|c| !is_name_char(c)).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

#[inline(always)]
pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// One `{{…}}` in a text.
#[derive(Clone, Debug)]
pub struct Tag<'a> {
    pub form: Form,
    /// The dotted path, or the literal's text.
    pub inner: &'a str,
    /// Where it stands in the text, braces included.
    pub range: std::ops::Range<usize>,
    /// Where it stands in the file. The whole scalar's span if escapes hide it.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Ref,
    /// `{{ name }}`, which stays as written.
    Spaced,
    /// `{{'text'}}`.
    Literal,
    /// A name inside `{{#if name}}` or the like, which stays as written. Only [`super::expression`] gives these.
    Expression,
}

impl<'a> Tag<'a> {
    pub fn name(&self) -> &'a str {
        bytes::find(self.inner, 0, b'.').map_or(self.inner, |dot| &self.inner[..dot])
    }
}

/// The tags of a text, in order and in linear time.
pub struct Tags<'a> {
    text: &'a str,
    done: usize,
    /// False once a search for the end of a literal has failed, as every later one would.
    may_close: bool,
    scalar: Span,
    /// The scalar as written, from the last tag on. Quotes and indentation make it differ from the text.
    written: &'a str,
    /// It has passed a `{{` that starts no tag, or a `{%`.
    pub passed_braces: bool,
}

impl<'a> Tags<'a> {
    pub fn new(text: &'a str, scalar: Span, source: &'a str) -> Self {
        Self { text, done: 0, may_close: true, scalar, written: scalar.text(source), passed_braces: false }
    }

    /// Reads a tag from just after its `{{`, and gives the text that follows it too.
    fn read(&mut self, text: &'a str) -> Option<(Form, &'a str, &'a str)> {
        if let Some(literal) = text.strip_prefix('\'').filter(|_| self.may_close) {
            let halves = literal.split_once("'}}");
            self.may_close = halves.is_some();
            return halves.map(|(inner, rest)| (Form::Literal, inner, rest));
        }
        let start = bytes::skip(text, 0, |byte| byte == b' ');
        let end = bytes::skip(text, start, |byte| is_name_char(byte.into()) || byte == b'.');
        let (path, rest) = (&text[start..end], text[bytes::skip(text, end, |byte| byte == b' ')..].strip_prefix("}}")?);
        let form = if path.len() + "}}".len() + rest.len() == text.len() { Form::Ref } else { Form::Spaced };
        path.as_bytes().split(|byte| *byte == b'.').all(|name| !name.is_empty()).then_some((form, path, rest))
    }

    /// Where the next `tag` stands in the file.
    pub(super) fn locate(&mut self, tag: &str) -> Span {
        let from = |at| bytes::find(self.written, at, tag.as_bytes()[0]);
        let is_here = |at: &usize| self.written[*at..].starts_with(tag);
        let Some(at) = std::iter::successors(from(0), |at| from(at + 1)).find(is_here) else {
            self.written = "";
            return self.scalar;
        };
        self.written = &self.written[at + tag.len()..];
        let end = self.scalar.end as usize - self.written.len();
        Span::new(end - tag.len(), end)
    }
}

impl<'a> Iterator for Tags<'a> {
    type Item = Tag<'a>;

    fn next(&mut self) -> Option<Tag<'a>> {
        let text = self.text;
        loop {
            let start = bytes::find(text, self.done, b'{')?;
            self.done = start + 1;
            if let Some((form, inner, rest)) = text[start..].strip_prefix("{{").and_then(|inside| self.read(inside)) {
                self.done = text.len() - rest.len();
                // A literal may be folded over lines, so only its ends are sure to be written as they read.
                let span = match form {
                    Form::Literal => Span { start: self.locate("{{'").start, end: self.locate("'}}").end },
                    _ => self.locate(&text[start..self.done]),
                };
                return Some(Tag { form, inner, range: start..self.done, span });
            }
            self.passed_braces |= matches!(text.as_bytes().get(self.done), Some(b'{' | b'%'));
        }
    }
}
