//! Whole YAML files, for JS.

use wasm_bindgen::prelude::*;

use super::files::{plain, thrown};
use super::tree;
use crate::syntax::lines::{Lines, Position};
use crate::syntax::span::Span;
use crate::syntax::write;
use crate::syntax::yaml::Reader;

/// As in a `.loop` file, a number that JS would print another way, such as `1.10`, is text.
#[wasm_bindgen(js_name = parseYaml)]
pub fn parse_yaml(text: &str) -> Result<JsValue, JsValue> {
    let root = Reader::new(text).read(Span::new(0, text.len()), &[]).map_err(|problem| {
        let Position { line, column, .. } = Lines::new(text).position(problem.span.start);
        thrown(format!("{problem} (line {line}, column {column})"))
    })?;
    plain(&root.map(|root| root.to_json_as_written()))
}

#[wasm_bindgen(js_name = writeYaml)]
pub fn write_yaml(data: &JsValue) -> Result<String, JsValue> {
    tree::data_from_js(data).and_then(|data| write::yaml(&data.to_json())).map_err(thrown)
}
