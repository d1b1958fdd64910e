//! Text with `{{refs}}`. It is split once, when the file loads, so a value is never scanned for refs.

use std::rc::Rc;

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
    /// Text in which braces mean nothing.
    pub fn literal(text: &str) -> Self {
        Self { parts: if text.is_empty() { Vec::new() } else { vec![Part::Text(text.into())] } }
    }
}

impl std::fmt::Display for Ref {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{{{{{}", self.name)?;
        self.fields.iter().try_for_each(|field| write!(f, ".{field}"))?;
        f.write_str("}}")
    }
}
