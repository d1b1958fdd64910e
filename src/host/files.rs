//! What a run knows of its files, as its journal keeps it.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

/// The files of a checkout at one moment, without those that git ignores.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    /// The id of a git tree.
    pub tree: String,
    /// The last commit.
    pub head: String,
    /// That commit holds exactly this tree.
    pub is_clean: bool,
}

/// The trees that a step found and left.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Tsify)]
pub struct StepFiles {
    pub repo: String,
    pub before: String,
    pub after: String,
}

/// What was last seen in one directory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct FilesRecord {
    /// The directory's path.
    pub directory: String,
    pub snapshot: Snapshot,
    /// A step has begun to write there since, so a difference is not an edit by hand.
    pub is_busy: bool,
    /// The tree that steps left, if a person has changed it and no step has since.
    #[tsify(optional)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub edited_from: Option<String>,
}

/// The changes that one item or one worker makes in one repo, which can be taken back until it has succeeded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Transaction {
    /// The same in every attempt at the run.
    pub id: String,
    pub repo: String,
    /// The item or the step, for people.
    pub path: String,
    /// The key of its worktree in the run's list.
    pub lane: String,
    /// It is a concurrent item, and has that worktree to itself.
    pub owns_lane: bool,
    pub status: TransactionStatus,
    /// The files before it began.
    pub base: Snapshot,
    /// The files as it left them, once it is rolled back.
    #[tsify(optional)]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub work: Option<Snapshot>,
    /// Another step wrote to the same directory meanwhile, so its changes cannot be told apart.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_shared: bool,
    /// How often its item has started afresh, because its earlier work no longer fitted.
    #[serde(default)]
    pub restarts: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum TransactionStatus {
    /// Its changes are in the directory.
    Open,
    /// The directory is being changed by us. After a crash, it is put back to `base`, and then this is `RolledBack`.
    RollingBack,
    RolledBack,
    /// Its changes stay.
    Done,
}

/// A check that passed again on a later tree than its step ran on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, Tsify)]
pub struct Checked {
    /// A hash of the command or the assertion.
    pub check: String,
    pub tree: String,
}
