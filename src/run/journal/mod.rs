//! Durable runs. Each step that ends leaves an [`Entry`](crate::host::Entry), and a resume runs the plan again from the top, on empty
//! state, putting back what a step wrote in place of running it wherever its entry still holds.
//!
//! `leaf.rs` has the rule for reuse. Steps that hold other steps are always entered: see `group.rs`.

mod cursor;
pub mod effects;
mod fingerprint;
pub(super) mod group;
mod history;
pub(super) mod leaf;
mod order;
pub(super) mod start;
pub mod waits;

pub(super) use cursor::JournalCursor;
pub(super) use fingerprint::Digest;
pub use history::{History, Replay};
pub(super) use order::Order;
