//! What it takes to run a coding agent: its arguments, its stream and its verdict.

mod activity;
pub mod claude;
pub mod codex;
pub(crate) mod lines;
pub mod mcp;
pub mod mentions;
pub mod project_rules;
pub mod prompts;
pub mod protocol;
pub mod replies;
pub mod resolved_tools;
mod sandbox;
pub mod sign_in;
pub mod verdict;
