//! The records of effects and waits. A checkpoint shows them to programs, which may edit them.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::{EntryKey, HostValue, Seq};

#[derive(Clone, Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct EffectRecord {
    pub name: String,
    pub status: Progress,
    pub started_at: String,
    #[tsify(optional)]
    pub completed_at: Option<String>,
    #[tsify(optional, type = "unknown")]
    pub result: Option<HostValue>,
    /// Its result was a value that cannot be saved.
    #[tsify(optional, type = "true")]
    pub result_lost: Option<bool>,
    #[tsify(optional, type = "true")]
    pub compensable: Option<bool>,
    #[tsify(optional)]
    pub compensation: Option<Compensation>,
    /// Which time this is, if it has been compensated before.
    #[tsify(optional)]
    pub round: Option<u32>,
    /// Its place among the run's effects, by when each completed.
    #[tsify(optional)]
    pub order: Option<u32>,
    /// The step that ran it.
    #[tsify(optional)]
    pub step: Option<EntryKey>,
}

#[derive(Clone, Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Compensation {
    pub status: Progress,
    pub started_at: String,
    #[tsify(optional)]
    pub completed_at: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Progress {
    Started,
    Completed,
}

#[derive(Clone, Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct WaitRecord {
    pub step: String,
    pub status: WaitStatus,
    pub started_at: String,
    #[tsify(optional)]
    pub delivered_at: Option<String>,
    #[tsify(optional, type = "unknown")]
    pub payload: Option<HostValue>,
    /// Absent if a delivery came first, or another program wrote the record.
    #[tsify(optional)]
    pub waiter: Option<Waiter>,
    /// Set until its dispatch function has returned.
    #[tsify(optional, type = "true")]
    pub dispatching: Option<bool>,
    /// Its delivery has released a wait.
    #[tsify(optional, type = "true")]
    pub used: Option<bool>,
    /// What an approval asks.
    #[tsify(optional)]
    pub question: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum WaitStatus {
    Pending,
    Delivered,
}

/// A call that waits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, Tsify)]
pub struct Waiter {
    /// Its step's path, a hash of what it is about, and its number among like waits. It is the same when the step runs
    /// again on the same inputs.
    pub id: String,
    /// For an approval, the newest entry before it. An answer counts only while this stays the same.
    #[tsify(optional)]
    pub basis: Option<Seq>,
}

/// The payload that one wait got, for when its step runs again.
#[derive(Clone, Debug, Serialize, Tsify)]
pub struct ReleaseRecord {
    pub key: String,
    pub waiter: String,
    #[tsify(optional)]
    pub basis: Option<Seq>,
    #[tsify(optional, type = "unknown")]
    pub payload: Option<HostValue>,
    /// The wait is to be made afresh.
    #[tsify(optional, type = "true")]
    pub revoked: Option<bool>,
}
