//! Tool rules, verdicts and claude's protocol, with no process.

mod claude;
mod denials;
mod replies;
mod rules;
mod verdicts;
