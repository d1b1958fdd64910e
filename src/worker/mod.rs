//! What it takes to run a coding agent: its arguments, its stream and its verdict.

mod activity;
pub mod claude;
pub mod codex;
pub mod equipment;
pub(crate) mod lines;
pub mod mcp;
pub mod mentions;
pub mod process;
pub mod prompts;
pub mod replies;
pub mod rulebook;
mod sandbox;
pub mod sign_in;
pub mod verdict;
