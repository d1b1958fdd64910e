//! Every action and field of the format. The checks, the TypeScript types and the reference page come from here.

use super::quantity::Unit;
use super::worker::Worker;
use crate::syntax::bytes::same;

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: &'static str,
    pub kind: Type,
    pub required: bool,
    /// Another field that may be given in place of this required one.
    pub or: Option<&'static str>,
    /// Whether `{{refs}}` in it resolve.
    pub templated: bool,
    /// It limits what a run may do or spend, so a misspelling is an error and not a warning.
    pub limits: bool,
    pub help: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    /// Any scalar, as written.
    Text,
    Flag,
    Number(Unit),
    /// Pixels, which may be negative.
    Pixels,
    /// One of these words, in any case.
    Choice(&'static [&'static str]),
    Tools,
    Mcp,
    Expect,
    Map,
    Items,
    Steps,
    Condition,
    /// A shell script.
    Script,
    Budget,
    Any,
}

/// What an action does, for code that treats some differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Prompt(Worker),
    Verify,
    Send,
    Browser,
    Wait,
    Log,
    SetVariable,
    Subloop,
    Each,
    Parallel,
    Shell,
    If,
    While,
}

impl Verb {
    pub fn worker(self) -> Option<Worker> {
        match self {
            Self::Prompt(worker) => Some(worker),
            Self::Verify => Some(Worker::JUDGE),
            _ => None,
        }
    }
}

#[derive(Debug)]
pub struct Builtin {
    pub name: &'static str,
    pub verb: Verb,
    /// Besides [`STEP`] and [`BUILTIN_STEP`].
    pub fields: &'static [Field],
    pub has_output: bool,
    /// A custom action of the same name wins. Set on every action that 0.7.1 lacks, as a runner may have its own.
    pub yields: bool,
    pub help: &'static str,
}

const fn field(name: &'static str, kind: Type, help: &'static str) -> Field {
    let templated = matches!(kind, Type::Number(_) | Type::Pixels | Type::Items);
    Field { name, kind, required: false, or: None, templated, limits: false, help }
}

const fn template(name: &'static str, help: &'static str) -> Field {
    field(name, Type::Text, help).templated()
}

impl Field {
    const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    const fn required_or(self, other: &'static str) -> Self {
        Self { or: Some(other), ..self.required() }
    }

    const fn templated(self) -> Self {
        Self { templated: true, ..self }
    }

    const fn limits(self) -> Self {
        Self { limits: true, ..self }
    }
}

const fn action(name: &'static str, verb: Verb, help: &'static str, fields: &'static [Field]) -> Builtin {
    Builtin { name, verb, fields, has_output: true, yields: false, help }
}

/// An action that puts its `prompt` to a worker.
const fn prompt_action(worker: Worker, help: &'static str, fields: &'static [Field]) -> Builtin {
    action(worker.spec().action, Verb::Prompt(worker), help, fields)
}

impl Builtin {
    const fn yielding(self) -> Self {
        Self { yields: true, ..self }
    }

    const fn without_output(self) -> Self {
        Self { has_output: false, ..self }
    }
}

const DESCRIPTION: Field = field("description", Type::Text, "A note for readers.");
const PROMPT: Field = template("prompt", "What to ask.").required();
const MODEL: Field = template("model", "The model to use.");
const WORKDIR: Field = template("workdir", "The directory that a worker runs in. `~` is the home directory.");
const TOOLS: Field =
    field("tools", Type::Tools, "All that a worker may use, such as `[Read, \"Bash(npm test:*)\"]`. `[]` is nothing.")
        .limits();
const MCP: Field = field("mcp", Type::Mcp, "MCP servers: a list of registered names, or a map of definitions.");
const MAX_STEPS: Field = field("maxSteps", Type::Number(Unit::Positive), "The most turns that it may take.").limits();
const TOKEN_BUDGET: Field =
    field("tokenBudget", Type::Number(Unit::Positive), "The most tokens that one of its workers may use.").limits();
const SCREENSHOT: Field = field("screenshot", Type::Flag, "Show it the session's page.");
const REFLEXION: Field = field(
    "reflexion",
    Type::Flag,
    "`false` stops a failed `verify` or `expect` from giving a prompt step a second try.",
)
.limits();
const MESSAGE: Field = template("message", "The text.").required_or("prompt");
const CEILING: Field = Field { help: "The most that any worker inside may use.", ..TOOLS };
const STEPS: Field = field("steps", Type::Steps, "The steps to run, each with a `name`.");
const LOOP: Field =
    field("loop", Type::Text, "A `.loop` file, relative to this one. It is read when reached.").required_or("steps");
const OUTPUT: Field = field("output", Type::Text, "The step or key that is the result. Default: the last step.");
const X: Field = field("x", Type::Pixels, "From the left of the page.");
const Y: Field = field("y", Type::Pixels, "From the top of the page.");
const INSTEAD: Field = template("prompt", "Another name for the required field.");

