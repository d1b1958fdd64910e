//! Codex as a worker.

mod confinement;
mod launch;
mod protocol;
pub mod sign_in;

use confinement::Confinement;
pub use protocol::start;
