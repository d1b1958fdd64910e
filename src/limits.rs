//! Sizes past which input is refused, with a message that names the limit.

pub const FILE_BYTES: usize = 16 << 20;
pub const YAML_DEPTH: usize = 128;
pub const ALIAS_NODES: usize = 1_000_000;
pub const SUBLOOP_DEPTH: usize = 50;
pub const EACH_ITEMS: usize = 1_000_000;
pub const CONCURRENCY: u32 = 64;
/// Temporal lets a workflow have 2,000 activities pending.
pub const DISTRIBUTED_CONCURRENCY: u32 = 1000;
pub const OUTPUT_BYTES: usize = 64 << 20;
