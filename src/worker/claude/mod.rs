//! Claude Code as a worker, with no I/O.
//!
//! [`Session::start`] says what to launch. Feed the process's stdout to [`Session::read`] and do what each
//! [`Effects`] asks. When the process is gone, [`Session::finish`] gives the outcome.

mod activity;
mod command;
mod launch;
mod lines;
mod result;
mod session;

pub use launch::{Launch, Setting};
pub use session::{Effects, Exit, Session, Stop};

use crate::Json;

fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}
