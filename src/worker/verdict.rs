//! The `RESULT:` line with which a worker or a judge ends its reply.

use std::ops::Range;

use crate::host::worker::Role;
use crate::syntax::markdown;

const KEY: &str = "RESULT";
const FAILED: [&str; 7] = ["failed", "failure", "fail", "error", "not ok", "blocked", "incomplete"];
const SEPARATORS: [char; 6] = ['—', '–', '-', ':', '(', ','];

#[derive(Clone, Copy)]
pub(super) enum Verdict<'a> {
    Ok,
    Failed(&'a str),
    /// `RESULT:` and something else.
    Unclear,
}

/// What the judge said, out of the message of a rejection.
pub fn critique(message: &str) -> &str {
    let said = message.split_once(" reported: ").map_or(message, |(_, said)| said);
    said.trim_end_matches(super::prompts::NO_TOOLS_HINT).trim_end()
}

/// Whether a line would be read as a verdict if it were repeated, with or without the marks in front of it.
pub fn resembles(line: &str) -> bool {
    read(line.trim_start_matches(|c: char| !c.is_ascii_alphabetic())).is_some() || failure_within(line).is_some()
}

/// The last verdict outside quotes and code fences, with the place of its line. In a reply that calls a tool, a
/// "Result: OK" that is not in capitals is about one check, and not the whole task.
pub(super) fn last(reply: &str, role: Role, calls_tool: bool) -> Option<(Verdict<'_>, Range<usize>)> {
    let mut found = None;
    let mut fence: Option<&str> = None;
    // A fence that is never closed does not hide a failure.
    let mut fenced_failure = None;
    let mut end = 0;
    for line in reply.split_inclusive('\n') {
        let place = end..end + line.len();
        end = place.end;
        let line = line.trim();
        let verdict = read(line).or_else(|| failure_within(line));
        match (fence, markdown::fence(line)) {
            (None, Some(marks)) => fence = Some(marks),
            (Some(open), _) if markdown::closes(line, open) => (fence, fenced_failure) = (None, None),
            (Some(_), _) => {
                if let Some(failure @ Verdict::Failed(_)) = verdict {
                    fenced_failure = Some((failure, place));
                }
            }
            (None, None) => match verdict {
                Some(Verdict::Unclear) if role == Role::Worker => {}
                Some(Verdict::Ok) if calls_tool && !line.contains(KEY) => {}
                Some(verdict) if !line.starts_with('>') => found = Some((verdict, place)),
                _ => {}
            },
        }
    }
    fenced_failure.or(found)
}

fn is_decoration(c: char) -> bool {
    c.is_whitespace() || matches!(c, '*' | '_' | '`' | '✅' | '❌')
}

fn after_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(word.len())?;
    let is_word = start.eq_ignore_ascii_case(word) && !rest.starts_with(|c: char| c.is_ascii_alphanumeric());
    is_word.then(|| rest.trim_start_matches(is_decoration))
}

fn read(line: &str) -> Option<Verdict<'_>> {
    let line = line.trim_start_matches(|c| is_decoration(c) || c == '#' || c == '-');
    let value = after_word(line, KEY)?.strip_prefix(':')?.trim_matches(is_decoration);
    let stands_alone = |rest: &str| matches!(rest, "" | "." | "!") || rest.starts_with(SEPARATORS);
    // "Result: 3 files" and "Result: error handling added" are prose.
    let is_shouted = line.starts_with(KEY);
    if let Some(rest) = FAILED.iter().find_map(|word| after_word(value, word)) {
        let reason = rest.trim_start_matches(|c: char| c.is_whitespace() || "—–-:,.".contains(c));
        return (is_shouted || stands_alone(rest)).then_some(Verdict::Failed(reason));
    }
    match after_word(value, "ok") {
        Some(rest) if stands_alone(rest) && !rest.starts_with(',') && !rest.contains(KEY) => Some(Verdict::Ok),
        _ => is_shouted.then_some(Verdict::Unclear),
    }
}

/// A failure also counts as the last sentence of a line, and after "Final". An ok does not.
fn failure_within(line: &str) -> Option<Verdict<'_>> {
    let (before, rest) = line.split_at(line.rfind(KEY)?);
    let before = before.trim_matches([' ', '*', '#']);
    let follows_sentence = before.ends_with(['.', '!', '?']) || before.eq_ignore_ascii_case("final");
    read(rest).filter(|verdict| follows_sentence && matches!(verdict, Verdict::Failed(_)))
}
