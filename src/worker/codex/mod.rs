//! Codex as a worker. [`CodexProtocol::start`] says what to launch.

mod confinement;
mod launch;
mod protocol;
pub mod sign_in;

pub use confinement::Confinement;
pub use protocol::CodexProtocol;
