//! Claude Code as a worker. [`ClaudeProtocol::start`] says what to launch.

mod blocks;
pub mod chat;
pub mod code;
pub(super) mod command;
mod control;
mod launch;
mod protocol;
mod result;
pub mod sign_in;

pub use protocol::ClaudeProtocol;
