//! Tool rules, verdicts and claude's protocol, with no process.

mod rules;
mod session;
mod verdicts;
