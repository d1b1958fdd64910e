//! Flows: skills chained in a JSONC file. They lower to the same [`Plan`] as a `.loop` file.

mod convert;
mod lower;
pub mod table;

pub use convert::{ConvertedFlow, convert};
pub use lower::{Skills, lower};
