//! A `shell` step's command, and how it ended.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::Json;
use crate::syntax::script::ScriptLaunch;

#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
#[tsify(missing_as_null, hashmap_as_object)]
pub struct ShellJob {
    /// The command with its values filled in, for people. It is never run.
    pub shown: String,
    pub launch: ScriptLaunch,
    /// What to start if the program of `launch` is not on PATH.
    pub fallback: Option<ScriptLaunch>,
    /// Added to the environment.
    #[tsify(type = "Record<string, string>")]
    pub env: serde_json::Map<String, Json>,
    pub stdin: Option<String>,
    /// As written. Without one, the command runs where the run started.
    pub workdir: Option<String>,
    /// As in a worker's job.
    pub worktree: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct ShellOutcome {
    /// For a command that a signal ended, 128 and its number.
    pub exit_code: i32,
    pub stdout: String,
    /// The end of it.
    pub stderr: String,
    /// What it wrote to the descriptor that its launch names.
    #[serde(default)]
    pub report: String,
    /// We ended it, so its exit code says nothing of its work.
    #[serde(default)]
    pub was_stopped: bool,
    /// It printed bytes that are not UTF-8.
    #[serde(default)]
    pub is_lossy: bool,
}
