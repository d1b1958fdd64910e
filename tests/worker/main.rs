//! Tool rules, verdicts and claude's protocol, with no process.

mod denials;
mod replies;
mod rules;
mod session;
mod verdicts;
