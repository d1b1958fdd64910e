//! Secrets that are printed after their names: `API_TOKEN=…` under `set -x`, a header, or a field in JSON.

use super::names::{Naming, by_name, is_scheme, looks_random, naming};
use super::{SHORTEST, looks_real};
use crate::syntax::bytes;
use crate::syntax::span::Span;

/// As `shapes::hints`.
pub fn hints() -> String {
    format!(r#"(?:token|secret|pass|pwd|_pat|key|auth|cookie|credential)[\w-]{{0,24}}\\?["']?(?:=|: ?).{{{SHORTEST}}}"#)
}

/// In order, and none overlaps another.
pub fn labelled(text: &str) -> Vec<Span> {
    let (mut spans, mut at) = (Vec::new(), 0);
    loop {
        let sign = bytes::skip(text, at, |byte| byte != b'=' && byte != b':');
        if sign == text.len() {
            return spans;
        }
        let before = text[at..sign].trim_end_matches(['"', '\'', '\\']);
        let name = before.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-').next().unwrap_or("");
        at = sign + 1;
        if naming(name) == Naming::Plain {
            continue;
        }
        let (span, is_marked_off) = value_after(text, sign);
        let value = span.text(text);
        at = span.end as usize;
        // In code, `secret: Uint8Array` is a type and `token=parse_v2(text)` a call.
        let is_code = text[at..].starts_with(['(', '[']) || !is_marked_off && !looks_random(value);
        if !is_code && looks_real(value) && by_name(name, value).is_some() {
            spans.push(span);
        }
    }
}

/// The word after an `=` or a `:`, and whether it stands as a value does: after `=`, a quote or `Bearer`.
fn value_after(text: &str, sign: usize) -> (Span, bool) {
    let word_end = |start| bytes::skip(text, start, |byte| byte > b' ' && !b"\"'`\\&,;()[]{}<>".contains(&byte));
    let is_equals = text[sign..].starts_with('=');
    let opening = if is_equals { sign + 1 } else { bytes::skip(text, sign + 1, |byte| byte == b' ') };
    let start = bytes::skip(text, opening, |byte| b"\\\"'".contains(&byte));
    let end = word_end(start);
    if is_scheme(&text[start..end]) && text[end..].starts_with(' ') {
        return (Span::new(end + 1, word_end(end + 1)), true);
    }
    (Span::new(start, end), is_equals || start > opening)
}
