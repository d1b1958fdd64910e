//! The loop-sdk engine. It decides everything and touches nothing: all I/O and time go through [`host::Host`].

pub mod check;
pub mod describe;
pub mod editor;
pub mod extract;
pub mod flow;
pub mod host;
pub mod limits;
pub mod mock;
pub mod plan;
pub mod run;
pub mod schedule;
pub mod secret;
pub mod settings;
mod sort;
pub mod syntax;
pub mod wasm;
pub mod worker;

/// Plain data, with object keys in the order written.
pub type Json = serde_json::Value;
