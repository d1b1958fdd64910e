//! Reading a journal's records, and the rules for the shims that keep checkpoints, effects and waits.

use tsify::Ts;
use wasm_bindgen::prelude::*;

use super::imports::JsHost;
use crate::host::Record;
use crate::plan::quantity::Unit;
use crate::run::journal::effects::{self, EffectState, EffectTurn};
use crate::run::journal::reuse::{self, CheckpointImport, CheckpointProgress};
use crate::run::journal::waits::{self, WaitCall, WaitNext};
use crate::run::journal::{History, Replay};

/// Adds the host's records to `history`, one at a time.
pub fn replay(host: &JsHost, mut history: History) -> Result<Replay, JsError> {
    let mut problem = None;
    let read = host.journal().read_past(&mut |seq, kind, fields| {
        match Record::read(&kind, || serde_wasm_bindgen::Deserializer::from(fields.clone())) {
            Ok(record) => record.into_iter().for_each(|record| history.add(seq, record)),
            Err(error) => problem = Some(format!("record {seq} of the journal is damaged: {error}")),
        }
        problem.is_none()
    });
    match read.err().map(|error| host.message(&error).unwrap_or_default()).or(problem) {
        Some(problem) => Err(JsError::new(&problem)),
        None => Ok(Replay::new(history)),
    }
}

#[wasm_bindgen(js_name = importCheckpoint)]
pub fn import_checkpoint(progress: Ts<CheckpointProgress>) -> Result<Ts<CheckpointImport>, JsError> {
    Ok(Ts::from_rust(&reuse::import_checkpoint(progress.to_rust()?))?)
}

#[wasm_bindgen(js_name = completedCount)]
pub fn completed_count(passed: Vec<String>, compensated: Vec<String>) -> usize {
    reuse::completed_count(&passed, &compensated)
}

#[wasm_bindgen(js_name = effectTurn)]
pub fn effect_turn(key: &str, state: Option<Ts<EffectState>>) -> Result<Ts<EffectTurn>, JsError> {
    let state = state.map(|state| state.to_rust()).transpose()?;
    Ok(Ts::from_rust(&effects::turn(key, state.as_ref()))?)
}

#[wasm_bindgen(js_name = effectsToCompensate)]
pub fn effects_to_compensate(states: Vec<Ts<EffectState>>) -> Result<Vec<usize>, JsError> {
    Ok(effects::to_compensate(&states.iter().map(Ts::to_rust).collect::<Result<Vec<_>, _>>()?))
}

#[wasm_bindgen(js_name = waitTurn)]
pub fn wait_turn(call: Ts<WaitCall>) -> Result<Ts<WaitNext>, JsError> {
    Ok(Ts::from_rust(&waits::turn(&call.to_rust()?))?)
}

#[wasm_bindgen(js_name = readDuration)]
pub fn read_duration(field: &str, text: &str) -> Result<f64, JsError> {
    Unit::Duration.read(text).map_err(|problem| JsError::new(&format!("\"{field}\" {problem}")))
}
