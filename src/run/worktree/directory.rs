//! A directory in which steps run, and what is known of its files.

use std::cell::RefCell;
use std::rc::Rc;

use futures_util::lock::Mutex;

use super::{Result, Worktrees, list};
use crate::host::git::{GitJob, Worktree};
use crate::host::{FilesRecord, Host, Record, Snapshot};

/// A worktree that is ready for use, or the user's own checkout.
pub(super) struct Directory {
    /// Its key in the run's list of worktrees. The user's checkout has none.
    pub lane: Option<String>,
    pub tree: Worktree,
    /// Held for every git job here. A parent's is never taken while its lane's is held.
    pub lock: Mutex<()>,
    /// The files as they are now, unless something may have changed them since they were looked at.
    pub known: RefCell<Option<Snapshot>>,
    /// The paths of the steps that may be writing here.
    pub writers: RefCell<Vec<String>>,
}

impl Directory {
    pub fn new(lane: Option<&str>, tree: Worktree) -> Rc<Self> {
        let lane = lane.map(String::from);
        Rc::new(Self { lane, tree, lock: Mutex::default(), known: RefCell::default(), writers: RefCell::default() })
    }
}

/// The caller of each of these has the directory's lock.
impl<H: Host> Worktrees<'_, H> {
    /// The files as they are now. One step's "after" serves as the next one's "before".
    pub(super) async fn snapshot(&self, directory: &Directory) -> Result<Snapshot> {
        if let Some(known) = directory.known.borrow().clone().filter(|_| directory.writers.borrow().is_empty()) {
            return Ok(known);
        }
        let snapshot: Snapshot = self.git(GitJob::Snapshot { tree: directory.tree.clone() }).await?;
        self.learn(directory, &snapshot)?;
        Ok(snapshot)
    }

    /// As [`Worktrees::snapshot`], when a person may have changed the files.
    pub(super) async fn fresh_snapshot(&self, directory: &Directory) -> Result<Snapshot> {
        directory.known.take();
        self.snapshot(directory).await
    }

    /// Notes and journals how the files are.
    pub(super) fn learn(&self, directory: &Directory, snapshot: &Snapshot) -> Result<()> {
        let last = self.state.seen.borrow().get(&directory.tree.path).cloned();
        let edited_from = last.filter(|last| last.snapshot.tree == snapshot.tree).and_then(|last| last.edited_from);
        self.learn_edit(directory, snapshot, edited_from)
    }

    pub(super) fn learn_edit(
        &self,
        directory: &Directory,
        snapshot: &Snapshot,
        edited_from: Option<String>,
    ) -> Result<()> {
        let is_busy = !directory.writers.borrow().is_empty();
        directory.known.replace(Some(snapshot.clone()).filter(|_| !is_busy));
        let record =
            FilesRecord { directory: directory.tree.path.clone(), snapshot: snapshot.clone(), is_busy, edited_from };
        let mut seen = self.state.seen.borrow_mut();
        if seen.get(&record.directory) != Some(&record) {
            self.append(&Record::Files(record.clone()))?;
            seen.insert(record.directory.clone(), record);
        }
        Ok(())
    }

    pub(super) async fn restore(&self, directory: &Directory, to: &Snapshot) -> Result<()> {
        let known = directory.known.take();
        if known.as_ref() != Some(to) {
            self.git::<()>(GitJob::Restore { tree: directory.tree.clone(), to: to.clone() }).await?;
        }
        self.learn(directory, to)
    }

    /// Commits whatever has changed, and gives the files.
    pub(super) async fn commit(&self, directory: &Directory, message: &str) -> Result<Snapshot> {
        directory.known.take();
        let snapshot = self.git(GitJob::Commit { tree: directory.tree.clone(), message: message.into() }).await?;
        self.learn(directory, &snapshot)?;
        Ok(snapshot)
    }

    /// As [`Worktrees::commit`], but it asks nothing of git if all is known to be committed.
    pub(super) async fn commit_if_changed(&self, directory: &Directory, message: &str) -> Result<Snapshot> {
        let known = directory.known.borrow().clone();
        match known.filter(|known| known.is_clean) {
            Some(known) => Ok(known),
            None => self.commit(directory, message).await,
        }
    }

    /// Gives the files that conflict, if any do. All must be committed.
    pub(super) async fn merge(&self, directory: &Directory, revision: &str) -> Result<Option<String>> {
        let tree = &directory.tree;
        directory.known.take();
        let conflicts: Vec<String> = self.git(GitJob::Merge { tree: tree.clone(), revision: revision.into() }).await?;
        self.learn(directory, &self.git(GitJob::Head { tree: tree.clone() }).await?)?;
        Ok((!conflicts.is_empty()).then(|| list(&conflicts)))
    }

    /// `onto`, with the changes that lead `from` one snapshot `to` another. Nothing if they conflict.
    pub(super) async fn carry(
        &self,
        directory: &Directory,
        onto: &Snapshot,
        [from, to]: [&Snapshot; 2],
    ) -> Result<Option<Snapshot>> {
        if onto == from {
            return Ok(Some(to.clone()));
        }
        let trees = [onto, from, to].map(|snapshot| snapshot.tree.clone());
        let [onto_tree, from, to] = trees;
        let tree: Option<String> =
            self.git(GitJob::Apply { tree: directory.tree.clone(), onto: onto_tree, from, to }).await?;
        Ok(tree.map(|tree| Snapshot { is_clean: onto.is_clean && tree == onto.tree, head: onto.head.clone(), tree }))
    }

    pub(super) async fn changed_files(&self, directory: &Directory, from: &str, to: &str) -> Result<String> {
        let job = GitJob::ChangedFiles { tree: directory.tree.clone(), from: from.into(), to: to.into() };
        Ok(list(&self.git::<Vec<String>>(job).await?))
    }
}
