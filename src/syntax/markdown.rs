//! The little of Markdown that it takes to read a prompt or a model's reply.

use std::ops::Range;

/// The backticks or tildes with which a trimmed line opens or closes a code block, if it does.
pub fn fence(line: &str) -> Option<&str> {
    let mark = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let info = line.trim_start_matches(mark);
    let marks = &line[..line.len() - info.len()];
    (marks.len() >= 3 && !info.contains('`')).then_some(marks)
}

/// What follows the marker in a line such as `- a.js` or `2. b.js`. A rule, such as `* * *`, is no item.
pub fn list_item(line: &str) -> Option<&str> {
    let line = line.trim();
    let after_digits = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match line.len() - after_digits.len() {
        0 => line.strip_prefix(['-', '*', '+', '•']),
        1..=9 => after_digits.strip_prefix(['.', ')']),
        _ => None,
    }?;
    let is_rule =
        ['*', '-'].iter().any(|&mark| line.matches(mark).count() > 2 && line.trim_matches([mark, ' ']).is_empty());
    (rest.starts_with([' ', '\t']) && !is_rule).then(|| rest.trim_start())
}

/// Whether a trimmed line closes the code block that `marks` opened.
pub fn closes(line: &str, marks: &str) -> bool {
    fence(line) == Some(line) && line.starts_with(marks)
}

/// The code blocks, and the spans between backticks on one line, in order. What is never closed is not code.
pub fn code(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut block, mut end) = (Vec::new(), None, 0);
    for line in text.split_inclusive('\n') {
        let start = end;
        end += line.len();
        match (block, fence(line.trim())) {
            (None, Some(marks)) => block = Some((start, marks)),
            (None, None) => {
                let mut ticks = line.match_indices('`').map(|(at, _)| start + at);
                found.extend(std::iter::from_fn(|| Some(ticks.next()?..ticks.next()?)));
            }
            (Some((opened, marks)), _) if closes(line.trim(), marks) => {
                found.push(opened..end);
                block = None;
            }
            _ => {}
        }
    }
    found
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
