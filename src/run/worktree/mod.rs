//! A run's worktrees: one for each repo, and one more for each lane of a concurrent `each`.
//!
//! This decides what git is asked to do, and in which order. Start at `enter.rs`, which finds a step's directory.

mod directory;
mod enter;
mod items;
mod lasting;
mod publish;
mod steps;
mod transaction;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_util::lock::{Mutex, MutexGuard};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tsify::Tsify;

pub use publish::FinishOptions;
pub use steps::Access;

use crate::host::git::{GitJob, RepoLocation, Worktree};
use crate::host::{Event, FilesRecord, Host, Job, LogEvent, Path, Record, Transaction};

/// The key of the run's own worktrees in its list. A lane's key is its path.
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
    /// Held while the run's own worktree is made.
    lock: Mutex<()>,
    /// By the workdir as written.
    locations: RefCell<FxHashMap<String, RepoLocation>>,
    outside_git: RefCell<FxHashSet<String>>,
    /// By repo: the run's own worktrees that are ready, and the user's checkouts in which workers have run.
    own: RefCell<FxHashMap<String, Rc<directory::Directory>>>,
    checkouts: RefCell<FxHashMap<String, Rc<directory::Directory>>>,
    /// The lanes that no item is in, each with the path of its `each`.
    idle: RefCell<Vec<(String, Rc<directory::Directory>)>>,
    /// The paths of the lanes of earlier attempts that this one has taken over.
    adopted: RefCell<FxHashSet<String>>,
    /// By their paths: the items and the steps that are running.
    items: RefCell<FxHashMap<String, Rc<items::Item>>>,
    visits: RefCell<FxHashMap<String, steps::Visit>>,
    /// The latest record of each directory.
    seen: RefCell<FxHashMap<String, FilesRecord>>,
    transactions: transaction::Transactions,
    has_named_virtualenv: Cell<bool>,
}

impl WorktreeState {
    /// Takes in what earlier attempts journaled, in the order written.
    pub fn recall(&self, files: Vec<FilesRecord>, transactions: Vec<Transaction>) {
        self.seen.borrow_mut().extend(files.into_iter().map(|record| (record.directory.clone(), record)));
        transactions.into_iter().for_each(|record| self.transactions.note(record, None));
    }
}

/// Whether a path is `outer` or lies inside it.
fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || outer.is_empty() || rest.starts_with(['/', '[']))
}

/// The first few names, for a message.
pub fn list(names: &[String]) -> String {
    const SHOWN: usize = 10;
    match names.len().checked_sub(SHOWN).filter(|more| *more > 0) {
        Some(more) => format!("{} and {more} more", names[..SHOWN].join(", ")),
        None => names.join(", "),
    }
}

/// The worktrees of a run, as one scope sees them.
pub struct Worktrees<'a, H: Host> {
    pub host: &'a H,
    pub scope: &'a H::Scope,
    pub path: &'a Path<'a>,
    pub options: &'a WorktreeOptions,
    pub state: &'a WorktreeState,
    /// The run has a folder of its own, and so a place for snapshots of the user's checkout.
    pub has_folder: bool,
    /// The caller is a synchronous function, which cannot wait for a lock.
    pub is_blocking: bool,
}

impl<H: Host> Worktrees<'_, H> {
    async fn git<T: DeserializeOwned>(&self, job: GitJob) -> Result<T> {
        let outcome = self.host.perform(self.scope, self.path, &Job::Git(job)).await;
        outcome.and_then(|outcome| self.host.decode(outcome)).map_err(|error| self.host.message(&error))
    }

    async fn lock<'a>(&self, lock: &'a Mutex<()>) -> Option<MutexGuard<'a, ()>> {
        if self.is_blocking { None } else { Some(lock.lock().await) }
    }

    fn append(&self, record: &Record) -> Result<()> {
        self.host.append_record(self.scope, record).map_err(|error| self.host.message(&error))
    }

    fn find(&self, lane: &str, repo: &str) -> Option<Worktree> {
        self.host.worktrees(self.scope, Some(lane)).into_iter().map(|(_, tree)| tree).find(|tree| tree.repo == repo)
    }

    fn save(&self, lane: &str, tree: &Worktree) -> Result<()> {
        self.append(&Record::Worktree { lane: lane.into(), tree: tree.clone() })?;
        self.host.set_worktree(lane, tree);
        Ok(())
    }

    async fn reopen(&self, tree: &Worktree) -> Result<Option<Worktree>> {
        self.git(GitJob::Reopen { tree: tree.clone() }).await
    }

    async fn log(&self, message: &str) {
        self.host.emit(&Event::Log(LogEvent { message, path: self.path }), None).await;
    }

    async fn warn(&self, message: &str) {
        self.log(&format!("warning: {message}")).await;
    }
}
