//! The JSON Schema checker, which JS supplies.

use std::cell::RefCell;

use js_sys::Function;
use wasm_bindgen::prelude::*;

thread_local! {
    static CHECKER: RefCell<Option<Function>> = RefCell::default();
}

#[wasm_bindgen(js_name = useSchemaChecker)]
pub fn use_schema_checker(
    #[wasm_bindgen(unchecked_param_type = "(schema: string, json: string | undefined) => string | undefined")] checker: Function,
) {
    CHECKER.set(Some(checker));
}

/// What is wrong with a schema or, if given, with some JSON under it.
pub fn problem(schema: &str, json: Option<&str>) -> Option<String> {
    let answer = CHECKER
        .with_borrow(Clone::clone)
        .and_then(|checker| checker.call2(&JsValue::NULL, &schema.into(), &json.into()).ok());
    answer.map_or(Some("the schema could not be checked".into()), |answer| answer.as_string())
}
