//! Durable runs. Each step that ends leaves an [`Entry`], and a resume runs the plan again from the top, on empty
//! state, putting back what a step wrote in place of running it wherever its entry still holds.
//!
//! `leaf.rs` has the rule for reuse. Steps that hold other steps are always entered: see `group.rs`.

pub mod effects;
mod entry;
mod fingerprint;
pub(super) mod group;
pub(super) mod leaf;
mod memory;
mod order;
mod record;
pub(super) mod start;
mod trail;
pub mod waits;

pub use entry::*;
pub(super) use fingerprint::Digest;
pub use memory::{History, Memory};
pub(super) use order::Order;
pub use record::RunRecord;
pub(super) use trail::Trail;
