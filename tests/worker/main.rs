//! The table of workers, their protocols, tool rules and verdicts, with no process.

mod agent;
mod chat;
mod claude;
mod codex;
mod denials;
mod opencode;
mod replies;
mod rules;
mod table;
mod verdicts;
