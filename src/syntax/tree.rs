//! The spanned tree that every format is read into, and that checks and lowering read.

use std::borrow::Cow;
use std::rc::Rc;

use super::bytes::same;
use super::problem::quote;
use super::scalar::{Kind, print_number};
use super::span::Span;
use crate::Json;

/// At most [`crate::limits::YAML_DEPTH`] deep, so it is safe to recurse over.
#[derive(Clone, Debug)]
pub struct Node<'a> {
    pub span: Span,
    pub value: Value<'a>,
}

#[derive(Clone, Debug)]
pub enum Value<'a> {
    /// The text is as written, whatever the kind: `007` is the number 7 and the text `007`.
    Scalar(Cow<'a, str>, Kind),
    List(Rc<[Node<'a>]>),
    /// No key appears twice.
    Map(Rc<[Entry<'a>]>),
    /// Part of a hand-built object that is not data, with words for what it is.
    Foreign(&'static str),
    /// Stands for text that could not be read. That has been reported, so checks pass over it.
    Unread,
}

#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub key: Cow<'a, str>,
    pub key_span: Span,
    pub node: Node<'a>,
}

impl<'a> Node<'a> {
    /// A node that no file holds.
    pub fn detached(value: Value<'a>) -> Self {
        Self { span: Span::default(), value }
    }

    pub fn from_json(json: &'a Json) -> Self {
        Self::detached(match json {
            Json::Null => Value::Scalar("".into(), Kind::Null),
            Json::Bool(flag) => Value::flag(*flag),
            Json::Number(number) => Value::number(number.as_f64().unwrap_or_default()),
            Json::String(text) => Value::Scalar(text.into(), Kind::Text),
            Json::Array(items) => Value::List(items.iter().map(Self::from_json).collect()),
            Json::Object(map) => {
                Value::Map(map.iter().map(|(key, value)| Entry::detached(key.into(), Self::from_json(value))).collect())
            }
        })
    }

    /// Any scalar but null, as written.
    #[inline(always)]
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(text, kind) if !matches!(kind, Kind::Null) => Some(as_str(text)),
            _ => None,
        }
    }

    /// Empty unless this is a list.
    pub fn items(&self) -> &[Node<'a>] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    /// Empty unless this is a map.
    #[inline(always)]
    pub fn entries(&self) -> &[Entry<'a>] {
        if let Value::Map(entries) = &self.value { entries } else { &[] }
    }

    /// A field's value. A field set to null counts as absent.
    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        for entry in self.entries() {
            if same(entry.key(), key) {
                return if entry.node.is_null() { None } else { Some(&entry.node) };
            }
        }
        None
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    /// Visits it if it is a scalar, and else those that it holds.
    pub fn scalars<'s>(&'s self, visit: &mut dyn FnMut(&'s Node<'a>)) {
        match &self.value {
            Value::Scalar(..) => visit(self),
            Value::List(items) => items.iter().for_each(|item| item.scalars(visit)),
            Value::Map(entries) => entries.iter().for_each(|entry| entry.node.scalars(visit)),
            Value::Foreign(_) | Value::Unread => {}
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Scalar(_, Kind::Null))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    pub fn is_unread(&self) -> bool {
        matches!(self.value, Value::Unread)
    }

    /// Words for this value in a message.
    pub fn shown(&self) -> String {
        match &self.value {
            Value::Scalar(_, Kind::Null) | Value::Unread => "empty".into(),
            Value::Scalar(text, _) => quote(text),
            Value::List(_) => "a list".into(),
            Value::Map(_) => "a map".into(),
            Value::Foreign(what) => (*what).into(),
        }
    }

    /// The values that js-yaml gives. What JSON cannot hold, such as a date, is text.
    pub fn to_json(&self) -> Json {
        self.convert(&|_, number| number.is_finite())
    }

    /// As [`Self::to_json`], but a number that JS would print another way, such as `1.10`, is text.
    pub fn to_json_as_written(&self) -> Json {
        self.convert(&|text, number| number.is_finite() && print_number(number) == text)
    }

    fn convert(&self, stays_number: &dyn Fn(&str, f64) -> bool) -> Json {
        const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        match &self.value {
            Value::Scalar(_, Kind::Null) | Value::Foreign(_) | Value::Unread => Json::Null,
            Value::Scalar(_, Kind::Bool(flag)) => Json::Bool(*flag),
            Value::Scalar(text, Kind::Number(number)) if stays_number(text, *number) => {
                if number.fract() == 0.0 && number.abs() < EXACT { (*number as i64).into() } else { (*number).into() }
            }
            Value::Scalar(text, _) => Json::from(&**text),
            Value::List(items) => items.iter().map(|item| item.convert(stays_number)).collect(),
            Value::Map(entries) => {
                Json::Object(entries.iter().map(|it| (it.key.to_string(), it.node.convert(stays_number))).collect())
            }
        }
    }
}

impl Value<'_> {
    pub fn flag(flag: bool) -> Self {
        Self::Scalar(if flag { "true" } else { "false" }.into(), Kind::Bool(flag))
    }

    pub fn number(number: f64) -> Self {
        Self::Scalar(print_number(number).into(), Kind::Number(number))
    }
}

/// As `Deref`, which a build for size leaves as a call.
#[inline(always)]
#[expect(clippy::ptr_arg)]
fn as_str<'t>(text: &'t Cow<str>) -> &'t str {
    match text {
        Cow::Borrowed(text) => text,
        Cow::Owned(text) => text.as_str(),
    }
}

impl<'a> Entry<'a> {
    #[inline(always)]
    pub fn key(&self) -> &str {
        as_str(&self.key)
    }

    pub fn detached(key: Cow<'a, str>, node: Node<'a>) -> Self {
        Self { key, key_span: Span::default(), node }
    }
}
