//! Reading and converting flows, for JS.

use wasm_bindgen::prelude::*;

use super::files::{plain, thrown};
use super::tree;
use crate::check::flow;

#[wasm_bindgen(js_name = parseFlow)]
pub fn parse_flow(text: &str) -> Result<JsValue, JsValue> {
    Ok(tree::to_js(&flow::parse(text).map_err(thrown)?.meta))
}

#[wasm_bindgen(js_name = convertFlow, unchecked_return_type = "ConvertedFlow")]
pub fn convert_flow(text: &str) -> Result<JsValue, JsValue> {
    plain(&flow::parse(text).and_then(|document| crate::flow::convert(&document.meta, text)).map_err(thrown)?)
}
