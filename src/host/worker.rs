//! What the scheduler asks of the host, and what it gets back. Both are plain data, so they can be mocked,
//! recorded or sent to another machine.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::Json;
use crate::plan::worker::Worker;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
#[tsify(missing_as_null, hashmap_as_object)]
pub struct WorkerJob {
    pub worker: Worker,
    pub role: Role,
    pub system: Option<String>,
    /// The task or the assertion, with refs resolved and nothing added.
    pub prompt: String,
    /// The author wrote the prompt's first character, so a leading `/` is a slash command.
    pub authored_start: bool,
    /// No ref brought an `@` into the prompt, so each `@file` in it is the author's.
    pub authored_mentions: bool,
    /// What follows each `@` that the author wrote. Those that name files are attached.
    #[tsify(optional)]
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mentions: Vec<String>,
    /// The text of those files, once the host has read them, if claude is not left to attach them.
    #[tsify(optional)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attached: Option<String>,
    pub model: Option<String>,
    /// As written: it may be relative or start with `~`. Without one, the worker gets the run's scratch directory.
    pub workdir: Option<String>,
    /// The workdir's place in the run's worktree. If it is set, the worker runs there.
    pub worktree: Option<String>,
    /// The allowlist. Without one, the worker skips permissions.
    pub tools: Option<Vec<String>>,
    /// A list of registry names, or a map of definitions.
    #[tsify(type = "unknown")]
    pub mcp: Option<Json>,
    /// Whether the session's browser, if it has one, is attached and allowed.
    pub browser: bool,
    pub screenshot: bool,
    pub max_turns: Option<u32>,
    pub time_limit_ms: f64,
    pub share: Share,
    /// A JSON Schema that the answer must meet, as JSON.
    pub schema: Option<String>,
}

/// What one worker may spend.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, Tsify)]
pub struct Share {
    #[tsify(type = "number | null")]
    pub usd: Option<f64>,
    #[tsify(type = "number | null")]
    pub tokens: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    /// Does a task. A reply with no verdict is success.
    #[default]
    Worker,
    /// Judges an assertion. Only an explicit ok is success.
    Judge,
    /// A judge whose step names nothing to look at. It gets no tools, unless the session has a browser or the
    /// scratch directory holds files.
    TextJudge,
    /// An `agent` step or a `query()`. No verdict is asked for, so a line that looks like one is only text.
    Assistant,
}

impl Role {
    pub fn is_judge(self) -> bool {
        matches!(self, Self::Judge | Self::TextJudge)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Tsify)]
pub struct WorkerOutcome {
    pub ending: Ending,
    /// The output after `ok`, and the whole message for the user otherwise.
    pub text: String,
    #[tsify(optional)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
    /// What a person should know although it succeeded.
    #[tsify(optional)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
}

impl WorkerOutcome {
    pub fn new(ending: Ending, text: String) -> Self {
        Self { ending, text, usage: None, warning: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Ending {
    Ok,
    /// The worker finished, and its verdict is `failed`. From a judge, this alone starts reflexion.
    Rejected,
    /// It crashed, could not start, timed out, met an API error or, as a judge, gave no verdict.
    Failed,
    /// It reached its turn limit.
    Limit,
    /// It was stopped for using up its [`Share`].
    OverShare,
    Cancelled,
    /// The machine that ran it died. It is charged its share, and goes again with a new one.
    Lost,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub cost_usd: f64,
    pub input_tokens: f64,
    pub output_tokens: f64,
    pub cache_read_tokens: f64,
    pub cache_creation_tokens: f64,
    #[tsify(optional)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[tsify(optional)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub num_turns: Option<u32>,
}

impl Usage {
    /// Those that a budget counts.
    pub fn tokens(&self) -> f64 {
        self.input_tokens + self.output_tokens + self.cache_creation_tokens
    }
}

/// Something that a running worker did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    pub kind: ActivityKind,
    #[tsify(optional)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[tsify(optional)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[tsify(optional)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[tsify(optional)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub is_error: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "snake_case")]
pub enum ActivityKind {
    Init,
    Text,
    ToolUse,
    ToolResult,
}
