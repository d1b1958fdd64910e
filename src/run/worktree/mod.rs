//! A run's worktrees: one for each repo, and one more for each concurrent item that uses that repo.
//!
//! This decides what git is asked to do, and in which order. `enter.rs` makes worktrees, `publish.rs` merges and
//! removes them, and `lasting.rs` has the branches that several runs continue.

mod enter;
mod lasting;
mod publish;

use std::cell::RefCell;

use futures_util::lock::{Mutex, MutexGuard};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tsify::Tsify;

pub use publish::FinishOptions;

use crate::host::git::{GitJob, RepoLocation, Worktree};
use crate::host::{Event, Host, Job, LogEvent, Path, Record};

/// The id of the lane that holds the run's own worktrees.
const RUN: &str = "";

/// A message for the user.
type Result<T> = std::result::Result<T, String>;

/// What a schedule asks of the run's own worktree.
#[derive(Clone, Default, Deserialize, Tsify)]
#[serde(default)]
pub struct WorktreeOptions {
    /// In place of the loop's name.
    #[serde(rename = "worktreeName")]
    pub name: Option<String>,
    /// The branch that each run continues.
    pub branch: Option<String>,
    /// Open a pull request, whatever the loop's `onSuccess` says.
    #[serde(rename = "createPR")]
    pub create_pr: bool,
}

/// What this attempt at a run has learnt about its worktrees. The host holds the worktrees themselves.
#[derive(Default)]
pub struct WorktreeState {
    /// Held while making or joining a worktree, as both commit in the parent.
    lock: Mutex<()>,
    /// By the workdir as written.
    locations: RefCell<FxHashMap<String, RepoLocation>>,
    /// The paths of the worktrees that exist and have their parent's work.
    ready: RefCell<FxHashSet<String>>,
}

/// The worktrees of a run, as one scope sees them.
pub struct Worktrees<'a, H: Host> {
    pub host: &'a H,
    pub scope: &'a H::Scope,
    pub path: &'a Path<'a>,
    pub options: &'a WorktreeOptions,
    pub state: &'a WorktreeState,
    /// The caller is a synchronous function, which cannot wait for the lock.
    pub is_blocking: bool,
}

impl<H: Host> Worktrees<'_, H> {
    async fn git<T: DeserializeOwned>(&self, job: GitJob) -> Result<T> {
        let outcome = self.host.perform(self.scope, self.path, &Job::Git(job)).await;
        outcome.and_then(|outcome| self.host.decode(outcome)).map_err(|error| self.host.message(&error))
    }

    async fn lock(&self) -> Option<MutexGuard<'_, ()>> {
        if self.is_blocking { None } else { Some(self.state.lock.lock().await) }
    }

    fn find(&self, lane: &str, repo: &str) -> Option<Worktree> {
        self.host.worktrees(self.scope, Some(lane)).into_iter().map(|(_, tree)| tree).find(|tree| tree.repo == repo)
    }

    fn save(&self, lane: &str, tree: &Worktree) -> Result<()> {
        let record = Record::Worktree { lane: lane.into(), tree: tree.clone() };
        self.host.append_record(self.scope, &record).map_err(|error| self.host.message(&error))?;
        self.host.set_worktree(lane, tree);
        Ok(())
    }

    async fn commit(&self, tree: &Worktree, message: &str) -> Result<()> {
        self.git(GitJob::Commit { tree: tree.clone(), message: message.into() }).await
    }

    /// Gives the files that conflict, if any do.
    async fn merge(&self, tree: &Worktree, revision: &str) -> Result<Option<String>> {
        let conflicts: Vec<String> = self.git(GitJob::Merge { tree: tree.clone(), revision: revision.into() }).await?;
        Ok((!conflicts.is_empty()).then(|| conflicts.join(", ")))
    }

    async fn reopen(&self, tree: &Worktree) -> Result<Option<Worktree>> {
        self.git(GitJob::Reopen { tree: tree.clone() }).await
    }

    async fn warn(&self, message: &str) {
        let event = Event::Log(LogEvent { message: &format!("warning: {message}"), path: self.path });
        self.host.emit(&event, None).await;
    }
}
