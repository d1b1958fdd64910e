//! The files that say how the user's own `claude` or `codex` signs in. A worker loads none of them, so each program's
//! `sign_in.rs` picks out the part that it needs.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::Json;

/// Shorter text is taken for no secret.
pub const SECRET_LENGTH: usize = 8;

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

/// The credentials that a worker was given, which must not reach the journal.
#[derive(Clone, Debug, Default)]
pub struct Credentials(Vec<String>);

impl Credentials {
    /// Takes a token, or a header's value such as `Bearer TOKEN`. A path to a key is no secret.
    pub fn add(&mut self, value: &str) {
        let is_secret = |word: &&str| word.len() >= SECRET_LENGTH && !word.starts_with('/');
        self.0.extend(value.split_whitespace().filter(is_secret).map(String::from));
    }

    pub fn mask(&self, text: &mut String) {
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, "[secret]");
            }
        }
    }
}

/// Whether a variable, header or parameter of this name holds a credential.
pub fn names_credential(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["key", "token", "secret", "password", "passphrase", "sig", "signature", "code", "authorization", "cookie"]
        .iter()
        .any(|ending| name.ends_with(ending))
}

/// The words as a line for `sh`.
pub fn shell_line<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect::<Vec<_>>().join(" ")
}
