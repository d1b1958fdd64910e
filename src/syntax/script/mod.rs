//! A `run` template as a script. A ref's value is never put in the script: the script reads it from a variable,
//! quoted to suit its place. Where no quoting would keep it plain text, the ref is refused.

mod evaluation;
mod interpreter;
mod launch;
mod parser;
mod tree;
mod words;

use std::ops::Range;

pub use evaluation::Guard;
pub use interpreter::Interpreter;
pub use launch::{Location, ScriptLaunch};
use tree::{HOLE, Tree};
pub use tree::{Pipeline, Stage};

use super::problem::{Problem, quote};
use super::span::Span;
use super::template::{Part, Template};

pub struct Script {
    pub interpreter: Interpreter,
    pub guard: Guard,
    /// With a [`HOLE`] for each ref.
    text: String,
    /// Each ref's place in the text, and how it is written.
    refs: Vec<(usize, String)>,
    /// Empty for a language that is not the shell's.
    tree: Tree,
}

/// The variable that holds the value of the ref with this number.
pub fn variable(number: usize) -> String {
    format!("LOOP_REF_{number}")
}

impl Script {
    /// `run` stands at `span`, and `shell` is the field of that name. The error completes a sentence that starts with
    /// "run".
    pub fn parse(run: &Template, span: Span, shell: Option<&Interpreter>) -> Result<Self, Box<Problem>> {
        let (mut text, mut refs) = (String::new(), Vec::new());
        for part in &run.parts {
            match part {
                Part::Text(literal) => text.push_str(&literal.replace(HOLE, "")),
                Part::Ref(reference) => {
                    refs.push((text.len(), reference.to_string()));
                    text.push(HOLE);
                }
            }
        }
        let interpreter = interpreter(&text, shell).map_err(|message| Problem::new(span, message))?;
        let mut tree = if interpreter.is_known() { parser::parse(&text) } else { Tree::default() };
        let guard = Guard::of(&mut tree);
        for (number, reference) in run.refs().enumerate() {
            let place = match tree.refs.get(number) {
                Some(Ok(_)) => continue,
                Some(Err(place)) => place.to_string(),
                None => format!("in a script for {}", quote(interpreter.name())),
            };
            let problem =
                Problem::new(reference.span, format!("has {reference} {place}, where it could not stay plain text"));
            return Err(problem.help("give it a name under \"env\", or pass it as \"stdin\"").into());
        }
        Ok(Self { interpreter, guard, text, refs, tree })
    }

    pub fn pipelines(&self) -> &[Pipeline] {
        &self.tree.pipelines
    }

    /// The words of each simple command, without their quotes.
    pub fn commands(&self) -> impl Iterator<Item = Vec<&str>> {
        self.tree.commands.iter().map(|command| command.words.iter().map(|word| &*word.text).collect())
    }

    /// As in [`Script::commands`]. A compound command has none.
    pub fn words(&self, stage: &Stage) -> impl Iterator<Item = &str> {
        stage.command.iter().flat_map(|index| &self.tree.commands[*index].words).map(|word| &*word.text)
    }

    /// The name of the program that a stage runs, or empty text.
    pub fn program<'a>(&'a self, stage: &'a Stage) -> &'a str {
        self.words(stage).next().map_or("", interpreter::file_name)
    }

    /// A part of the script, with its refs as written.
    pub fn written(&self, range: &Range<usize>) -> String {
        let mut refs = self.refs[self.refs.partition_point(|(at, _)| *at < range.start)..].iter();
        let mut pieces = self.text[range.clone()].split(HOLE);
        let first = String::from(pieces.next().unwrap_or_default());
        pieces.fold(first, |text, piece| text + refs.next().map_or("", |(_, written)| written) + piece)
    }
}

fn interpreter(text: &str, shell: Option<&Interpreter>) -> Result<Interpreter, String> {
    let Some(line) = text.trim_start().strip_prefix("#!").and_then(|rest| rest.split('\n').next()) else {
        return Ok(shell.cloned().unwrap_or_default());
    };
    let named = Interpreter::parse(&line.replace(HOLE, "{{")).map_err(|why| format!("has a #! line that {why}"))?;
    match shell {
        Some(shell) if shell.name() != named.name() => {
            Err(format!("has a #! line for {}, but \"shell\" is {}", quote(named.name()), quote(shell.name())))
        }
        _ => Ok(shell.cloned().unwrap_or(named)),
    }
}
