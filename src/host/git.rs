//! What the scheduler asks of git, and the worktrees that come of it.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Worktree {
    /// The top of the user's checkout.
    pub repo: String,
    pub path: String,
    pub branch: String,
    /// The commit that it started from.
    pub base_ref: String,
    /// The branch that the checkout was on.
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_branch: Option<String>,
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git_dir: Option<String>,
    /// The branch that runs continue one after another. It gets this one's work once the run has completed.
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lasting: Option<String>,
    /// Set once its work is done and its directory is to be removed. `unchanged` and `merged` leave no branch.
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<WorktreeOutcome>,
    /// The pull request.
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum WorktreeOutcome {
    Unchanged,
    Kept,
    Merged,
    Pr,
}

/// One operation on a repo. Each comment says what it gives. It fails with git's own message.
#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
#[serde(tag = "op", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[tsify(missing_as_null)]
pub enum GitJob {
    /// The [`RepoLocation`] of a workdir.
    Locate { workdir: String },
    /// The branch that the user's checkout is on, if it is on one.
    CurrentBranch { repo: String },
    /// Nothing. It fails unless the repo has a remote and `gh` is signed in.
    CheckRemote { repo: String },

    /// A new [`Worktree`] on a new branch, at `revision` of `from` or else of the user's checkout.
    Create { repo: String, from: Option<Worktree>, name: String, revision: String },
    /// The worktree with a directory, which is checked out again if need be. Nothing if its branch is gone too.
    Reopen { tree: Worktree },
    /// The path of `prefix` in the worktree. With `create`, that directory is made if it is missing.
    Subdirectory { tree: Worktree, prefix: String, create: bool },
    /// Nothing. It removes the directory.
    Remove { tree: Worktree, delete_branch: bool },
    /// Those of these paths of removed worktrees that still have files.
    FindLeftovers { paths: Vec<String> },

    /// Nothing. It commits all that has changed, if anything has.
    Commit { tree: Worktree, message: String },
    /// Whether its last commit differs from the one that it started from.
    HasChanges { tree: Worktree },
    /// Its last commit.
    Head { tree: Worktree },
    /// The files that conflict, in which case the worktree is left as it was. None once `revision` is merged.
    Merge { tree: Worktree, revision: String },

    /// A [`FastForward`]. It moves the user's checkout on to the worktree's branch.
    FastForward { tree: Worktree },
    /// Nothing.
    Push { repo: String, branch: String },
    /// The URL of the branch's pull request, which is opened unless it exists.
    OpenPullRequest { repo: String, branch: String, base: Option<String>, title: String, body: String },

    /// Whether some checkout or worktree is on the branch.
    IsCheckedOut { repo: String, branch: String },
    /// The commits that a branch is at: here, and with `remote` also there. None if there is no such branch.
    Heads { repo: String, branch: String, remote: bool },
    /// The base that is noted for a lasting branch, after noting `set` as that.
    NotedBase { repo: String, branch: String, set: Option<String> },
    /// Nothing. It moves `branch` forward to the worktree's, and fails if that would drop a commit.
    Advance { tree: Worktree, branch: String },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct RepoLocation {
    /// The workdir as an absolute path.
    pub directory: String,
    pub repo: String,
    /// The workdir's path within the repo.
    pub prefix: String,
    /// A workdir may exist only in the worktree.
    pub exists: bool,
    /// It lies in one of the run's worktrees.
    pub is_in_worktree: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub enum FastForward {
    Done,
    /// The checkout is not on the worktree's base branch.
    OtherBranch,
    /// The checkout has uncommitted changes.
    Dirty,
    /// The checkout's branch, named here, has commits that the worktree lacks.
    Diverged(String),
}
