//! What can stand at the cursor: fields, actions and other values, or the names in scope.

use tsify::Tsify;

use super::field_at;
use super::names::{self, Kind};
use super::skim::{self, Line, Region, Role};
use crate::plan::files::Files;
use crate::plan::read::{CHECKS, LIMITS};
use crate::plan::scope::{self, Watch};
use crate::plan::table::{self, Field, Type, Verb};
use crate::plan::{tools, written};
use crate::syntax::document::heading;
use crate::syntax::lines::{BREAKS, Lines, TextRange};
use crate::syntax::span::Span;
use crate::syntax::template::{is_name, is_name_char};
use crate::syntax::yaml::Reader;

#[derive(Debug, Tsify)]
pub struct Completion<'a> {
    pub label: &'a str,
    #[tsify(type = "'action' | 'field' | 'value' | 'ref'")]
    pub kind: &'static str,
    pub help: &'a str,
    pub text: &'a str,
}

/// Reads a text with the files that it reaches, and hands them on.
pub type Load<'l> = &'l dyn Fn(&str, &mut dyn FnMut(&Files));

/// Offers the likeliest first, and gives the word that an item replaces.
pub fn complete(
    source: &str,
    cursor: u32,
    custom_actions: &[String],
    load: Load,
    offer: &mut dyn FnMut(Completion),
) -> TextRange {
    let (section, at) = section(source, cursor);
    let (before, after) = source.split_at(cursor as usize);
    let is_path = |c| is_name_char(c) || c == '.';
    let word =
        Span::new(before.trim_end_matches(is_path).len(), source.len() - after.trim_start_matches(is_path).len());
    Completer { source, custom_actions, load, section: &section, at, word, offer }.fill();
    Lines::new(source).range(word)
}

/// The lines of the step or front matter that holds the cursor, and which of them it is on.
fn section(source: &str, cursor: u32) -> (Vec<Line>, usize) {
    let mut start = cursor as usize + 1;
    let above = source[..cursor as usize].rsplit(BREAKS).any(|line| {
        start -= line.len() + 1;
        heading(line, start).is_some()
    });
    let lines = skim::lines(source, if above { start } else { 0 });
    let lines: Vec<_> = lines
        .take_while(|line| line.span.start <= cursor || !matches!(line.role, Role::Heading | Role::Rule))
        .collect();
    let at = lines.partition_point(|line| line.span.start <= cursor) - 1;
    (lines, at)
}

struct Completer<'a> {
    source: &'a str,
    custom_actions: &'a [String],
    load: Load<'a>,
    section: &'a [Line],
    at: usize,
    word: Span,
    offer: &'a mut dyn FnMut(Completion),
}

impl<'a> Completer<'a> {
    fn fill(&mut self) {
        let line = self.section[self.at];
        if !matches!(line.role, Role::Yaml | Role::Text) || self.word.start > line.value.end {
            return;
        }
        let lead = Span { end: self.word.start, ..line.span }.text(self.source);
        if lead.ends_with("{{") {
            let is_closed = self.source[self.word.end as usize..].starts_with("}}");
            return self.refs(if is_closed { "" } else { "}}" });
        }
        let is_first_word = self.word.start <= line.span.start + line.column;
        let (holder, is_key) = match line.key {
            Some(key) if self.word.start > key.end => (Some(self.at), false),
            _ if line.role == Role::Yaml && is_first_word => (self.parent(self.at), true),
            _ => return,
        };
        let key = holder.and_then(|at| self.key(at)).unwrap_or_default();
        let field = holder.and_then(|at| written::find(&self.tables(at)?, key));
        let starts_entry = is_key || lead.trim_end().ends_with(['{', ',']);
        let colon = if self.source[self.word.end as usize..].starts_with(':') { "" } else { ": " };
        match field.map(|field| field.kind) {
            Some(Type::Tools) => self.words(tools::BUILT_IN, "value", ""),
            Some(Type::Expect) if starts_entry => self.words(&CHECKS, "field", colon),
            Some(Type::Budget) if starts_entry => self.words(&LIMITS, "field", colon),
            _ if is_key => self.fields(colon),
            Some(Type::Condition) => self.refs(""),
            _ if self.word.start > line.value.start + 1 => {}
            Some(Type::Expect) => self.words(&["json", "non-empty"], "value", ""),
            Some(Type::Choice(words)) => self.words(words, "value", ""),
            Some(Type::Flag) => self.words(&["true", "false"], "value", ""),
            Some(_) if key == "session" => self.words(&["browser"], "value", ""),
            Some(_) if key == "action" => self.actions(),
            Some(_) if key == "target" || key == "output" => self.steps(key == "target"),
            _ => {}
        }
    }

    fn add(&mut self, label: &str, kind: &'static str, help: &str, suffix: &str) {
        let text = if suffix.is_empty() { label } else { &[label, suffix].concat() };
        (self.offer)(Completion { label, kind, help, text });
    }

    fn words(&mut self, words: &[&str], kind: &'static str, suffix: &str) {
        words.iter().for_each(|word| self.add(word, kind, "", suffix));
    }

    fn actions(&mut self) {
        table::ACTIONS.iter().for_each(|action| self.add(action.name, "action", action.help, ""));
        for name in self.custom_actions.iter().filter(|name| table::builtin(name, &[]).is_none()) {
            self.add(name, "action", "An action that the runner registers.", "");
        }
    }

