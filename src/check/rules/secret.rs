use super::{Document, Findings, Node, Problem, Rule};
use crate::syntax::bytes;
use crate::syntax::span::Span;

pub const RULE: Rule = Rule {
    code: "secret",
    about: "Warning. This looks like a key, a token or a password. Loop files get committed and shared. Let a command \
            read it from the environment, or put an MCP server that needs it in `~/.loopdeloop/mcp.json`. The report shows \
            stars in its place.",
};

/// How the keys of well-known services begin.
const PREFIXES: [&str; 16] = [
    "sk-",
    "sk_live_",
    "rk_live_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "AKIA",
    "ASIA",
    "AIza",
    "npm_",
    "hf_",
];
const SHORTEST_KEY: usize = 20;
const PEM_END: &str = "KEY-----";
const NAME_ENDINGS: [&str; 7] = ["token", "secret", "password", "passwd", "apikey", "accesskey", "authorization"];
const SHORTEST_PASSWORD: usize = 8;

pub fn check(document: &Document, found: &mut Findings) {
    for span in find(document) {
        let problem = Problem::new(span, "a secret is written into the file");
        found.warn(&RULE, problem.help("keep it in the environment, or in ~/.loopdeloop/mcp.json"));
    }
}

/// The source, with a star for each byte of a secret but its first few.
pub fn masked(document: &Document) -> String {
    let mut text = String::from(document.source);
    for span in find(document) {
        let hidden = text.ceil_char_boundary(span.start as usize + span.range().len().min(32) / 8)..span.end as usize;
        text.replace_range(hidden.clone(), &"*".repeat(hidden.len()));
    }
    text
}

/// Stars the secret in a message that quotes it, whole or cut short.
pub fn hide(message: &mut String, secret: &str) {
    let start = &secret[..secret.floor_char_boundary(SHORTEST_PASSWORD)];
    let Some(at) = message.find(start) else { return };
    let shared = message[at..].chars().zip(secret.chars()).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8());
    message.replace_range(at..at + shared.sum::<usize>(), "****");
}

fn find(document: &Document) -> Vec<Span> {
    let (source, mut spans) = (document.source, Vec::<Span>::new());
    // Only a long word can be a key, so most text is passed over by looking back from where one would end.
    let mut start = 0;
    while let Some(window) = source.as_bytes().get(start..start + SHORTEST_KEY) {
        let mut inside = SHORTEST_KEY;
        while inside > 0 && is_word(window[inside - 1]) {
            inside -= 1;
        }
        if inside == 0 {
            inside = bytes::skip(source, start, is_word) - start;
            spans.extend(is_key(&source[start..start + inside]).then(|| Span::new(start, start + inside)));
        }
        start += inside;
    }
    let mut at = 0;
    while let Some(key) = bytes::find(source, at, b'K') {
        at = key + 1;
        let rest = source[key..].strip_prefix(PEM_END).filter(|_| source[..key].ends_with("PRIVATE "));
        if rest.is_some_and(|rest| !rest.bytes().next().is_some_and(is_word) && is_key_body(rest)) {
            spans
                .insert(spans.partition_point(|span| (span.start as usize) < key), Span::new(key, key + PEM_END.len()));
        }
    }
    let by_shape = spans.len();
    for node in [&document.meta].into_iter().chain(&document.steps) {
        by_name(node, source, &mut |span| {
            let next = spans[..by_shape].partition_point(|known: &Span| known.end <= span.start);
            if spans[..by_shape].get(next).is_none_or(|known| known.start >= span.end) {
                spans.push(span);
            }
        });
    }
    spans
}

#[inline(always)]
fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}

/// `sk-learn-pipeline-settings` has no digit, and the example in a service's own manual says that it is one.
fn is_key(word: &str) -> bool {
    PREFIXES.iter().any(|prefix| word.starts_with(prefix))
        && word.contains(|c: char| c.is_ascii_digit())
        && !word.ends_with("EXAMPLE")
}

/// Whether text starts with base64, as what follows the first line of a PEM file does.
fn is_key_body(text: &str) -> bool {
    let text = text.trim_start().trim_start_matches("\\n").as_bytes();
    text.get(..SHORTEST_KEY)
        .is_some_and(|start| start.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte)))
}

fn by_name(node: &Node, source: &str, report: &mut dyn FnMut(Span)) {
    node.items().iter().for_each(|item| by_name(item, source, report));
    for entry in node.entries() {
        match entry.node.text() {
            Some(text) if is_secret_name(&entry.key) => {
                let value = text.strip_prefix("Bearer ").or(text.strip_prefix("Basic ")).unwrap_or(text);
                if is_password(value) && !entry.node.span.text(source).is_empty() {
                    report(entry.node.span.narrow(value, source));
                }
            }
            Some(_) => {}
            None => by_name(&entry.node, source, report),
        }
    }
}

fn is_secret_name(name: &str) -> bool {
    let letters = name.as_bytes().iter().filter(|byte| byte.is_ascii_alphabetic());
    let last = letters.fold(0, |last: u128, letter| last << 8 | u128::from(letter.to_ascii_lowercase())).to_be_bytes();
    NAME_ENDINGS.iter().any(|ending| last.ends_with(ending.as_bytes()))
}

/// As opposed to a ref, a variable, a path, or a placeholder such as `your-token-here`.
fn is_password(value: &str) -> bool {
    value.len() >= SHORTEST_PASSWORD
        && value.contains(|c: char| c.is_ascii_digit())
        && !value.starts_with(['$', '<', '/', '~', '.'])
        && !value.contains([' ', '{'])
}
