//! Mocks and test files, for JS.

use js_sys::{Array, ArrayBuffer, JSON, Object, Reflect, TypeError};
use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::files::{plain, thrown};
use super::source::Source;
use super::tree;
use crate::describe::survey::Plans;
use crate::mock::answers::{MockAnswer, MockTable};
use crate::mock::compare::{self, RunTexts, TestedRun};
use crate::mock::user_value::UserValue;
use crate::mock::{keys, test_file};

impl UserValue for JsValue {
    fn keys(&self) -> Option<Vec<String>> {
        // Bytes have a key each.
        let is_map = self.is_object() && !Array::is_array(self) && !ArrayBuffer::is_view(self);
        is_map.then(|| Object::keys(self.unchecked_ref::<Object>()).iter().filter_map(|key| key.as_string()).collect())
    }
    fn field(&self, key: &str) -> Option<Self> {
        Reflect::get(self, &key.into()).ok().filter(|value| !value.is_undefined())
    }
    fn items(&self) -> Option<Vec<Self>> {
        self.dyn_ref().map(Array::to_vec)
    }
    fn number(&self) -> Option<f64> {
        self.as_f64()
    }
    fn is_text(&self) -> bool {
        self.is_string()
    }
    fn is_null(&self) -> bool {
        JsValue::is_null(self)
    }
    fn to_text(&self) -> String {
        let json = || JSON::stringify(self).ok()?.as_string().filter(|_| !JsValue::is_null(self));
        self.as_string().or_else(json).unwrap_or_default()
    }
}

/// Call `free` when the run has ended.
#[wasm_bindgen(js_name = MockTable)]
pub struct JsMockTable(MockTable<JsValue>);

#[wasm_bindgen(js_class = MockTable)]
impl JsMockTable {
    /// Throws, naming the mock, if one is malformed.
    #[wasm_bindgen(constructor)]
    pub fn new(mocks: &JsValue, is_dry_run: bool) -> Result<Self, JsValue> {
        MockTable::read(mocks, is_dry_run).map(Self).map_err(|why| TypeError::new(&why).into())
    }

    /// Gives an `Answer`. Throws if the call has no mock and `default_answer` is undefined.
    pub fn answer(&mut self, path: &str, default_answer: JsValue) -> Result<JsValue, JsValue> {
        let output = match self.0.answer(path, !default_answer.is_undefined()).map_err(thrown)? {
            MockAnswer::Described(answer) => return Ok(answer),
            MockAnswer::Default => return Ok(default_answer),
            MockAnswer::Output(output) => output.unwrap_or_default(),
            MockAnswer::Placeholder(text) => text.into(),
        };
        Ok(tree::object(&mut [("output", output)].into_iter()))
    }
}

#[wasm_bindgen(js_name = checkTestFile)]
pub fn check_test_file(data: &JsValue) -> Result<(), JsValue> {
    test_file::check(data).map_err(thrown)
}

#[wasm_bindgen(js_name = unknownStepKey, unchecked_return_type = "string | null")]
pub fn unknown_step_key(source: &Source, keys: Vec<String>) -> Result<JsValue, JsValue> {
    source.with_outline(&|files, actions| plain(&keys::unknown_key(&Plans::of(files, actions).survey(), &keys)))
}

#[wasm_bindgen(typescript_custom_section)]
const RUN_TEXTS: &str = "
export interface RunTexts {
  output(name: string, isMasked: boolean): string | undefined;
  prompt(call: number, isMasked: boolean): string;
  mask(text: string): string;
}
";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "RunTexts")]
    pub type JsRunTexts;
    #[wasm_bindgen(method, js_name = output)]
    fn js_output(this: &JsRunTexts, name: &str, is_masked: bool) -> Option<String>;
    #[wasm_bindgen(method, js_name = prompt)]
    fn js_prompt(this: &JsRunTexts, call: usize, is_masked: bool) -> String;
    #[wasm_bindgen(method, js_name = mask)]
    fn js_mask(this: &JsRunTexts, text: &str) -> String;
}

impl RunTexts for JsRunTexts {
    fn output(&self, name: &str, is_masked: bool) -> Option<String> {
        self.js_output(name, is_masked)
    }
    fn prompt(&self, call: usize, is_masked: bool) -> String {
        self.js_prompt(call, is_masked)
    }
    fn mask(&self, text: &str) -> String {
        self.js_mask(text)
    }
}

#[wasm_bindgen(js_name = compareRun, unchecked_return_type = "Mismatch[]")]
pub fn compare_run(expect: &JsValue, run: Ts<TestedRun>, texts: &JsRunTexts) -> Result<JsValue, JsValue> {
    plain(&compare::mismatches(expect, &run.to_rust().map_err(JsError::from)?, texts))
}