pub const FRONT_MATTER: &[Field] = &[
    field("name", Type::Text, "The loop's name.").required(),
    DESCRIPTION,
    field("vars", Type::Map, "Inputs and their defaults. A run's own vars win."),
    MODEL,
    field(
        "mode",
        Type::Choice(&["explore", "strict"]),
        "`strict` gives every worker an allowlist. Default: `explore`, or `strict` for a worktree, a merge or a PR.",
    )
    .limits(),
    TOOLS,
    WORKDIR,
    MCP,
    REFLEXION,
    field("session", Type::Text, "`browser` if the loop drives a browser."),
    field("browserMode", Type::Choice(&["isolated", "chrome", "extension", "launch", "cdp"]), "Which browser to use."),
    template("browserProfile", "The browser profile to act as."),
    field("cdpUrl", Type::Text, "Where a running Chrome listens. Default: `http://localhost:9222`."),
    field("worktree", Type::Flag, "Make file changes in a git worktree of their own.").limits(),
    field("onSuccess", Type::Choice(&["keep", "merge", "pr"]), "What becomes of the worktree's branch."),
    field("notify", Type::Any, "Desktop notifications: `{onStart, onComplete, onError, onStepError, title, sound}`."),
    field("timeout", Type::Number(Unit::Duration), "The longest that one attempt at the run may take.").limits(),
    field("budget", Type::Budget, "`{usd, tokens, calls}`: the most that the run may spend.").limits(),
];

/// The fields of every step, whether its action is built in or custom.
pub const STEP: &[Field] = &[
    field("name", Type::Text, "Letters, digits, `-` and `_`. Default: the heading."),
    field("action", Type::Text, "What the step does."),
    field(
        "expect",
        Type::Expect,
        "`json`, `non-empty`, or `{json, nonEmpty, contains, matches, schema}`: what the output must be.",
    )
    .limits(),
    field("if", Type::Condition, "Skips the step unless this holds.").limits(),
    field("timeout", Type::Number(Unit::Duration), "Stops a try that takes longer, and fails it.").limits(),
    field("retries", Type::Number(Unit::Count), "How many more times to try after a failure."),
    field("retryDelay", Type::Number(Unit::Duration), "How long to wait before a retry."),
    field("retryBackoff", Type::Choice(&["flat", "linear", "exponential"]), "How the wait grows. Default: `flat`."),
    field("onError", Type::Choice(&["skip", "fail"]), "`skip` goes on after a failure."),
    field("skipOnError", Type::Flag, "The same as `onError: skip`."),
];

/// The further fields of every built-in action. On a custom action these names are its own.
pub const BUILTIN_STEP: &[Field] = &[DESCRIPTION];

const SUBLOOP: &[Field] =
    &[LOOP, STEPS, field("vars", Type::Map, "Names for the steps inside.").templated(), OUTPUT, CEILING];

