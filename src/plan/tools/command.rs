//! The patterns of `Bash` rules.

use super::glob;

/// Redirections that touch no file.
const HARMLESS: [&str; 6] = ["2>&1", ">&2", ">/dev/null", "> /dev/null", "2>/dev/null", "2> /dev/null"];

/// A line is allowed if a rule spells it out, or if each command in it fits a rule.
pub fn allow(patterns: &[&str], line: &str) -> bool {
    patterns.iter().any(|pattern| !pattern.contains('*') && *pattern == line.trim())
        || split(line).is_some_and(|commands| {
            !commands.is_empty() && commands.iter().all(|command| patterns.iter().any(|pattern| fits(pattern, command)))
        })
}

pub fn covers(wide: &str, narrow: &str) -> bool {
    if narrow.contains('*') { forms(narrow).iter().all(|form| fits(wide, form)) } else { allow(&[wide], narrow) }
}

pub fn fits(pattern: &str, command: &str) -> bool {
    forms(pattern).iter().any(|form| glob::text(form, command))
}

/// `npm test:*` and `npm test *` both mean `npm test`, with or without arguments.
fn forms(pattern: &str) -> Vec<String> {
    match pattern.strip_suffix(":*").or_else(|| pattern.strip_suffix(" *")) {
        Some(start) => vec![start.into(), format!("{start} *")],
        None => vec![pattern.into()],
    }
}

/// The commands of a list or pipeline. None if the line holds anything else that could run or write: a substitution,
/// a subshell, a redirection, or a comment or `$'…'`, in which quotes mean something else.
fn split(line: &str) -> Option<Vec<String>> {
    let mut commands = Vec::new();
    let mut command = String::new();
    let mut quote = None;
    let mut rest = line;
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => {
                let escaped = rest.chars().next()?;
                rest = &rest[escaped.len_utf8()..];
                command.extend([c, escaped]);
                continue;
            }
            (_, '`') => return None,
            // The shell drops a backslash and a newline before it looks at what follows a `$`.
            (_, '$') if rest.starts_with(['(', '{', '[']) || rest.starts_with("\\\n") => return None,
            (Some(_), _) => {}
            (None, '$') if rest.starts_with('\'') => return None,
            (None, '\'' | '"') => quote = Some(c),
            (None, '<' | '>' | '(' | ')') => return None,
            (None, '#') if command.is_empty() || command.ends_with([' ', '\t', '\n']) => return None,
            (None, ';' | '&' | '|' | '\n') => {
                commands.push(std::mem::take(&mut command));
                continue;
            }
            (None, ' ') => {
                let ends_word = |after: &&str| after.is_empty() || after.starts_with([' ', ';', '&', '|', '\n']);
                if let Some(after) = HARMLESS.iter().find_map(|text| rest.strip_prefix(text).filter(ends_word)) {
                    rest = after;
                    continue;
                }
            }
            (None, _) => {}
        }
        command.push(c);
    }
    commands.push(command);
    let trimmed = commands.iter().map(|command| command.trim_matches([' ', '\t']));
    quote.is_none().then(|| trimmed.filter(|command| !command.is_empty()).map(String::from).collect())
}
