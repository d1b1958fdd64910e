//! Text to trees. Everything here keeps byte spans into the file, so that a problem can be pointed at.

pub mod span;
pub mod template;
