//! Text that is a secret wherever it stands: a well-known service's key, a JWT, a private key, or a URL's password.

use super::{has_digit, is_reference};
use crate::syntax::bytes;
use crate::syntax::span::Span;

/// How the keys of well-known services begin.
const PREFIXES: &str = "sk- sk_live_ sk_test_ rk_live_ whsec_ ghp_ gho_ ghs_ ghu_ ghr_ github_pat_ glpat- xoxb- xoxp- \
                        xapp- AKIA ASIA AIza npm_ pypi- hf_";
/// `{"` in base64, with which the first two parts of a JWT begin.
const JWT: &str = "eyJ";
const PEM: &str = "PRIVATE KEY-----";
const SHORTEST_KEY: usize = 20;

/// A JS regular expression that matches at or just before each one.
pub fn hints() -> String {
    format!(r"(?:{}|{JWT})[\w-]{{9}}|{PEM}|://[^\s/:]*:[^\s/@]+@", PREFIXES.replace(' ', "|"))
}

/// In order, and none overlaps another.
pub fn shapes(text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    keys(text, &mut spans);
    for (mark, find) in [(b'K', private_key as fn(&str, usize) -> Option<Span>), (b':', url_password)] {
        let mut at = 0;
        while let Some(found) = bytes::find(text, at, mark) {
            let span = find(text, found);
            at = span.map_or(found + 1, |span| span.end as usize);
            spans.extend(span);
        }
    }
    crate::sort::by(&mut spans, |a, b| a.start.cmp(&b.start));
    spans.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        kept.end = if overlaps { kept.end.max(next.end) } else { kept.end };
        overlaps
    });
    spans
}

/// Only a long word can be a key, so most text is passed over by looking back from where one would end.
fn keys(text: &str, spans: &mut Vec<Span>) {
    let mut start = 0;
    while let Some(window) = text.as_bytes().get(start..start + SHORTEST_KEY) {
        let mut inside = SHORTEST_KEY;
        while inside > 0 && is_word(window[inside - 1]) {
            inside -= 1;
        }
        if inside > 0 {
            start += inside;
            continue;
        }
        let (from, mut end) = (past_escape(text, start), bytes::skip(text, start, is_word));
        if text[from..].starts_with(JWT) && text[end..].strip_prefix('.').is_some_and(|rest| rest.starts_with(JWT)) {
            end = bytes::skip(text, end + 1, is_word);
            end = if text[end..].starts_with('.') { bytes::skip(text, end + 1, is_word) } else { end };
            spans.push(Span::new(from, end));
        } else if is_key(&text[from..end]) {
            spans.push(Span::new(from, end));
        }
        start = end;
    }
}

/// A word may begin with the end of `\n`, of `%20`, or of a terminal's colour code.
fn past_escape(text: &str, start: usize) -> usize {
    let digits = bytes::skip(text, start, |byte| byte.is_ascii_digit());
    match text.as_bytes()[..start].last() {
        Some(b'\\') if text[start..].starts_with(['n', 'r', 't']) => start + 1,
        Some(b'%') if digits > start => start + 2,
        Some(b'[' | b';') if text[digits..].starts_with('m') => digits + 1,
        _ => start,
    }
}

#[inline(always)]
fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}

/// `sk-1234-fix-the-login-page` has no long run of characters, and the example in a manual says that it is one.
fn is_key(word: &str) -> bool {
    let is_random = |run: &str| run.len() >= SHORTEST_KEY || run.len() >= 10 && has_digit(run);
    PREFIXES.split(' ').any(|prefix| word.starts_with(prefix))
        && word.split(['-', '_']).any(is_random)
        && !word.ends_with("EXAMPLE")
}

/// The lines of base64 after the first line of a PEM file, whose `K` is at `at`. Their line breaks may be escaped.
fn private_key(text: &str, at: usize) -> Option<Span> {
    let header = at.checked_sub("PRIVATE ".len())?;
    text.as_bytes()[header..].starts_with(PEM.as_bytes()).then_some(())?;
    let start = header + PEM.len();
    let mut end = start;
    loop {
        let line = past_line_break(text, end);
        let line_end = bytes::skip(text, line, |byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
        let is_last = end > start && line_end > line && text[past_line_break(text, line_end)..].starts_with("-----");
        if line_end - line < SHORTEST_KEY && !is_last {
            return (end > start).then(|| Span::new(start, end));
        }
        end = line_end;
    }
}

fn past_line_break(text: &str, mut at: usize) -> usize {
    loop {
        at = bytes::skip(text, at, |byte| byte.is_ascii_whitespace());
        let escaped = bytes::skip(text, at, |byte| byte == b'\\');
        if escaped == at || !text[escaped..].starts_with(['n', 'r']) {
            return at;
        }
        at = escaped + 1;
    }
}

/// The password of `scheme://user:password@host`, whose first colon is at `at`.
fn url_password(text: &str, at: usize) -> Option<Span> {
    text[at..].starts_with("://").then_some(())?;
    let start = at + "://".len();
    let end = bytes::skip(text, start, |byte| byte > b' ' && !b"/\"'`\\,".contains(&byte));
    let (user, password) = text[start..end].rsplit_once('@')?.0.split_once(':')?;
    let from = start + user.len() + 1;
    let is_masked = password.bytes().all(|byte| byte == b'*') || password.starts_with('[') && password.ends_with(']');
    (!is_masked && !is_reference(password)).then(|| Span::new(from, from + password.len()))
}
