//! Wildcards. No literal in a pattern matches a wildcard, so a pattern that matches another's text covers it.

/// `*` stands for any text.
pub fn text(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    sequence(pattern.len(), text.len(), &|p| pattern[p] == b'*', &|p, t| pattern[p] == text[t])
}

/// `**` stands for any number of names, and `*` for any text within one.
pub fn names(pattern: &[&str], path: &[&str]) -> bool {
    sequence(pattern.len(), path.len(), &|p| pattern[p] == "**", &|p, t| path[t] != "**" && text(pattern[p], path[t]))
}

fn sequence(parts: usize, items: usize, is_wild: &dyn Fn(usize) -> bool, fits: &dyn Fn(usize, usize) -> bool) -> bool {
    let (mut part, mut item) = (0, 0);
    let mut last_wild = None;
    while item < items {
        if part < parts && is_wild(part) {
            part += 1;
            last_wild = Some((part, item));
        } else if part < parts && fits(part, item) {
            (part, item) = (part + 1, item + 1);
        } else if let Some((after, taken)) = last_wild {
            (part, item) = (after, taken + 1);
            last_wild = Some((part, item));
        } else {
            return false;
        }
    }
    (part..parts).all(is_wild)
}
