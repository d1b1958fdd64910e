//! The journal's records, from which their TypeScript is generated. `docs/durability.md` describes the format.
//!
//! To add one, give [`Record`] a variant and append it with `Frame::append_record`. If a resume needs it, list it in
//! [`Record::read`] and take it up in `History::add`. A field that is added to a record must be optional, as older
//! journals lack it.

use indexmap::IndexMap;
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};
use tsify::Tsify;

use super::git::Worktree;
use super::worker::{Share, Usage};
use super::{EffectRecord, Entry, EntryKind, ReleaseRecord, RunStatus, WaitRecord, Warning};
use crate::Json;

#[derive(Clone, Debug, Serialize, Tsify)]
#[tsify(rename = "JournalRecord", missing_as_null)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Record {
    /// An attempt at the run began.
    Start(StartRecord),
    /// It ended.
    Stop(StopRecord),
    Step(StepRecord),
    Edit(EditRecord),
    /// The latest one under a key holds.
    Effect {
        key: String,
        record: EffectRecord,
    },
    Compensation(CompensationRecord),
    /// The latest one under a key holds.
    Wait {
        key: String,
        record: WaitRecord,
    },
    Release(ReleaseRecord),
    /// What a worker was asked, or the command that ran.
    Prompt {
        path: String,
        prompt: String,
    },
    Share(ShareRecord),
    Usage(UsageRecord),
    Child(ChildRecord),
    Scratch(ScratchRecord),
    Worktree {
        lane: String,
        tree: Worktree,
    },
    /// Where a lane's browser was.
    Page {
        lane: String,
        url: String,
    },
}

impl Record {
    /// Reads a record of the given `type`, if a resume needs that type. The values in it are not copied.
    pub fn read<'de, D: Deserializer<'de>>(kind: &str, fields: impl Fn() -> D) -> Result<Option<Self>, D::Error> {
        Ok(Some(match kind {
            "step" => {
                Self::Step(StepRecord { entry: Entry::deserialize(fields())?, values: StepValues::read(fields)? })
            }
            "edit" => Self::Edit(EditRecord::deserialize(fields())?),
            "compensation" => Self::Compensation(CompensationRecord::deserialize(fields())?),
            "share" => Self::Share(ShareRecord::deserialize(fields())?),
            "usage" => Self::Usage(UsageRecord::deserialize(fields())?),
            _ => return Ok(None),
        }))
    }

    /// Whether it must be on disk before the run goes on.
    pub fn is_durable(&self) -> bool {
        match self {
            Self::Step(step) => step.entry.is_durable(),
            // A crash must not hide what a worker under a budget may have spent.
            Self::Share(record) => record.share != Share::default(),
            Self::Effect { .. } | Self::Compensation(_) | Self::Wait { .. } | Self::Release(_) => true,
            Self::Worktree { .. } => true,
            Self::Start(_) | Self::Stop(_) | Self::Edit(_) | Self::Prompt { .. } | Self::Usage(_) => false,
            Self::Child(_) | Self::Scratch(_) | Self::Page { .. } => false,
        }
    }
}

/// Stands for a value of the user's. Only the host reads and writes it.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct HostValue;

impl<'de> Deserialize<'de> for HostValue {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(value).map(|_| Self)
    }
}

/// Encoded values, by their key in the state.
#[derive(Clone, Debug, Default, Serialize, Deserialize, Tsify)]
pub struct Writes(#[tsify(type = "Record<string, unknown>")] pub IndexMap<String, HostValue>);

#[derive(Clone, Debug, Serialize, Tsify)]
pub struct StartRecord {
    pub format: u32,
    pub at: String,
    #[serde(rename = "loop")]
    pub name: String,
    pub vars: Writes,
    /// Ties the journal to one writing of its checkpoint.
    #[tsify(optional)]
    pub generation: Option<String>,
    #[tsify(optional)]
    pub command: Option<RunCommand>,
}

/// What the CLI needs to resume a run. The paths are as typed, in the directory that holds `.loop/`.
#[derive(Clone, Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct RunCommand {
    pub file: String,
    #[tsify(optional)]
    pub actions: Option<String>,
    #[tsify(optional)]
    pub max_cost: Option<f64>,
    #[tsify(optional)]
    pub skip_permissions: Option<bool>,
    #[tsify(optional, type = "import('../run/overlay.js').Overlay")]
    pub overlay: Option<HostValue>,
}

