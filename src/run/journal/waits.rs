//! What a wait does, given the record under its key. The host keeps the records, since they hold payloads.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use crate::host::{EntryKind, Seq, Waiter};

/// A call that waits, with all that is known under its key. Times are in milliseconds.
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct WaitCall {
    waiter: Waiter,
    /// The kind of the step that makes it, if that is journaled.
    #[tsify(optional)]
    step: Option<EntryKind>,
    /// It is among steps that run at once.
    is_concurrent: bool,
    #[tsify(optional)]
    timeout: Option<f64>,
    /// This very call began the record, so it cannot be late, however long its dispatch took.
    has_begun: bool,
    /// What released this waiter before.
    #[tsify(optional)]
    release: Option<ReleaseState>,
    #[tsify(optional)]
    record: Option<WaitState>,
    /// From the record's start to its delivery, or else to now.
    waited: f64,
    /// What released the record's waiter.
    #[tsify(optional)]
    owners_release: Option<ReleaseState>,
    /// This attempt has reached the record's waiter.
    is_owner_reached: bool,
}

/// The parts of a wait's record that decide what happens next.
#[derive(Deserialize, Tsify)]
pub struct WaitState {
    #[tsify(optional)]
    status: Option<String>,
    #[tsify(optional)]
    waiter: Option<Waiter>,
    #[tsify(optional)]
    dispatching: Option<bool>,
    #[tsify(optional)]
    used: Option<bool>,
}

/// The same for a release.
#[derive(Deserialize, Tsify)]
pub struct ReleaseState {
    #[tsify(optional)]
    basis: Option<Seq>,
    #[tsify(optional)]
    revoked: Option<bool>,
}

#[derive(Debug, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum WaitNext {
    /// Give the payload that released it before.
    Reuse,
    /// Start a new record.
    Begin,
    Dispatch,
    Suspend,
    /// Another item is waiting under the same key, and has its turn first.
    Queue,
    Release,
    Timeout,
}

pub fn turn(call: &WaitCall) -> WaitNext {
    let waiter = &call.waiter;
    let stands = |release: &&ReleaseState| release.revoked != Some(true);
    // A gate that is a step of its own is remembered by its entry, and runs again only to ask again.
    let release = call.release.as_ref().filter(stands).filter(|_| call.step != Some(EntryKind::Gate));
    if release.is_some_and(|release| release.basis == waiter.basis) {
        return WaitNext::Reuse;
    }
    let Some(record) = call.record.as_ref().filter(|record| record.used != Some(true)) else { return WaitNext::Begin };
    if let Some(owner) = record.waiter.as_ref().filter(|owner| *owner != waiter) {
        // A crash can come after a release and before its record is marked as used.
        let is_waiting = owner.id != waiter.id && call.owners_release.as_ref().filter(stands).is_none();
        let is_beside = (call.is_concurrent || call.is_owner_reached) && top_level(&owner.id) == top_level(&waiter.id);
        return if is_waiting && is_beside && waiter.basis.is_none() { WaitNext::Queue } else { WaitNext::Begin };
    }
    if !call.has_begun && call.timeout.is_some_and(|timeout| call.waited > timeout) {
        WaitNext::Timeout
    } else if record.status.as_deref() == Some("delivered") {
        WaitNext::Release
    } else if record.dispatching == Some(true) {
        WaitNext::Dispatch
    } else {
        WaitNext::Suspend
    }
}

/// The top-level step that a waiter is in. Waits in different ones are never pending together, so a record that
/// belongs to another was left by a step that is no longer reached.
fn top_level(id: &str) -> &str {
    id.split('/').next().unwrap_or_default()
}
