//! The little of Markdown that it takes to read a model's reply.

/// The backticks or tildes with which a trimmed line opens or closes a code block, if it does.
pub fn fence(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    let marks = &line[..line.len() - info.len()];
    (marks.len() >= 3 && !info.contains('`')).then_some(marks)
}

/// What follows the marker in a line such as `- a.js` or `2. b.js`.
pub fn list_item(line: &str) -> Option<&str> {
    let line = line.trim();
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match line.len() - after_digits.len() {
        0 => line.strip_prefix(['-', '*', '+', '•']),
        1..=9 => after_digits.strip_prefix(['.', ')']),
        _ => None,
    }?;
    rest.starts_with([' ', '\t']).then(|| rest.trim_start())
}

/// Whether a trimmed line closes the code block that `marks` opened.
pub fn closes(line: &str, marks: &str) -> bool {
    fence(line) == Some(line) && line.starts_with(marks)
}

/// In columns.
pub fn indent(line: &str) -> usize {
    line.chars().take_while(|c| matches!(c, ' ' | '\t')).map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

/// Text without the backticks or the bold marks that wrap all of it.
pub fn plain(text: &str) -> &str {
    ["**", "`"].into_iter().fold(text, |text, mark| {
        let inside = text.strip_prefix(mark).and_then(|rest| rest.strip_suffix(mark));
        inside
            .filter(|inside| !inside.is_empty() && !inside.contains(mark) && (mark == "`" || !inside.starts_with('/')))
            .unwrap_or(text)
    })
}
