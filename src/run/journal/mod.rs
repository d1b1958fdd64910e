//! Durable runs. Each step that ends leaves an [`Entry`](crate::host::Entry). A resume runs the plan again from the top,
//! on empty state. Where a step's entry still holds, it puts back what the step wrote and does not run it.
//!
//! `reuse.rs` has the whole rule for that. `start.rs`, `leaf.rs` and `group.rs` carry it out and write the entries.

mod cursor;
pub mod effects;
mod fingerprint;
pub(super) mod group;
mod history;
pub(super) mod leaf;
mod order;
pub mod reuse;
pub(super) mod start;
pub mod waits;

pub(super) use cursor::JournalCursor;
pub(super) use fingerprint::Digest;
pub use history::{History, Replay};
pub(super) use order::Order;