pub const ACTIONS: &[Builtin] = &[
    prompt_action(
        Worker::Claude,
        "Runs Claude Code. The output is its reply.",
        &[PROMPT, MODEL, MAX_STEPS, WORKDIR, TOOLS, MCP, SCREENSHOT, REFLEXION, TOKEN_BUDGET],
    ),
    prompt_action(
        Worker::Codex,
        "Runs Codex. The output is its reply.",
        &[PROMPT, MODEL, WORKDIR, TOOLS, MCP, REFLEXION, TOKEN_BUDGET],
    ),
    prompt_action(
        Worker::Agent,
        "Asks an AI SDK model, named here or in the front matter. The output is its reply.",
        &[
            PROMPT,
            MODEL,
            template("system", "The system prompt."),
            MAX_STEPS,
            WORKDIR,
            TOOLS,
            MCP,
            SCREENSHOT,
            REFLEXION,
            TOKEN_BUDGET,
        ],
    ),
    action(
        "verify",
        Verb::Verify,
        "Has Claude judge a claim, and fails unless it holds.",
        &[
            template("assert", "The claim.").required_or("prompt"),
            INSTEAD,
            MODEL,
            MAX_STEPS,
            WORKDIR,
            TOOLS,
            MCP,
            SCREENSHOT,
            REFLEXION,
            TOKEN_BUDGET,
            field("target", Type::Text, "The earlier step that reflexion retries. Default: the one just before."),
        ],
    ),
    action(
        "send",
        Verb::Send,
        "Sends a message to a phone. The output is the message.",
        &[
            MESSAGE,
            INSTEAD,
            field("channel", Type::Choice(&["imessage", "ntfy"]), "Default: `imessage`."),
            template("to", "The iMessage recipient."),
            template("topic", "The ntfy topic."),
            template("title", "The ntfy title."),
        ],
    ),
    action(
        "navigate",
        Verb::Browser,
        "Opens a page. The output is its URL.",
        &[template("url", "The address.").required_or("prompt"), INSTEAD],
    ),
    action(
        "click",
        Verb::Browser,
        "Clicks an element or a point.",
        &[template("selector", "A CSS selector."), template("text", "The element's text."), X, Y],
    )
    .without_output(),
    action("type", Verb::Browser, "Types into the page.", &[template("text", "What to type.")]).without_output(),
    action("key", Verb::Browser, "Presses a key.", &[field("key", Type::Text, "Such as `Enter`.").required()])
        .without_output(),
    action(
        "scroll",
        Verb::Browser,
        "Scrolls the page.",
        &[
            field("deltaY", Type::Pixels, "How far down. Default: 300."),
            field("deltaX", Type::Pixels, "How far right."),
            X,
            Y,
        ],
    )
    .without_output(),
    action("screenshot", Verb::Browser, "Captures the page. The output is a JPEG.", &[]),
    action("wait", Verb::Wait, "Pauses.", &[field("ms", Type::Number(Unit::Duration), "How long. Default: 1000.")])
        .without_output(),
    action("log", Verb::Log, "Writes a line to the run's log.", &[MESSAGE, INSTEAD]).without_output(),
    action(
        "set-variable",
        Verb::SetVariable,
        "Stores a value under a key. The output is the value.",
        &[
            field("key", Type::Text, "The name to store it under.").required(),
            field("value", Type::Any, "Text, a list or a map.").templated(),
        ],
    ),
    action("subloop", Verb::Subloop, "Runs other steps once. They share this loop's state.", SUBLOOP),
    action("sub", Verb::Subloop, "An older name for `subloop`.", SUBLOOP),
    action(
        "each",
        Verb::Each,
        "Runs steps once per item, with `{{item}}`, `{{_index}}` and `{{_total}}`. The output is a list of the results.",
        &[
            field("items", Type::Items, "A list, or text that holds a JSON array or one item per line.").required(),
            field("as", Type::Text, "The item's name. Default: `item`."),
            LOOP,
            STEPS,
            field("concurrency", Type::Number(Unit::Concurrency), "Items at once. Above 1, each has its own state."),
            field("continueOnError", Type::Flag, "Go on after an item fails. Its result is `null`."),
            OUTPUT,
            CEILING,
        ],
    ),
    action(
        "parallel",
        Verb::Parallel,
        "Runs steps at the same time. Refer to each by its own name.",
        &[STEPS.required(), CEILING],
    )
    .without_output(),
    action(
        "shell",
        Verb::Shell,
        "Runs a command, and fails if any line or stage of it does. The output is its stdout, less the last newline.",
        &[
            field("run", Type::Script, "The command. A ref's value reaches it as data, never as code.")
                .templated()
                .required(),
            Field { help: "Default: the loop's, or else where the run started.", ..WORKDIR },
            field("env", Type::Map, "Variables to add to its environment.").templated(),
            template("stdin", "Its input."),
            field("allowFailure", Type::Flag, "Go on after a non-zero exit, with `steps.NAME.ok` false."),
            field(
                "shell",
                Type::Text,
                "The interpreter, such as `python3`. `sh` goes on after a failing line. Default: the `#!` line, or bash.",
            ),
        ],
    )
    .yielding(),
    action(
        "if",
        Verb::If,
        "Runs one of two lists of steps. The output is that of the last step to run.",
        &[
            field("condition", Type::Condition, "What decides.").required(),
            field("then", Type::Steps, "The steps to run if it holds.").required(),
            field("else", Type::Steps, "The steps to run if it does not.").limits(),
        ],
    )
    .yielding(),
    action(
        "while",
        Verb::While,
        "Runs steps again and again, with `{{_index}}`. The output is that of the last round.",
        &[
            field("condition", Type::Condition, "Goes on while this holds, checked before each round.")
                .required_or("until")
                .limits(),
            field("until", Type::Condition, "Stops once this holds, checked after each round.").limits(),
            field("maxIterations", Type::Number(Unit::Positive), "The most rounds. Needing more fails the step.")
                .required()
                .limits(),
            LOOP,
            STEPS,
            OUTPUT,
            CEILING,
        ],
    )
    .yielding(),
];

/// The built-in action that a step with this `action` runs, if it runs one.
pub fn builtin(name: &str, custom_actions: &[String]) -> Option<&'static Builtin> {
    let is_replaced = |action: &Builtin| action.yields && custom_actions.iter().any(|custom| custom == name);
    ACTIONS.iter().find(|action| same(action.name, name) && !is_replaced(action))
}

/// Every field of every step, some more than once.
pub fn step_fields() -> impl Iterator<Item = &'static Field> {
    STEP.iter().chain(BUILTIN_STEP).chain(ACTIONS.iter().flat_map(|action| action.fields))
}
