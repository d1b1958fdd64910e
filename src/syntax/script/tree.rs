//! What the parser finds in a shell script. Ranges are in the script's text.

use std::ops::Range;

/// Stands for a ref in a script's text, and for any expansion in a word's. No script can hold one.
pub const HOLE: char = '\0';

#[derive(Default)]
pub struct Tree {
    /// How each ref is quoted, in order. The error says where a ref stands that no quoting would keep as text.
    pub refs: Vec<Result<Quoting, &'static str>>,
    pub commands: Vec<Command>,
    pub pipelines: Vec<Pipeline>,
    /// What bash evaluates because of the syntax around it.
    pub evaluated: Vec<(Word, Evaluation)>,
    /// Redirections such as `> /dev/stderr`, each with the form that names the descriptor.
    pub standard_streams: Vec<(Range<usize>, &'static str)>,
    /// Each `BASH_SOURCE` or `BASH_SOURCE[0]` that is expanded, which names the script itself.
    pub own_names: Vec<Range<usize>>,
    /// The script has a syntax error, or syntax that the parser does not know.
    pub is_doubtful: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quoting {
    Bare,
    Single,
    /// Also in a heredoc or a comment.
    Double,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Evaluation {
    Arithmetic,
    /// Arithmetic, unless the array is associative.
    Subscript,
    /// As the name of a variable, which may have a subscript.
    Name,
}

/// A simple command. The variable of a `for` and its values count as assignments.
#[derive(Default)]
pub struct Command {
    pub assignments: Vec<Word>,
    pub words: Vec<Word>,
}

pub struct Pipeline {
    pub stages: Vec<Stage>,
    /// It is the condition of an `if` or a loop, or `&&` follows it.
    pub is_tested: bool,
    /// `||` follows it.
    pub has_fallback: bool,
}

pub struct Stage {
    pub range: Range<usize>,
    /// An index into [`Tree::commands`], unless the stage is a compound command.
    pub command: Option<usize>,
}

#[derive(Clone, Default)]
pub struct Word {
    /// Without its quotes, and with a [`HOLE`] for each expansion.
    pub text: String,
    /// One for each hole.
    pub expansions: Vec<Expansion>,
    /// It has an expansion outside quotes, which may become several words.
    pub splits: bool,
    /// It is `name=(…)`.
    pub is_array: bool,
}

#[derive(Clone, PartialEq)]
pub enum Expansion {
    /// By its number.
    Ref(usize),
    /// A variable's whole value.
    Variable(String),
    /// Arithmetic, a length or a status.
    Number,
    /// A command's output, or a part of a variable.
    Other,
}

impl Word {
    pub fn push(&mut self, expansion: Expansion) {
        self.text.push(HOLE);
        self.expansions.push(expansion);
    }

    /// What stands before and after the first `=`.
    pub fn sides(&self) -> (Self, Self) {
        let (name, value) = self.text.split_once('=').unwrap_or((&self.text, ""));
        let (before, after) = self.expansions.split_at(name.matches(HOLE).count());
        let side = |text: &str, expansions: &[Expansion]| Self {
            text: text.into(),
            expansions: expansions.into(),
            ..Self::default()
        };
        (side(name, before), side(value, after))
    }
}

/// The name of a variable that a text starts with. It is empty if there is none.
pub fn leading_name(text: &str) -> &str {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return "";
    }
    &text[..text.find(|c| !is_name_char(c)).unwrap_or(text.len())]
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