#[derive(Clone, Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct StopRecord {
    pub at: String,
    pub status: RunStatus,
    pub usage: Usage,
    pub failed_items: u32,
    #[tsify(optional)]
    pub failed_step: Option<String>,
    #[tsify(optional)]
    pub error: Option<String>,
    #[tsify(optional)]
    pub limit_reached: Option<bool>,
    #[tsify(optional)]
    pub warnings: Option<Vec<Warning>>,
    /// Where the work of the run's worktree is.
    #[tsify(optional)]
    pub branch: Option<String>,
    #[tsify(optional)]
    pub pull_request: Option<String>,
}

/// How a step ended, which the scheduler writes, and what it did to the state, which the host adds.
#[derive(Clone, Debug, Default, Serialize, Tsify)]
pub struct StepRecord {
    #[serde(flatten)]
    pub entry: Entry,
    #[serde(flatten)]
    pub values: StepValues,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct StepValues {
    #[tsify(optional)]
    pub writes: Option<Writes>,
    /// Values in the run's shared state that it changed in place.
    #[tsify(optional)]
    pub changed: Option<Writes>,
    /// The keys that JS read, once the run has had an effect. Untyped code may ask for one that is not text.
    #[tsify(optional, type = "unknown[]")]
    pub reads: Option<Vec<Json>>,
    /// A top-level group's output, for people. A resume makes it afresh from the steps inside.
    #[tsify(optional, type = "unknown")]
    pub output: Option<HostValue>,
    /// It was left out for its size.
    #[tsify(optional, type = "true")]
    pub output_too_large: Option<bool>,
}

impl StepValues {
    /// Listing the keys of `writes` is slow, and a resume needs them only beside `reads`.
    fn read<'de, D: Deserializer<'de>>(fields: impl Fn() -> D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Outline {
            changed: Option<HostValue>,
            reads: Option<HostValue>,
        }
        match Outline::deserialize(fields())? {
            Outline { changed: None, reads: None } => Ok(Self::default()),
            _ => Self::deserialize(fields()),
        }
    }
}

/// Which of a record's [`StepValues`] to put back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parts {
    All,
    Writes,
    Changed,
}

/// A change to the state that no step made, such as an edit to a checkpoint.
#[derive(Clone, Debug, Default, Serialize, Deserialize, Tsify)]
pub struct EditRecord {
    /// The path of the top-level step that it follows. Empty for the start.
    pub after: String,
    #[tsify(optional)]
    pub writes: Option<Writes>,
    #[tsify(optional)]
    pub changed: Option<Writes>,
    #[tsify(optional)]
    pub deletes: Option<Vec<String>>,
}

/// An effect is about to be undone, so its step and what used its result must run again.
#[derive(Clone, Debug, Serialize, Deserialize, Tsify)]
pub struct CompensationRecord {
    /// The key in the state that has the effect's result.
    pub name: String,
    pub step: EntryKey,
}

/// Enough of an [`Entry`] to replace it.
#[derive(Clone, Debug, Serialize, Deserialize, Tsify)]
pub struct EntryKey {
    pub id: String,
    pub path: String,
    pub kind: EntryKind,
}

/// A worker is about to start, and may spend this much.
#[derive(Clone, Debug, Serialize, Deserialize, Tsify)]
pub struct ShareRecord {
    pub path: String,
    pub share: Share,
}

/// What a worker spent.
#[derive(Clone, Debug, Serialize, Deserialize, Tsify)]
pub struct UsageRecord {
    pub path: String,
    pub usage: Usage,
}

/// A process that a step started, so that a resume can end it if it outlives a crash.
#[derive(Clone, Debug, Serialize, Tsify)]
pub struct ChildRecord {
    pub path: String,
    #[tsify(type = "{ pid: number; started: number }")]
    pub process: HostValue,
    /// It is in the environment of the process and of all that it starts.
    pub mark: String,
    /// Its private files.
    #[tsify(optional)]
    pub directory: Option<String>,
}

/// The run's private directory.
#[derive(Clone, Debug, Serialize, Tsify)]
pub struct ScratchRecord {
    /// Absent if it was empty and has been removed.
    #[tsify(optional)]
    pub path: Option<String>,
}
