//! The journal's records that are not a step's [`Entry`](super::Entry).

use serde::Serialize;
use tsify::Tsify;

use super::Path;
use super::git::Worktree;
use super::worker::{Share, Usage};

#[derive(Serialize, Tsify)]
#[tsify(missing_as_null)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum RunRecord<'a> {
    /// What a worker was asked, or the command that ran.
    Prompt {
        path: &'a Path<'a>,
        prompt: &'a str,
    },
    /// A worker is about to start, and may spend this much.
    Share {
        path: &'a Path<'a>,
        share: Share,
    },
    Usage {
        path: &'a Path<'a>,
        usage: &'a Usage,
    },
    Worktree {
        lane: &'a str,
        tree: &'a Worktree,
    },
}

impl RunRecord<'_> {
    /// Whether it must be on disk before the run goes on.
    pub fn is_durable(&self) -> bool {
        match self {
            Self::Prompt { .. } | Self::Usage { .. } => false,
            // A crash must not hide what a worker under a budget may have spent.
            Self::Share { share, .. } => *share != Share::default(),
            Self::Worktree { .. } => true,
        }
    }
}
