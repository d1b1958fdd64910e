//! Claude Code as a worker. [`Session::start`] says what to launch.

mod blocks;
mod command;
mod launch;
mod result;
mod session;

pub use session::Session;
