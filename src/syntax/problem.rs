use super::lines::{BREAKS, Line};
use super::span::Span;

/// Something wrong at one place in a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Problem {
    pub span: Span,
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    pub fix: Option<Fix>,
}

/// An edit that removes a problem.
#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    pub span: Span,
    pub text: String,
}

impl Problem {
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self { span, message: message.into(), help: None, fix: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn fix(self, span: Span, text: impl Into<String>) -> Self {
        Self { fix: Some(Fix { span, text: text.into() }), ..self }
    }

    /// Offers `word`, if there is one, in place of the problem's span.
    pub fn suggest(self, word: Option<&str>) -> Self {
        let span = self.span;
        match word {
            Some(word) => self.help(format!("did you mean {}?", quote(word))).fix(span, word),
            None => self,
        }
    }

    /// Keeps the help, but offers no edit if `is_unsafe`.
    pub fn fixable_unless(self, is_unsafe: bool) -> Self {
        Self { fix: self.fix.filter(|_| !is_unsafe), ..self }
    }

    /// Offers to put the one line of text at `span` in quotes.
    pub fn suggest_quotes(self, span: Span, source: &str) -> Self {
        let text = span.text(source);
        self.help(format!("put the text in quotes: {}", quote(text))).fix(span, crate::Json::from(text).to_string())
    }
}

/// What a copy from a web page or a chat has left at `at`, if that may be why the text cannot be read there. The line
/// above counts too, as YAML notices a broken `key:` only at the next key.
pub fn paste_help(source: &str, at: usize) -> Option<String> {
    let start = |end: usize| source[..end].rfind(BREAKS).map_or(0, |it| it + 1);
    let line = Line::at(source, start(at));
    if line.text.trim_start().starts_with("```") {
        return Some("remove this line, which is a Markdown code fence".into());
    }
    let above = Line::at(source, start(source[..line.start].trim_end().len()));
    let is_odd = |c: &char| !c.is_ascii() && c.is_whitespace() || *c == '\u{200b}';
    [("this line", line), ("the line above", above)].into_iter().find_map(|(place, line)| {
        let (name, code) = match line.text.chars().find(is_odd)? {
            '\u{a0}' => ("a no-break space", 0xa0),
            other => ("an unusual space", other as u32),
        };
        Some(format!("{place} has {name} (U+{code:04X}); use a plain space"))
    })
}

/// The line break that an edit to this file should use.
pub fn line_break(source: &str) -> &str {
    let first = Line::at(source, 0);
    if first.end() < first.next { &source[first.end()..first.next] } else { "\n" }
}

/// A line break, and the indentation that brings a new line under `key`. None in a `{flow}` map.
pub fn new_line_under(key: Span, source: &str) -> Option<String> {
    let before = source.get(..key.start as usize)?;
    let indent = before.len() - before.trim_end_matches([' ', '-']).len();
    before[..before.len() - indent].ends_with(BREAKS).then(|| format!("{}{}", line_break(source), " ".repeat(indent)))
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, " — {help}"))
    }
}

/// The author's text as a message shows it: in quotes, on one line, and cut if long.
pub fn quote(text: &str) -> String {
    const LONGEST: usize = 100;
    let mut chars = text.chars();
    let mut shown: String = chars.by_ref().take(LONGEST).collect();
    shown.extend(chars.next().map(|_| '…'));
    crate::Json::from(shown).to_string()
}

/// The candidate that `word` is most likely a misspelling of, ignoring case. Two edits make another word of a short
/// one: `stop` is no slip for `skip`, nor `Push` for `Bash`.
pub fn nearest<'a>(word: &str, candidates: &mut dyn Iterator<Item = &'a str>) -> Option<&'a str> {
    let close = candidates.filter_map(|candidate| Some((edits(word, candidate)?, candidate)));
    close
        .filter(|(edits, candidate)| *edits < 2 || word.len().min(candidate.len()) > 5)
        .min()
        .map(|(_, candidate)| candidate)
}

/// How many edits apart two words are, ignoring case, if it is two at most.
pub fn edits(a: &str, b: &str) -> Option<usize> {
    const LONGEST: usize = 64;
    let comparable = a.len() <= LONGEST && a.len().abs_diff(b.len()) <= 2;
    comparable.then(|| strsim::osa_distance(&a.to_ascii_lowercase(), &b.to_ascii_lowercase())).filter(|n| *n <= 2)
}
