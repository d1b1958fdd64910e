//! Parsing, checking and describing, for JS.

use js_sys::{Error, JSON};
use serde::Serialize;
use tsify::Tsify;
use wasm_bindgen::prelude::*;

use super::source::Source;
use super::tree;
use crate::Json;
use crate::check::{self, Diagnostic, Options, render};
use crate::describe::graph;
use crate::describe::survey::Plans;
use crate::plan::Mode;
use crate::plan::files::Files;
use crate::plan::read::Language;
use crate::syntax::document::Document;
use crate::syntax::tree::Node;

pub(super) type JsResult = Result<JsValue, JsValue>;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = RegExp, catch)]
    fn compile_pattern(pattern: &str) -> Result<JsValue, JsValue>;
}

pub(super) fn regex_error(pattern: &str) -> Option<String> {
    compile_pattern(pattern).err().map(message_of)
}

pub(super) fn message_of(thrown: JsValue) -> String {
    thrown.unchecked_into::<Error>().message().into()
}

fn options(custom_actions: &[String], is_distributed: bool) -> Options<'_> {
    Options { custom_actions, compile: &compile, is_distributed }
}

pub(super) fn compile(language: Language, text: &str) -> Option<String> {
    match language {
        Language::Regex => regex_error(text),
        Language::Schema => super::schema::problem(text, None),
    }
}

pub(super) fn thrown(message: String) -> JsValue {
    Error::new(&message).into()
}

/// By way of JSON, which is quick for many small objects and keeps `__proto__` an ordinary key.
pub(super) fn plain(value: &impl Serialize) -> JsResult {
    JSON::parse(&serde_json::to_string(value).map_err(|error| thrown(error.to_string()))?)
}

#[wasm_bindgen(js_name = parseLoopFile)]
pub fn parse_loop_file(text: &str) -> JsResult {
    let document = check::parse(text).map_err(thrown)?;
    Ok(tree::object(&mut [("meta", tree::to_js(&document.meta)), ("steps", tree::list(&document.steps))].into_iter()))
}

#[wasm_bindgen(js_name = validateSchema)]
pub fn validate_schema(schema: &JsValue, custom_actions: Vec<String>) -> Vec<String> {
    match tree::from_js(schema) {
        Ok(schema) => {
            let errors =
                check::errors(&Files::single("", Document::from_schema(&schema)), &options(&custom_actions, false));
            errors.iter().map(|error| error.problem.to_string()).collect()
        }
        Err(message) => vec![message],
    }
}

#[wasm_bindgen(js_name = describeLoop, unchecked_return_type = "LoopDescription")]
pub fn describe_loop(source: &Source) -> JsResult {
    source.with_outline(&|files, custom_actions| plain(&Plans::of(files, custom_actions).describe()))
}

#[wasm_bindgen(js_name = describeSchema, unchecked_return_type = "LoopDescription")]
pub fn describe_schema(schema: &JsValue, source: &Source) -> JsResult {
    let (schema, reader) = (tree::from_js(schema).map_err(thrown)?, source.reader()?);
    plain(&Plans::of(&reader.sound_files(Document::from_schema(&schema)), &reader.custom_actions).describe())
}

#[wasm_bindgen(js_name = graphLoop, unchecked_return_type = "string")]
pub fn graph_loop(source: &Source) -> JsResult {
    source.with_outline(&|files, custom_actions| Ok(graph::mermaid(&Plans::of(files, custom_actions).survey()).into()))
}

#[wasm_bindgen(js_name = resolveMode, unchecked_return_type = "Mode")]
pub fn resolve_mode(meta: &JsValue) -> JsResult {
    plain(&Mode::of(&tree::from_js(meta).map_err(thrown)?))
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct LoopOutline {
    name: String,
    /// As the front matter has it, or null.
    #[tsify(type = "unknown")]
    notify: Json,
}

#[wasm_bindgen(js_name = inspectLoop, unchecked_return_type = "LoopOutline")]
pub fn inspect_loop(text: &str, custom_actions: Vec<String>, is_distributed: Option<bool>) -> JsResult {
    let files = check::valid(text, &options(&custom_actions, is_distributed.unwrap_or_default())).map_err(thrown)?;
    let document = files.entry();
    plain(&LoopOutline {
        name: document.name().unwrap_or_default().into(),
        notify: document.meta.get("notify").map_or(Json::Null, Node::to_json),
    })
}

#[wasm_bindgen(unchecked_return_type = "FileDiagnostic[]")]
pub fn check(source: &Source) -> JsResult {
    let (text, reader) = (source.text(), source.reader()?);
    let files = reader.files(&text);
    plain(&render::located(&files, &diagnose(source, &files, &reader.custom_actions)))
}

fn diagnose(source: &Source, files: &Files, custom_actions: &[String]) -> Vec<Diagnostic> {
    let options = options(custom_actions, source.is_distributed());
    check::check_command(files, &options, source.vars().as_deref(), &source.new_vars())
}

#[wasm_bindgen(unchecked_return_type = "CheckResult")]
pub fn report(source: &Source, color: bool) -> JsResult {
    let (text, reader) = (source.text(), source.reader()?);
    let files = reader.files(&text);
    plain(&render::result(&files, &diagnose(source, &files, &reader.custom_actions), color))
}

#[wasm_bindgen(unchecked_return_type = "FixResult")]
pub fn fix(source: &Source) -> JsResult {
    let (text, reader) = (source.text(), source.reader()?);
    plain(&check::fix::all(
        &reader.files(&text),
        &options(&reader.custom_actions, source.is_distributed()),
        source.vars().as_deref(),
    ))
}

#[wasm_bindgen(typescript_custom_section)]
const EXPECT_CONTRACT: &str = "
/** What a step's output must be. Every check that is set must hold. */
export type ExpectContract =
  | 'json'
  | 'non-empty'
  | 'nonempty'
  | { json?: boolean; nonEmpty?: boolean; contains?: string; matches?: string; schema?: object };
";
