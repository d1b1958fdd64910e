//! When an effect runs, and under which key. The host keeps the records, since they hold results.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::host::Progress;
use crate::sort;

/// The parts of an effect's record that decide what happens next.
#[derive(Deserialize, Tsify)]
pub struct EffectState {
    status: Progress,
    /// Which time this is, if it has been compensated before.
    #[tsify(optional)]
    round: Option<u32>,
    #[tsify(optional)]
    compensation: Option<CompensationState>,
    /// Its place among the run's effects, by when each completed.
    #[tsify(optional)]
    order: Option<u32>,
}

#[derive(Deserialize, Tsify)]
pub struct CompensationState {
    status: Progress,
}

#[derive(Debug, PartialEq, Eq, Serialize, Tsify)]
pub struct EffectTurn {
    pub next: EffectNext,
    pub round: u32,
    /// The key for the outside service. It changes after a compensation, or the service would answer a new charge
    /// with the one that was refunded.
    pub key: String,
}

#[derive(Debug, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum EffectNext {
    Run,
    Reuse,
    /// A compensation began and did not end, so nobody knows whether the effect stands. Finish it first.
    Compensate,
}

pub fn turn(key: &str, state: Option<&EffectState>) -> EffectTurn {
    let round = state.and_then(|state| state.round).unwrap_or(1);
    let (next, round) = match state.map(|state| (state.status, state.compensation.as_ref().map(|undo| undo.status))) {
        None | Some((Progress::Started, None)) => (EffectNext::Run, round),
        Some((Progress::Completed, None)) => (EffectNext::Reuse, round),
        Some((_, Some(Progress::Started))) => (EffectNext::Compensate, round),
        Some((_, Some(Progress::Completed))) => (EffectNext::Run, round.saturating_add(1)),
    };
    EffectTurn { next, round, key: if round > 1 { format!("{key}#{round}") } else { key.into() } }
}

/// The places in `effects` of those that a failed run must undo, last first.
pub fn to_compensate(effects: &[EffectState]) -> Vec<usize> {
    let stands = |place: &usize| turn("", Some(&effects[*place])).next != EffectNext::Run;
    let mut places: Vec<usize> = (0..effects.len()).rev().filter(stands).collect();
    sort::by(&mut places, |a, b| effects[*b].order.cmp(&effects[*a].order));
    places
}
