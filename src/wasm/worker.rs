//! The worker protocol, for the shim that owns the process.
