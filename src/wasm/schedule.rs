//! The server's decisions, for JS.

use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::files::{JsResult, plain, thrown};
use super::source::Source;
use crate::describe::survey::Plans;
use crate::schedule::admission::AdmissionRequest;
use crate::schedule::{self, stages};
use crate::settings::{self, ProjectSettings};

/// `definition` is JSON, and `settings` the text of the project's file, if it has one.
#[wasm_bindgen(js_name = stagesAsLoop)]
pub fn stages_as_loop(definition: &str, settings: Option<String>) -> Result<String, JsValue> {
    let definition = serde_json::from_str(definition).map_err(JsError::from)?;
    ProjectSettings::read(settings::PATH, settings.as_deref().unwrap_or("{}"))
        .and_then(|project| stages::as_loop(&definition, &project))
        .map_err(thrown)
}

#[wasm_bindgen(js_name = refuseRun, unchecked_return_type = "RunRefusal | null")]
pub fn refuse_run(request: Ts<AdmissionRequest>) -> JsResult {
    plain(&request.to_rust().map_err(JsError::from)?.refusal())
}

#[wasm_bindgen(unchecked_return_type = "string | null")]
pub fn unsandboxable(source: &Source) -> JsResult {
    source.with_outline(&|files, actions| plain(&schedule::unsandboxable(&Plans::of(files, actions).survey())))
}
