//! JSON with comments and trailing commas, to the spanned tree.

use jsonc_parser::common::{Range, Ranged};
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use rustc_hash::FxHashSet;

use super::problem::{Problem, paste_help, quote};
use super::scalar::{self, Kind};
use super::span::Span;
use super::tree::{Entry, Node, Value};
use crate::limits;

/// What an editor accepts in a `.jsonc` file. The parser's defaults would take JSON5 too.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// The tree, and why parts of it are [`Value::Unread`] or left out.
pub fn read(source: &str) -> (Node<'_>, Vec<Problem>) {
    let text = source.strip_prefix('\u{feff}').unwrap_or(source);
    let mut reader = Reader { offset: source.len() - text.len(), problems: Vec::new() };
    let problem = if source.len() > limits::FILE_BYTES {
        Problem::new(Span::default(), format!("the file is larger than the limit of {} MiB", limits::FILE_BYTES >> 20))
    } else {
        match parse_to_ast(text, &CollectOptions::default(), &JSONC).map(|parsed| parsed.value) {
            Ok(Some(value)) => return (reader.node(value, 0), reader.problems),
            Ok(None) => Problem::new(Span::default(), "the file is empty"),
            Err(error) if matches!(error.kind(), ParseErrorKind::NestingDepthExceeded) => {
                too_deep(reader.span(error.range()))
            }
            Err(error) => {
                let span = reader.span(error.range());
                let help = paste_help(source, source.floor_char_boundary(span.start as usize));
                Problem { help, ..Problem::new(span, error.kind().to_string()) }
            }
        }
    };
    (Node::detached(Value::Unread), vec![problem])
}

fn too_deep(span: Span) -> Problem {
    Problem::new(span, format!("this is nested past the limit of {} levels", limits::YAML_DEPTH))
}

struct Reader {
    /// The length of the byte order mark.
    offset: usize,
    problems: Vec<Problem>,
}

impl Reader {
    fn span(&self, range: Range) -> Span {
        Span::new(self.offset + range.start, self.offset + range.end)
    }

    fn node<'a>(&mut self, value: ast::Value<'a>, depth: usize) -> Node<'a> {
        let span = self.span(value.range());
        let value = match value {
            ast::Value::StringLit(text) => Value::Scalar(text.value, Kind::Text),
            ast::Value::NumberLit(number) => Value::Scalar(number.value.into(), scalar::kind(number.value)),
            ast::Value::BooleanLit(flag) => Value::flag(flag.value),
            ast::Value::NullKeyword(_) => Value::Scalar("".into(), Kind::Null),
            _ if depth >= limits::YAML_DEPTH => {
                self.problems.push(too_deep(span));
                Value::Unread
            }
            ast::Value::Array(list) => {
                Value::List(list.elements.into_iter().map(|item| self.node(item, depth + 1)).collect())
            }
            ast::Value::Object(map) => self.map(map, depth),
        };
        Node { span, value }
    }

    fn map<'a>(&mut self, map: ast::Object<'a>, depth: usize) -> Value<'a> {
        let (mut entries, mut keys) = (Vec::new(), FxHashSet::default());
        for ast::ObjectProp { name, value } in map.properties {
            let key_span = self.span(name.range());
            let key = name.into_string();
            if keys.insert(key.clone()) {
                entries.push(Entry { key: key.into(), key_span, node: self.node(value, depth + 1) });
            } else {
                self.problems.push(Problem::new(key_span, format!("the key {} appears twice", quote(&key))));
            }
        }
        Value::Map(entries.into())
    }
}
