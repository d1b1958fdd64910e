//! What Handlebars, Jinja or Liquid would run and a loop leaves as text: `{{#if pr}}`, `{{n + 1}}`, `{% if pr %}`.

use super::span::Span;
use super::template::{Form, Tag, Tags, is_name_char};

/// Longer ones are code or data that happens to hold braces.
const LONGEST: usize = 200;

const KEYWORDS: [&str; 14] =
    ["if", "elif", "else", "unless", "each", "for", "in", "with", "as", "and", "or", "not", "is", "set"];

/// A tag for each name in each expression of `text`, the value of the scalar at `span` in `source`.
pub fn names<'a>(text: &'a str, span: Span, source: &'a str) -> Vec<Tag<'a>> {
    let mut found = Vec::new();
    let (mut places, mut done) = (Tags::new(text, span, source), 0);
    let tags = Tags::new(text, Span::default(), "").map(|tag| tag.range);
    for tag in tags.chain(std::iter::once(text.len()..text.len())) {
        let mut open = None;
        for at in done..tag.start {
            match (&text.as_bytes()[at..tag.start], open) {
                ([b'{', b'{' | b'%', ..], _) => open = Some(at),
                ([b'}' | b'%', b'}', ..], Some(start)) if at >= start + 2 => {
                    open = None;
                    // `${{ … }}` is GitHub's.
                    if at - start <= LONGEST && !text[..start].ends_with('$') {
                        let (range, span) = (start..at + 2, places.locate(&text[start..at + 2]));
                        let tag = |inner| Tag { form: Form::Expression, inner, range: range.clone(), span };
                        found.extend(variables(&text[start + 2..at]).unwrap_or_default().into_iter().map(tag));
                    }
                }
                _ => {}
            }
        }
        done = tag.end;
    }
    found
}

/// The words that would be variables. None for what is more likely JSX, JSON or a Go template.
fn variables(inside: &str) -> Option<Vec<&str>> {
    let mut names = Vec::new();
    let mut rest = inside.trim_start_matches(['-', '~']);
    // The last character that is not a space.
    let mut last = ' ';
    let mut has_operator = false;
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        match c {
            '"' | '\'' => length = rest[1..].find(c)? + 2,
            '|' | '?' | '(' => has_operator = true,
            ':' if !has_operator => return None,
            '.' if !last.is_ascii_alphanumeric() && !matches!(last, '_' | ']' | ')') => return None,
            '/' if last == ' ' => return None,
            _ if is_name_char(c) => {
                length = rest.find(|c| !is_name_char(c)).unwrap_or(rest.len());
                let (word, after) = rest.split_at(length);
                if !matches!(last, '.' | '|') && !after.starts_with('(') && !KEYWORDS.contains(&word) {
                    names.push(word);
                }
                if after.trim_start().starts_with('.') && !after.starts_with('.') {
                    return None;
                }
            }
            _ => {}
        }
        last = if c.is_whitespace() { last } else { c };
        rest = &rest[length..];
    }
    Some(names)
}
