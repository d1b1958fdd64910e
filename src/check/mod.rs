//! Diagnostics, and the rules that produce them.
