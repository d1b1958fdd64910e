//! Claude Code as a worker.

mod blocks;
pub mod chat;
pub mod code;
pub(super) mod command;
mod control;
mod launch;
mod protocol;
mod result;
pub mod sign_in;

pub(super) use protocol::start;
