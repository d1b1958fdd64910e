//! A file for each kind of step.

pub mod branch;
pub mod browser;
pub mod call;
pub mod each;
pub mod log;
pub mod parallel;
pub mod prompt;
pub mod repeat;
pub mod send;
pub mod set_variable;
pub mod shell;
pub mod subloop;
pub mod verify;
pub mod wait;
