//! What passes between the engine and the shim that owns a worker's process.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::claude::chat::ChatOptions;
use super::project_rules::SettingsFile;
use super::sign_in::SignInSources;
use crate::Json;
use crate::host::worker::{Activity, Ending, WorkerOutcome};

/// One run of a worker, with no I/O.
pub trait Protocol {
    /// Takes the next bytes of stdout, cut anywhere. Call it first with none, for the opening lines.
    fn read(&mut self, bytes: &[u8]) -> ProtocolOutput;
    /// Takes a command for a conversation that is steered.
    fn tell(&mut self, _command: &Json) -> ProtocolOutput {
        ProtocolOutput::default()
    }
    /// Call it when the process is gone.
    fn finish(&mut self, exit: &Exit) -> WorkerOutcome;
}

/// What the driver found out before the launch.
#[derive(Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
#[tsify(missing_as_null)]
pub struct LaunchContext {
    /// The worker's directory, absolute.
    pub cwd: String,
    pub home: String,
    /// The worker's directory is the run's scratch directory, and holds nothing.
    pub is_empty_scratch: bool,
    /// The definitions of the job's servers, by name.
    #[tsify(type = "Record<string, unknown>")]
    pub mcp_servers: Json,
    pub browser_url: Option<String>,
    /// A JPEG, in base64.
    pub screenshot: Option<String>,
    /// A directory for what [`Launch`] asks to have written, which only this user can read.
    pub private_dir: String,
    /// The command that serves one server of an MCP config file on stdio, given the file and the name.
    pub mcp_bridge: Vec<String>,
    /// The worker must run in its own sandbox, or not at all.
    pub sandbox: bool,
    /// The claude session that a task continues.
    pub session: Option<String>,
    /// Another worker is running, so this one continues a copy of the session.
    pub is_concurrent: bool,
    pub projects: Vec<SettingsFile>,
    /// Left out for a worker that is neither claude nor Codex.
    #[tsify(optional)]
    #[serde(default)]
    pub sign_in: SignInSources,
    /// Given for a conversation that a caller steers, which sends its own messages.
    pub chat: Option<ChatOptions>,
}

#[derive(Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
#[tsify(missing_as_null, hashmap_as_object)]
pub struct Launch {
    pub args: Vec<String>,
    /// More arguments, which go before any that a caller adds, so that the caller's override them.
    pub defaults: Vec<String>,
    /// Added to the environment.
    #[tsify(type = "Record<string, string>")]
    pub env: serde_json::Map<String, Json>,
    pub mcp_config: Option<PrivateFile>,
    /// claude's settings file.
    pub settings: Option<PrivateFile>,
    pub copies: Vec<FileCopy>,
    /// The keys that the worker signs in with, for the driver to mask.
    pub credentials: Vec<String>,
}

/// A file to write before the launch, and to remove as soon as the worker can do without it.
#[derive(Clone, Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct PrivateFile {
    pub path: String,
    pub text: String,
    /// The worker has read it by the time that it first answers.
    pub is_read_once: bool,
}

/// What the driver must do next.
#[derive(Debug, Default, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct ProtocolOutput {
    pub activities: Vec<Activity>,
    /// For whoever steers the conversation: JSON, one message a line. Deliver them before the input.
    pub messages: String,
    /// How long to wait before writing.
    pub pause_ms: u32,
    /// For the worker's stdin.
    pub input: String,
    pub close_input: bool,
    /// The work is over, and the process should exit by itself.
    pub done: bool,
    /// End the process now.
    pub stop: bool,
}

/// How a worker's process ended.
#[derive(Default, Deserialize, Tsify)]
#[tsify(missing_as_null)]
pub struct Exit {
    pub code: Option<i32>,
    pub signal: Option<String>,
    /// The end of it.
    pub stderr: String,
    pub stop: Option<Stop>,
}

/// Why the driver ended a process, unasked by the session.
#[derive(Clone, Copy, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum Stop {
    Abort,
    TimeLimit,
}

/// A file or directory to copy before the launch.
#[derive(Clone, Debug, Serialize, Tsify)]
pub struct FileCopy {
    pub from: String,
    pub to: String,
}

impl Exit {
    /// `said` is what the worker wrote besides its messages.
    pub fn without_result(&self, worker: &str, said: &str) -> String {
        let how = match (&self.signal, self.code) {
            (Some(signal), _) => format!("was ended by {signal}"),
            (None, code) => format!("exited with code {}", code.unwrap_or_default()),
        };
        format!("{worker} {how} and gave no result{}{said}", if said.is_empty() { "" } else { ": " })
    }
}

impl Stop {
    pub fn explain(self, worker: &str, time_limit_ms: f64) -> WorkerOutcome {
        let (ending, text) = match self {
            Self::Abort => (Ending::Cancelled, format!("{worker} was cancelled")),
            Self::TimeLimit => (Ending::Failed, format!("{worker} timed out after {}", duration(time_limit_ms as u64))),
        };
        WorkerOutcome::new(ending, text)
    }
}

pub fn duration(ms: u64) -> String {
    let units = [(60_000, "min"), (1000, "s")];
    let (size, unit) = units.into_iter().find(|&(size, _)| ms.is_multiple_of(size)).unwrap_or((1, "ms"));
    format!("{} {unit}", ms / size)
}