    /// Those that the step lacks, the required ones first.
    fn fields(&mut self, colon: &str) {
        let Some([common, own, rest]) = self.tables(self.at) else { return };
        let mut given: Vec<_> =
            self.siblings(self.at).filter(|at| *at != self.at).filter_map(|at| self.key(at)).collect();
        given.extend((self.section[0].role == Role::Heading && self.parent(self.at).is_none()).then_some("name"));
        for required in [true, false] {
            for field in own.iter().chain(common).chain(rest) {
                if field.required == required && !given.contains(&field.name) {
                    self.add(field.name, "field", field.help, colon);
                }
            }
        }
    }

    fn refs(&mut self, close: &str) {
        let (custom_actions, cursor) = (self.custom_actions, self.word.start);
        let wants_endings = self.word.text(self.source).starts_with("st");
        (self.load)(&self.readable(), &mut |files| {
            let field = field_at(files, custom_actions, cursor).map(|(_, entry)| entry.key_span);
            let mut in_scope =
                scope::summarize(files, custom_actions, Watch { field, ..Watch::default() }).swap_remove(0).in_scope;
            let givers = names::givers(files, custom_actions);
            let (above, others) =
                givers.split_at(givers.iter().take_while(|it| it.file == 0 && it.span.start < cursor).count());
            let mut steps = Vec::new();
            for giver in above.iter().rev().chain(others).filter(|giver| is_name(giver.name)) {
                let is_given = matches!(giver.kind, Kind::Input(default) if default.is_null() && giver.file == 0);
                if in_scope.remove(giver.name) || is_given {
                    self.add(giver.name, "ref", &giver.about(), close);
                    steps.extend(if let Kind::Step(step) = giver.kind { Some(step) } else { None });
                }
            }
            // Four a step would swamp the names, so only the nearest have theirs until it is clear that one is wanted.
            for step in steps.into_iter().take(if wants_endings { usize::MAX } else { 3 }) {
                let count = if step.verb() == Some(Verb::Shell) { ENDINGS.len() } else { 2 };
                for (ending, help) in &ENDINGS[..count] {
                    self.add(&["steps.", step.name(), ".", ending].concat(), "ref", help, close);
                }
            }
        });
        self.add("lastResult.success", "ref", "Whether the step that ran last succeeded.", close);
        self.add("lastResult.output", "ref", "The output of the step that ran last.", close);
    }

    /// The earlier prompt steps that a `target` can name, or the steps inside that an `output` can.
    fn steps(&mut self, earlier: bool) {
        let (custom_actions, cursor) = (self.custom_actions, self.word.start);
        (self.load)(&self.readable(), &mut |files| {
            let Some((Some(own), _)) = field_at(files, custom_actions, cursor) else { return };
            for giver in names::givers(files, custom_actions).iter().rev().filter(|giver| giver.file == 0) {
                let (Kind::Step(step) | Kind::Key(step)) = giver.kind else { continue };
                let is_prompt = step.worker().is_some() && step.verb() != Some(Verb::Verify);
                let fits = match earlier {
                    true => is_prompt && step.depth == own.depth && giver.span.start < cursor,
                    false => step.depth > own.depth && own.node.span.touches(giver.span.start),
                };
                if fits {
                    self.add(giver.name, "value", &giver.about(), "");
                }
            }
        });
    }

    /// The text, with the half-typed value blanked out if it keeps its section from being read.
    fn readable(&self) -> String {
        let (line, mut text) = (self.section[self.at], String::from(self.source));
        let first = self.section.iter().find(|line| line.role == Role::Yaml).unwrap_or(&line);
        let body = Span { start: first.span.start, ..self.section[self.section.len() - 1].span };
        if Reader::new(self.source).read(body, &[]).is_err() {
            text.replace_range(line.value.range(), &"x".repeat(line.value.range().len()));
        }
        text
    }

    fn key(&self, at: usize) -> Option<&'a str> {
        Some(self.section[at].key?.text(self.source))
    }

    /// The line whose value holds this one.
    fn parent(&self, at: usize) -> Option<usize> {
        let column = self.section[at].column;
        self.section[..at]
            .iter()
            .rposition(|line| line.role == Role::Yaml && line.key.is_some() && line.column < column)
    }

    /// The lines that have the keys of the map that this line is in.
    fn siblings(&self, at: usize) -> impl Iterator<Item = usize> {
        let (lines, column) = (self.section, self.section[at].column);
        let counts = move |line: &Line| line.role == Role::Yaml && !line.is_blank();
        let starts = move |line: &Line| counts(line) && line.indent < column;
        let first = lines[..=at].iter().rposition(starts).unwrap_or_default();
        let end = lines[at + 1..].iter().position(starts).map_or(lines.len(), |count| at + 1 + count);
        (first..end).filter(move |at| counts(&lines[*at]) && lines[*at].column == column)
    }

    /// The fields that can stand on this line, if it is one of a step's or of the front matter's.
    fn tables(&self, at: usize) -> Option<[&'static [Field]; 3]> {
        match (self.section[at].region, self.parent(at).and_then(|at| self.key(at))) {
            (Region::FrontMatter, None) => Some([table::FRONT_MATTER, &[], &[]]),
            (Region::Step, None | Some("steps" | "then" | "else")) => {
                let action = self.siblings(at).find(|at| self.key(*at) == Some("action"));
                let action = action.map(|at| self.section[at].value.text(self.source).trim_matches([' ', '"', '\'']));
                Some(written::tables(action.and_then(|action| table::builtin(action, self.custom_actions))))
            }
            _ => None,
        }
    }
}

const ENDINGS: [(&str, &str); 4] = [
    ("ok", "Whether it succeeded."),
    ("error", "Why it failed."),
    ("exitCode", "The command's exit code."),
    ("stderr", "The end of what the command wrote to stderr."),
];
