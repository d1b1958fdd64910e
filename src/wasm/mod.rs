//! The boundary with JS, and the only place where `JsValue` appears.

mod constants;
mod files;
mod tree;
mod worker;
