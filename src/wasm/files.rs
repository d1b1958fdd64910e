//! Parsing, checking and describing, for JS.
