//! The files that say how the user's own `claude` or `codex` signs in. A worker loads none of them, so each program's
//! `sign_in.rs` picks out the part that it needs.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::Json;

#[derive(Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
#[tsify(missing_as_null)]
pub struct SignInSources {
    /// `CLAUDE_CONFIG_DIR` or `CODEX_HOME`, absolute.
    pub config_dir: String,
    /// A later file overrides an earlier one.
    pub user: Vec<ConfigFile>,
    pub project: Vec<ConfigFile>,
    /// The environment that the worker inherits.
    #[tsify(type = "Record<string, string | undefined>")]
    pub env: Json,
    /// The variables that a caller set for this worker alone. They override the files.
    pub caller_variables: Vec<String>,
    /// A caller has claude load no project settings, whatever the job says.
    pub ignores_project: bool,
    /// The command that runs a credential helper, given its key in the settings and the settings files.
    pub helper_command: Vec<String>,
}

#[derive(Deserialize, Tsify)]
pub struct ConfigFile {
    pub path: String,
    #[tsify(type = "Record<string, unknown>")]
    pub content: Json,
}

/// How `doctor` asks a program whether a worker is signed in.
#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
#[tsify(missing_as_null)]
pub struct SignInCheck {
    /// For claude, the text of a settings file.
    pub settings: Option<String>,
    /// A shell line that must print a credential. claude does not run it to tell its status.
    pub helper: Option<String>,
    /// For Codex, a provider that needs no `codex login`.
    pub provider: Option<String>,
    /// The variable that holds that provider's key.
    pub key_variable: Option<String>,
}

/// The words as a line for `sh`.
pub fn shell_line<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect::<Vec<_>>().join(" ")
}
