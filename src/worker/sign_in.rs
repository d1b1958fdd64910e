//! The files that say how the user's own `claude` or `codex` signs in. A worker loads none of them, so each program's
//! `sign_in.rs` picks out the part that it needs.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::protocol::PrivateFile;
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

/// How `doctor` finds out whether a worker is signed in. It is if there is no problem, and every probe passes.
#[derive(Default, Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct SignInCheck {
    /// What the files and the environment already show to be wrong.
    pub problem: Option<String>,
    /// To write before the probes run.
    pub file: Option<PrivateFile>,
    pub probes: Vec<Probe>,
}

/// A command that must exit with 0.
#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Probe {
    pub program: String,
    pub args: Vec<String>,
    pub must_print: bool,
    /// What its failure means. `doctor` prints this after the program's version and a comma.
    pub problem: String,
}

impl Probe {
    /// Asks the program itself. `login` is the subcommand that signs in.
    pub fn status(program: &str, args: &[&str], login: &str) -> Self {
        let (args, problem) =
            (args.iter().map(|&arg| arg.into()).collect(), format!("not signed in. Run `{program} {login}`"));
        Self { program: program.into(), args, must_print: false, problem }
    }
}

/// The words as a line for `sh`.
pub fn shell_line<'a>(words: impl Iterator<Item = &'a str>) -> String {
    words.map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect::<Vec<_>>().join(" ")
}
