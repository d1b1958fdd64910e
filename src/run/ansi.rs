//! The escape sequences with which programs colour their output. In an error or a prompt they are noise.

const ESCAPE: char = '\x1b';

/// Drops whole sequences only, so an escape that is never closed takes no text with it.
pub fn strip(text: String) -> String {
    if !text.contains(ESCAPE) {
        return text;
    }
    let mut pieces = text.split(ESCAPE).peekable();
    let mut plain = String::from(pieces.next().unwrap_or_default());
    while let Some(piece) = pieces.next() {
        let rest = match piece.split_at_checked(1) {
            // Colours and cursor movements.
            Some(("[", body)) => body.trim_start_matches(|c| (' '..='?').contains(&c)).strip_prefix(is_final),
            // A link's target, or a title. It ends at a bell or at `ESC \`.
            Some(("]", body)) => match body.split_once('\x07') {
                Some((_, rest)) => Some(rest),
                None => pieces.next_if(|next| next.starts_with('\\')).map(|next| &next[1..]),
            },
            // `tput sgr0` also resets the character set.
            Some(("(", body)) => body.strip_prefix(is_final),
            _ => None,
        };
        plain.push_str(rest.unwrap_or(piece));
    }
    plain
}

fn is_final(c: char) -> bool {
    ('@'..='~').contains(&c)
}
