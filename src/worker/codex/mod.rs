//! Codex as a worker. [`Session::start`] says what to launch.

mod confinement;
mod launch;
mod session;
pub mod sign_in;

pub use confinement::Confinement;
pub use session::Session;
