//! The rules for effects and waits, for the shims that keep their records.

use tsify::Ts;
use wasm_bindgen::prelude::*;

use crate::host::Waiter;
use crate::plan::quantity::Unit;
use crate::run::journal::effects::{self, EffectState, EffectTurn};
use crate::run::journal::waits::{self, WaitNext, WaitState};

#[wasm_bindgen(js_name = effectTurn)]
pub fn effect_turn(key: &str, state: Option<Ts<EffectState>>) -> Result<Ts<EffectTurn>, JsError> {
    let state = state.map(|state| state.to_rust()).transpose()?;
    Ok(Ts::from_rust(&effects::turn(key, state.as_ref()))?)
}

#[wasm_bindgen(js_name = waitTurn)]
pub fn wait_turn(
    waiter: Ts<Waiter>,
    state: Option<Ts<WaitState>>,
    timeout: Option<f64>,
) -> Result<Ts<WaitNext>, JsError> {
    let state = state.map(|state| state.to_rust()).transpose()?;
    Ok(Ts::from_rust(&waits::turn(&waiter.to_rust()?, state.as_ref(), timeout))?)
}

#[wasm_bindgen(js_name = readDuration)]
pub fn read_duration(field: &str, text: &str) -> Result<f64, JsError> {
    Unit::Duration.read(text).map_err(|problem| JsError::new(&format!("\"{field}\" {problem}")))
}
