//! Free runs and test files: which mock answers a call, and whether a run did what its test expects.
//!
//! Nothing here knows the kinds of job. `js-shims/mock/calls.ts` turns each into a call, and an answer into its outcome.

pub mod answers;
pub mod compare;
pub mod keys;
pub mod test_file;
pub mod user_value;
