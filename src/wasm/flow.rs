//! Reading and checking flows, for JS.

use wasm_bindgen::prelude::*;

use super::files::{plain, thrown};
use super::tree;
use crate::flow;

#[wasm_bindgen(js_name = parseFlow)]
pub fn parse_flow(text: &str) -> Result<JsValue, JsValue> {
    Ok(tree::to_js(&flow::parse(text).map_err(thrown)?))
}

#[wasm_bindgen(js_name = checkFlow, unchecked_return_type = "CheckResult")]
pub fn check_flow(path: &str, text: &str, color: bool, run_vars: Option<Vec<String>>) -> Result<JsValue, JsValue> {
    plain(&flow::check(path, text, run_vars.as_deref(), color))
}
