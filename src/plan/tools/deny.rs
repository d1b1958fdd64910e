//! Deny rules. Unlike with an allowlist, whatever might fit a rule fits it.

use super::{Place, Rule, Subject, canonical, command, glob, host, path, subject};
use crate::Json;
use crate::syntax::file_path;

/// How much of a command is compared with a pattern.
const MOST_WORDS: usize = 64;
const SEPARATORS: [char; 9] = [';', '&', '|', '(', ')', '`', '\n', '<', '>'];

/// Whether a rule, whose path if any is absolute, forbids one call of a tool.
pub fn forbids(rule: &str, tool: &str, input: &Json, place: &Place) -> bool {
    // These run commands too.
    let tool = if matches!(tool, "Monitor" | "PowerShell") { "Bash" } else { canonical(tool) };
    let Some(rule) = Rule::parse(rule).filter(|rule| rule.names(tool)) else { return false };
    let Some(pattern) = rule.pattern else { return true };
    let field = |name: &str| input[name].as_str().unwrap_or_default();
    match subject(tool) {
        Subject::Command => runs(pattern, field("command")),
        Subject::File(name) => reaches(pattern, field(name), place),
        Subject::Tree => reaches(pattern, field("path"), place),
        Subject::Domain => host(field("url"))
            .zip(pattern.strip_prefix("domain:"))
            .is_none_or(|(host, domain)| glob::text(&domain.to_ascii_lowercase(), host.trim_end_matches('.'))),
        Subject::Name(name) => glob::text(pattern, field(name)),
        Subject::Unknown => true,
    }
}

/// By the path as claude folds it, and by where its links lead. Capitals do not count, as on macOS.
fn reaches(pattern: &str, written: &str, place: &Place) -> bool {
    let whole = place.absolute(written.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}'));
    let folded = file_path::resolve("", &whole);
    let spells = |path: &str| path::spells(&pattern.to_ascii_lowercase(), &path.to_ascii_lowercase());
    spells(&folded)
        || place.real(&folded).is_none_or(|real| spells(&real))
        || path::allow(&[pattern], &folded, false, place)
}

/// Looks past quotes, wrappers such as `env` or `sh -c`, a program's directory, and options before a subcommand.
fn runs(pattern: &str, line: &str) -> bool {
    let bare = |text: &str| text.replace("\\\n", "").replace(['\'', '"', '\\'], "");
    let (pattern, line) = (bare(pattern).split_whitespace().collect::<Vec<_>>().join(" "), bare(line));
    let program = pattern.split([' ', ':']).next().unwrap_or_default();
    let starts = |words: &[&str]| {
        let name = if program.contains('/') { words[0] } else { words[0].rsplit('/').next().unwrap_or_default() };
        let name = if name.eq_ignore_ascii_case(program) { program } else { name };
        glob::text(program, name) && {
            let arguments = &words[1..words.len().min(MOST_WORDS)];
            let is_option = |at: &usize| arguments[at.saturating_sub(1)..=*at].iter().any(|word| word.starts_with('-'));
            let options = (0..arguments.len()).take_while(is_option).count();
            (0..=options).any(|skipped| command::fits(&pattern, &[&[name], &arguments[skipped..]].concat().join(" ")))
        }
    };
    // A pattern such as `curl * | sh` spans commands, so it is looked for in the line as a whole.
    let spans = || {
        let tight = |text: &str| text.split_whitespace().collect::<String>();
        glob::text(&format!("*{}*", tight(pattern.strip_suffix(":*").unwrap_or(&pattern))), &tight(&line))
    };
    command::fits(&pattern, line.trim())
        || pattern.contains(SEPARATORS) && spans()
        || line.split(SEPARATORS).any(|part| {
            let words: Vec<_> = part.split_whitespace().collect();
            (0..words.len()).any(|at| starts(&words[at..]))
        })
}
