use std::rc::Rc;

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::quantity::Quantity;
use super::worker::Worker;
use crate::Json;
use crate::syntax::condition::Condition;
use crate::syntax::script::Interpreter;
use crate::syntax::span::Span;
use crate::syntax::template::Template;

#[derive(Debug)]
pub struct Step {
    pub name: Rc<str>,
    /// What tells it from an earlier sibling of the same name, such as `fetch#2`. Only JS steps and flows can need one.
    pub label: Option<Rc<str>>,
    /// Where its name stands.
    pub span: Span,
    pub action: Action,
    /// Its `if` field.
    pub when: Option<Box<Condition>>,
    /// For each try.
    pub timeout: Option<Quantity>,
    pub recovery: Recovery,
    pub expect: Option<Box<Expect>>,
}

impl Step {
    /// Its part of a path.
    pub fn label(&self) -> &str {
        self.label.as_ref().unwrap_or(&self.name)
    }
}

#[derive(Debug)]
pub enum Action {
    Prompt(Box<Prompt>),
    Verify(Box<Verify>),
    Log {
        message: Template,
    },
    SetVariable {
        key: Rc<str>,
        value: Shape,
    },
    Wait {
        ms: Quantity,
    },
    Subloop(Box<Subloop>),
    Each(Box<Each>),
    Parallel(Box<Parallel>),
    /// An action that the runner registered. `step` is the whole step as `parseLoopFile` gives it.
    Custom {
        action: Rc<str>,
        step: Box<Json>,
    },
    /// A JS function, by its index among those that the host holds for this run.
    Call {
        function: u32,
        keep_output: bool,
    },
    Browser(TextFields),
    Send(TextFields),
    Shell(Box<Shell>),
    If(Box<If>),
    While(Box<While>),
}

impl Action {
    pub fn holds_steps(&self) -> bool {
        matches!(self, Self::Subloop(_) | Self::Each(_) | Self::Parallel(_) | Self::If(_) | Self::While(_))
    }
}

/// A request to a worker.
#[derive(Debug)]
pub struct Prompt {
    pub worker: Worker,
    pub system: Option<Template>,
    pub text: Template,
    pub settings: WorkerSettings,
    pub max_turns: Option<Quantity>,
    pub token_budget: Option<Quantity>,
    pub screenshot: bool,
    /// Whether a failed check gets another try. The step or the front matter can turn it off.
    pub reflexion: bool,
    /// In milliseconds.
    pub time_limit: Option<f64>,
}

impl Prompt {
    pub fn new(worker: Worker, text: Template) -> Self {
        Self {
            worker,
            text,
            system: None,
            settings: WorkerSettings::default(),
            max_turns: None,
            token_budget: None,
            screenshot: false,
            reflexion: false,
            time_limit: None,
        }
    }
}

/// An action whose fields are all text, with those that it was given.
#[derive(Debug)]
pub struct TextFields {
    pub action: &'static str,
    pub fields: Vec<(&'static str, Template)>,
}

#[derive(Debug)]
pub struct Verify {
    pub assertion: Prompt,
    /// The step that reflexion retries, if not the one just before.
    pub target: Option<Rc<str>>,
}

/// The fields that a step shares with the front matter. The step's own win.
#[derive(Debug, Default)]
pub struct WorkerSettings {
    pub model: Option<Template>,
    pub workdir: Option<Template>,
    /// Permission rules, one per entry. An empty list allows nothing.
    pub tools: Option<Vec<String>>,
    /// A list of registry names or a map of definitions, as written.
    pub mcp: Option<Json>,
}

#[derive(Debug)]
pub struct Subloop {
    pub body: Body,
    pub vars: Vec<(Rc<str>, Shape)>,
}

#[derive(Debug)]
pub struct Each {
    pub items: Shape,
    /// The `as` field, or `item`.
    pub name: Rc<str>,
    pub body: Body,
    pub concurrency: Quantity,
    pub continue_on_error: bool,
}

#[derive(Debug)]
pub struct Shell {
    pub run: Template,
    /// The `shell` field.
    pub interpreter: Option<Interpreter>,
    pub workdir: Option<Template>,
    pub env: Vec<(Rc<str>, Template)>,
    pub stdin: Option<Template>,
    pub allow_failure: bool,
}

#[derive(Debug)]
pub struct If {
    pub condition: Condition,
    pub then: Vec<Step>,
    pub otherwise: Vec<Step>,
}

#[derive(Debug)]
pub struct While {
    /// Checked before each round.
    pub condition: Option<Condition>,
    /// Checked after each round.
    pub until: Option<Condition>,
    pub body: Body,
    pub max_rounds: Quantity,
    /// Using up the rounds is only logged.
    pub warns_at_cap: bool,
}

#[derive(Debug)]
pub struct Parallel {
    pub steps: Vec<Step>,
    /// As [`Body::tools`].
    pub tools: Option<Vec<String>>,
}

/// The steps that a subloop runs once and an `each` runs per item.
#[derive(Debug)]
pub struct Body {
    pub source: Source,
    /// The step or key that is the result, in place of the last step's output.
    pub output: Option<Rc<str>>,
    /// The most that any worker inside may use.
    pub tools: Option<Vec<String>>,
}

impl Body {
    /// Its steps, unless they are in a file.
    pub fn inline(&self) -> &[Step] {
        if let Source::Inline(steps) = &self.source { steps } else { &[] }
    }
}

#[derive(Debug)]
pub enum Source {
    Inline(Vec<Step>),
    /// A path relative to the file that names it, read when the step is reached.
    File(Rc<str>),
}

/// Data whose text may hold refs.
#[derive(Debug)]
pub enum Shape {
    Text(Template),
    /// Null, a boolean, or a number that JS prints as it was written. Any other number is text.
    Scalar(Json),
    List(Vec<Shape>),
    Map(Vec<(Rc<str>, Shape)>),
}

/// What happens after a step fails.
#[derive(Debug, Default)]
pub struct Recovery {
    pub retries: Quantity,
    pub delay: Quantity,
    pub backoff: Backoff,
    /// A JS `onError` function, indexed as in [`Action::Call`].
    pub handler: Option<u32>,
    pub skip: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Backoff {
    #[default]
    Flat,
    Linear,
    Exponential,
}

/// An output contract. Every check that is set must hold.
#[derive(Debug, Default)]
pub struct Expect {
    pub json: bool,
    pub non_empty: bool,
    pub contains: Option<String>,
    /// A JS regular expression, known to compile.
    pub matches: Option<String>,
    /// A JSON Schema, as JSON, known to compile.
    pub schema: Option<String>,
}
