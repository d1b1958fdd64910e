//! What a wait does, given the record under its key. The host keeps the records, since they hold payloads.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::host::Waiter;

/// The parts of a wait's record that decide what happens next. Times are in milliseconds.
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct WaitState {
    /// Absent if a delivery came first, or another program wrote the record.
    #[tsify(optional)]
    pub waiter: Option<Waiter>,
    pub dispatched: bool,
    pub delivered: bool,
    /// A delivery releases one wait.
    pub used: bool,
    /// Whether the record's waiter may be at work beside this one: it has been seen in this attempt, or this one
    /// is among steps that run at once.
    pub contended: bool,
    /// From its start to its delivery, or else to now.
    pub waited: f64,
}

#[derive(Debug, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum WaitNext {
    /// Start a new record.
    Begin,
    Dispatch,
    Suspend,
    /// Another item is waiting under the same key, and has its turn first.
    Queue,
    Release,
    Timeout,
}

pub fn turn(waiter: &Waiter, state: Option<&WaitState>, timeout: Option<f64>) -> WaitNext {
    let Some(state) = state.filter(|state| !state.used) else { return WaitNext::Begin };
    match &state.waiter {
        Some(owner)
            if owner.id != waiter.id
                && waiter.basis.is_none()
                && state.contended
                && top_level(&owner.id) == top_level(&waiter.id) =>
        {
            WaitNext::Queue
        }
        Some(owner) if owner.id != waiter.id || owner.basis != waiter.basis => WaitNext::Begin,
        _ if timeout.is_some_and(|timeout| state.waited > timeout) => WaitNext::Timeout,
        _ if state.delivered => WaitNext::Release,
        _ if state.dispatched => WaitNext::Suspend,
        _ => WaitNext::Dispatch,
    }
}

/// The top-level step that a waiter is in. Waits in different ones are never pending together, so a record that
/// belongs to another was left by a step that is no longer reached.
fn top_level(id: &str) -> &str {
    id.split('/').next().unwrap_or_default()
}
