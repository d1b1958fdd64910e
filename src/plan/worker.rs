//! The kinds of worker.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Worker {
    #[default]
    Claude,
    Codex,
    /// Any AI SDK model.
    Agent,
    /// Only a flow's skill steps run on it.
    Opencode,
}

/// Only Claude Code prices its work, which is what a model with no provider in its name runs on.
pub fn reports_cost(worker: Worker, model: Option<&str>) -> bool {
    worker == Worker::Claude
        || worker == Worker::Agent && matches!(provider(model), None | Some("claude" | "claude-code"))
}

/// Whether it is a model behind an API, which has no file or shell tools.
pub fn has_only_mcp(worker: Worker, model: Option<&str>) -> bool {
    worker == Worker::Agent && matches!(provider(model), Some("anthropic" | "openai" | "ollama" | "openai-compatible"))
}

fn provider(model: Option<&str>) -> Option<&str> {
    Some(model?.split_once(':')?.0)
}
