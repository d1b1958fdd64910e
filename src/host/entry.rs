use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::StepStatus;

/// The version of the journal's records and of the hashes in them. Formats 1 and 2 have the same hashes.
pub const FORMAT: u32 = 2;

/// A record's number in its run, from 1. It never changes.
#[tsify::declare]
pub type Seq = u32;

/// How a step, an item or one try of a group ended. The host adds what it wrote to the state.
#[derive(Clone, Debug, Default, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    /// The number of its record.
    #[serde(skip)]
    pub seq: Seq,
    /// Names the same step in every run of the plan. Unlike the path, it knows an item by its value, so it survives
    /// an insertion into the list, and it tells the tries of a group apart. A later entry replaces an earlier one.
    pub id: String,
    pub path: String,
    pub kind: EntryKind,
    pub status: EntryStatus,
    /// A hash of the step as written. An entry with none came from a checkpoint that knows steps only by position.
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<String>,
    /// A hash of the step with its refs resolved.
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inputs: Option<String>,
    /// The directory that it may have changed.
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrote: Option<String>,
    /// It did so on a resume, before steps that had already run, so their results may no longer match the files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub early: bool,
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    /// It costs nothing and changes nothing outside the run.
    #[default]
    Plain,
    /// A worker or a command, which reads the files in its directory.
    Worker,
    /// It acts on the world, so only a change to its own inputs repeats it.
    Action,
    /// An approval.
    Gate,
    /// A JS function, known by name alone.
    Function,
    Group,
    /// A try of a group that failed and was followed by another.
    Try,
    /// An item that failed under `continueOnError`.
    Item,
    /// The text of a subloop file, when it was entered.
    File,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum EntryStatus {
    Ok,
    Skipped,
    Recovered,
    Error,
    /// It is under way, or waits for a delivery.
    Unfinished,
    /// Whatever it did before no longer counts.
    #[default]
    Forgotten,
}

impl Entry {
    pub fn forgotten(&self) -> Self {
        Self { id: self.id.clone(), path: self.path.clone(), kind: self.kind, ..Self::default() }
    }

    /// Whether it must be on disk before the run goes on, as losing it would cost money or repeat an act.
    pub fn is_durable(&self) -> bool {
        matches!(self.kind, EntryKind::Worker | EntryKind::Action | EntryKind::Gate)
    }
}

impl EntryStatus {
    /// The step's status, if it let the run go on.
    pub fn finished(self) -> Option<StepStatus> {
        match self {
            Self::Ok => Some(StepStatus::Ok),
            Self::Skipped => Some(StepStatus::Skipped),
            Self::Recovered => Some(StepStatus::Recovered),
            _ => None,
        }
    }
}

impl From<StepStatus> for EntryStatus {
    fn from(status: StepStatus) -> Self {
        match status {
            StepStatus::Ok => Self::Ok,
            StepStatus::Skipped => Self::Skipped,
            StepStatus::Recovered => Self::Recovered,
            StepStatus::Error => Self::Error,
        }
    }
}
