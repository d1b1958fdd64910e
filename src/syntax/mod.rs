//! Text to trees. Everything here keeps byte spans into the file, so that a problem can be pointed at.

pub mod bytes;
pub mod condition;
pub mod document;
pub mod expression;
pub mod file_path;
pub mod jsonc;
pub mod lines;
pub mod markdown;
pub mod problem;
pub mod scalar;
pub mod script;
pub mod span;
pub mod template;
pub mod tree;
mod unindented;
pub mod write;
pub mod yaml;
