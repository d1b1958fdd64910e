//! The boundary with JS, and the only place where `JsValue` appears.

mod agent;
mod caller;
mod editor;
mod files;
mod flow;
mod host;
mod imports;
mod journal;
mod mock;
mod run;
mod schedule;
mod schema;
mod secret;
mod source;
mod tree;
mod worker;
mod worktree;
mod yaml;
