//! What passes between the engine and the shim that owns a worker's process.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::claude::chat::ChatOptions;
use super::project_rules::SettingsFile;
use super::sign_in::SignInSources;
use crate::Json;
use crate::host::worker::{Activity, Ending, Role, WorkerJob, WorkerOutcome};

/// Our side of one run of a worker's program. It does no I/O: the shim gives it the program's output, and writes what
/// it answers.
pub trait Protocol {
    /// Takes the next bytes of stdout, cut anywhere. Call it first with none, for the opening lines.
    fn read(&mut self, bytes: &[u8]) -> ProtocolOutput;
    /// Takes a command from `-p` or `query()`.
    fn tell(&mut self, _command: &Json) -> ProtocolOutput {
        ProtocolOutput::default()
    }
    /// Call it when the process is gone.
    fn finish(&mut self, exit: &Exit) -> WorkerOutcome;
}

/// A protocol and how to launch its program, or why the job is refused.
pub type Started = Result<(Box<dyn Protocol>, Launch), String>;

/// What the shim found out about the run and the machine before the launch.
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
    /// The folders in git directories that hold runs, which a sandbox must not let it write.
    #[tsify(optional)]
    #[serde(default)]
    pub runs_folders: Vec<String>,
    /// An earlier conversation to go on with. Read it through [`Self::conversation_to_continue`].
    pub conversation_id: Option<String>,
    /// Another worker is running, so this one continues a copy of the conversation.
    pub is_concurrent: bool,
    pub projects: Vec<SettingsFile>,
    /// Left out where no program will be started.
    #[tsify(optional)]
    #[serde(default)]
    pub sign_in: SignInSources,
    /// Given for `-p` and `query()`, whose caller sends the messages in place of the job's prompt.
    pub chat: Option<ChatOptions>,
}

impl LaunchContext {
    /// A judge and an `agent` step always start afresh.
    pub fn conversation_to_continue(&self, job: &WorkerJob) -> Option<&str> {
        self.conversation_id.as_deref().filter(|_| job.role == Role::Worker && job.worker.spec().can_continue)
    }
}

/// How to start a worker's program.
#[derive(Debug, Default, Serialize, Tsify)]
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
    /// The keys that the worker signs in with, for the shim to mask.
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

/// What the shim must do next.
#[derive(Debug, Default, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct ProtocolOutput {
    pub activities: Vec<Activity>,
    /// For the caller of `-p` or `query()`: JSON, one message a line. Deliver them before the input.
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
    /// Its last few thousand characters.
    pub stderr: String,
    pub stop: Option<Stop>,
}

/// Why the shim ended a process that the protocol had not asked it to end.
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
