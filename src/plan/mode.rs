use super::{Mode, read};
use crate::syntax::tree::Node;

impl Mode {
    /// The mode that front matter asks for. Left unset, it is strict for a loop whose changes are hard to undo. A word
    /// that is not a mode, which the checks refuse, never counts as the looser one.
    pub fn of(meta: &Node) -> Self {
        let is_strict = match meta.get("mode") {
            Some(_) => !read::is(meta, "mode", "explore"),
            None => read::is_set(meta, "worktree") || ships(meta),
        };
        if is_strict { Self::Strict } else { Self::Explore }
    }
}

/// Whether a successful run's changes leave its branch.
pub fn ships(meta: &Node) -> bool {
    read::is(meta, "onSuccess", "merge") || read::is(meta, "onSuccess", "pr")
}
