//! Claude Code as a worker. [`Session::start`] says what to launch.

mod blocks;
pub mod chat;
pub mod code;
mod command;
mod control;
mod launch;
mod result;
mod session;

pub use session::Session;
