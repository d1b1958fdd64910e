use super::{Document, Findings, Node, Problem, Rule};
use crate::secret;
use crate::syntax::span::Span;

pub const RULE: Rule = Rule {
    code: "secret",
    about: "Warning. This looks like a key, a token or a password. Loop files get committed and shared. Let a command \
            read it from the environment, or put an MCP server that needs it in `~/.loopdeloop/mcp.json`. The report shows \
            stars in its place.",
};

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
        // A private key has line breaks, which the report's line numbers count.
        let star = |byte: u8| if matches!(byte, b'\n' | b'\r') { char::from(byte) } else { '*' };
        let stars: String = text[hidden.clone()].bytes().map(star).collect();
        text.replace_range(hidden, &stars);
    }
    text
}

/// Stars the secret in a message that quotes it, whole or cut short.
pub fn hide(message: &mut String, secret: &str) {
    let start = &secret[..secret.floor_char_boundary(secret::SHORTEST)];
    let Some(at) = message.find(start) else { return };
    let shared = message[at..].chars().zip(secret.chars()).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8());
    message.replace_range(at..at + shared.sum::<usize>(), "****");
}

/// A file often has examples and placeholders, so it takes more to be reported here than to be masked in a run.
fn find(document: &Document) -> Vec<Span> {
    let source = document.source;
    let mut spans = secret::shapes(source);
    spans.retain(|span| source[..span.start as usize].ends_with("-----") || secret::looks_real(span.text(source)));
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

fn by_name(node: &Node, source: &str, report: &mut dyn FnMut(Span)) {
    node.items().iter().for_each(|item| by_name(item, source, report));
    for entry in node.entries() {
        let Some(text) = entry.node.text() else {
            by_name(&entry.node, source, report);
            continue;
        };
        // Most values fail on their last word, which is quicker to judge than the name.
        let last_word = text.trim_ascii_end().rsplit(' ').next().unwrap_or_default();
        let found = secret::looks_real(last_word).then(|| secret::by_name(&entry.key, text)).flatten();
        if let Some(value) = found.filter(|value| secret::looks_real(value) && !entry.node.span.text(source).is_empty())
        {
            report(entry.node.span.narrow(value, source));
        }
    }
}
