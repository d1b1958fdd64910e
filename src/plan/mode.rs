use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::{Mode, read};
use crate::syntax::tree::Node;

impl Mode {
    /// The mode that front matter asks for. Left unset, it is strict for a loop whose changes are hard to undo. A word
    /// that is not a mode, which the checks refuse, never counts as the looser one.
    pub fn of(meta: &Node) -> Self {
        let is_strict = match meta.get("mode") {
            Some(_) => !read::is(meta, "mode", "explore"),
            None => read::is_set(meta, "worktree") || OnSuccess::of(meta) != OnSuccess::Keep,
        };
        if is_strict { Self::Strict } else { Self::Explore }
    }
}

/// What becomes of a successful run's branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum OnSuccess {
    #[default]
    Keep,
    Merge,
    Pr,
}

impl OnSuccess {
    pub fn of(meta: &Node) -> Self {
        [Self::Merge, Self::Pr].into_iter().find(|it| read::is(meta, "onSuccess", it.name())).unwrap_or_default()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Keep => "keep",
            Self::Merge => "merge",
            Self::Pr => "pr",
        }
    }
}
