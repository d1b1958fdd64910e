use super::{Field, Findings, Node, Problem, Rule, Type};
use crate::syntax::lines::{self, BREAKS};
use crate::syntax::problem::new_line_under;
use crate::syntax::span::Span;
use crate::syntax::tree::Entry;

pub const RULE: Rule = Rule {
    code: "changed-text",
    about: "Warning. YAML gives the step other text than the file shows. Outside a `|` block it joins lines, which runs \
            the items of a list, or two commands, into one. In double quotes it reads `\\n` in `C:\\new` as a line \
            break, and `\\b` in a pattern as a backspace. Use a `|` block, or single quotes. Curly quotes around a \
            value stay in it.",
};

pub fn check(field: &Field, entry: &Entry, node: &Node, source: &str, found: &mut Findings) {
    let (written, text) = (node.span.text(source), node.text().unwrap_or_default());
    if written.starts_with(['“', '‘']) && written.ends_with(['”', '’']) && !is_block(node, source, '|') {
        let problem = Problem::new(node.span, "YAML keeps curly quotes as part of the text");
        found.warn(&RULE, problem.help("use straight quotes, in their place or around them"));
    }
    if !written.bytes().any(|byte| matches!(byte, b'\n' | b'\r' | b'\\')) || is_block(node, source, '|') {
        return;
    }
    let is_folded = is_block(node, source, '>');
    if !is_folded && written.starts_with('"') {
        escapes(node, source, found);
    }
    // `>` is how a long command is wrapped on purpose, and so is a line that cannot be a command of its own.
    let is_command = |above: &str, line: &str| {
        field.kind == Type::Script
            && !is_folded
            && line.starts_with(|c: char| c.is_ascii_alphabetic())
            && !above.ends_with(['&', '|', ';', '\\'])
    };
    let lines = || lines::texts(written).map(str::trim);
    let is_joined = |(above, line): &(&str, &str)| {
        let start = line.get(..line.floor_char_boundary(20)).unwrap_or_default().trim_end_matches(['"', '\'']);
        !above.is_empty() && (is_list_item(line) || is_command(above, line)) && !text.contains(&format!("\n{start}"))
    };
    let is_kept = |line: &str| is_folded && text.contains(&format!("  {line}"));
    let Some((_, line)) = lines().zip(lines().skip(1)).take(MOST_LINES).find(|it| is_joined(it) && !is_kept(it.1))
    else {
        return;
    };
    let problem = Problem::new(node.span.narrow(line, source), "YAML joins this line to the one above");
    if field.kind == Type::Script {
        // No fix: `git clean -fd` must not be parted from the `build/` on its next line.
        return found
            .warn(&RULE, problem.help("write \"run: |\" for a command a line, or \"run: >\" for one long command"));
    }
    let problem =
        problem.help(format!("to keep the lines, write \"{}: |\" and start the text on the next line", entry.key));
    let is_plain = !is_folded && !written.starts_with(['"', '\'']) && std::ptr::eq(node, &entry.node);
    let after = source.get(node.span.end as usize..).unwrap_or_default();
    let ends_line = after.trim_start_matches(' ').starts_with(BREAKS) || after.is_empty();
    let problem = match new_line_under(entry.key_span, source).filter(|_| is_plain && ends_line) {
        Some(indent) => {
            let block = lines().fold(String::from(": |"), |block, line| match line {
                "" => block + indent.trim_end_matches(' '),
                _ => block + &indent + "  " + line,
            });
            problem.fix(Span { start: entry.key_span.end, ..node.span }, block)
        }
        None => problem,
    };
    found.warn(&RULE, problem);
}

/// Each line that looks like an item costs a search of the text.
const MOST_LINES: usize = 200;

/// Whether the scalar is a block that opens with `mark`.
fn is_block(node: &Node, source: &str, mark: char) -> bool {
    let before = source.get(..node.span.start as usize).unwrap_or_default();
    let Some(before) = before.trim_end_matches(' ').strip_suffix(BREAKS) else { return false };
    let header = before.trim_end().rsplit(BREAKS).next().unwrap_or_default();
    let header = header.split_once(" #").map_or(header, |(header, _)| header).trim_end();
    header.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-' || c == '+').ends_with(mark)
}

fn is_list_item(line: &str) -> bool {
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let marks: &[&str] = if after_number.len() < line.len() { &[". ", ") "] } else { &["- ", "* "] };
    marks.iter().any(|mark| after_number.starts_with(mark))
}

fn escapes(node: &Node, source: &str, found: &mut Findings) {
    let written = node.span.text(source).as_bytes();
    let mut at = 0;
    while at + 1 < written.len() {
        let after_drive = || matches!(written[..at], [.., b' ' | b'"', drive, b':'] if drive.is_ascii_uppercase());
        if written[at] == b'\\'
            && (b"abefv".contains(&written[at + 1]) || b"nrt".contains(&written[at + 1]) && after_drive())
        {
            let span = Span::new(node.span.start as usize + at, node.span.start as usize + at + 2);
            let message = format!("in double quotes, YAML reads {} as a control character", span.text(source));
            return found.warn(&RULE, Problem::new(span, message).help("use single quotes, or double each backslash"));
        }
        at += if written[at] == b'\\' { 2 } else { 1 };
    }
}
