//! Reading flows, for JS.

use wasm_bindgen::prelude::*;

use super::files::thrown;
use super::tree;
use crate::check::flow;

#[wasm_bindgen(js_name = parseFlow)]
pub fn parse_flow(text: &str) -> Result<JsValue, JsValue> {
    Ok(tree::to_js(&flow::parse(text).map_err(thrown)?.meta))
}
