//! Flows: skills chained in a JSONC file. They lower to the same [`Plan`] as a `.loop` file.

mod lower;
pub mod table;

pub use lower::{Skills, instruction, lower};
