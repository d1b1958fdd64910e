//! What it takes to run a coding agent: its arguments, its tool rules, its stream and its verdict.

pub mod claude;
pub mod job;
pub mod mcp;
pub mod prompts;
pub mod tools;
pub mod verdict;
