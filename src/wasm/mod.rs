//! The boundary with JS, and the only place where `JsValue` appears.

mod files;
mod worker;

use wasm_bindgen::prelude::*;

#[wasm_bindgen(js_name = maxSubloopDepth)]
pub fn max_subloop_depth() -> usize {
    crate::limits::SUBLOOP_DEPTH
}
