//! What it takes to run a coding agent: its arguments, its tool rules, its stream and its verdict.

pub mod job;
pub mod tools;
