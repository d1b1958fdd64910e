//! The files before and after each step.

use std::rc::Rc;

use super::directory::Directory;
use super::items::Item;
use super::{RUN, Result, Worktrees};
use crate::host::git::{RepoLocation, Worktree};
use crate::host::{Host, StepFiles, Transaction};

/// What a step may do to the files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// Its changes stay even if it fails and is skipped, as `eslint --fix` needs.
    Command,
    /// Its changes can be taken back until it has succeeded.
    Worker,
    /// The user's own code, which may write at any time.
    Unknown,
}

/// A step that is running in a directory.
pub(super) struct Visit {
    directory: Rc<Directory>,
    before: String,
    may_write: bool,
}

impl<H: Host> Worktrees<'_, H> {
    pub(super) async fn begin_step(&self, directory: &Rc<Directory>, items: &[Rc<Item>], access: Access) -> Result<()> {
        let path = self.path.to_string();
        let _lock = self.lock(&directory.lock).await;
        // An item's position may differ in another attempt, but its id does not.
        let id = items.last().map_or(path.clone(), |item| format!("{}{}", item.id, &path[item.path.len()..]));
        let transactions = &self.state.transactions;
        let open = transactions
            .open(&id, &directory.tree.repo)
            .filter(|open| Some(&open.record.lane) == directory.lane.as_ref());
        let is_transaction = access == Access::Worker && directory.lane.is_some();
        if let Some(open) = open.clone().filter(|_| is_transaction) {
            transactions.note(Transaction { path: path.clone(), ..open.record }, Some(directory.clone()));
        }
        self.roll_back_abandoned(directory).await?;
        if access == Access::Unknown || self.state.visits.borrow().contains_key(&path) {
            return Ok(());
        }

        let before = self.snapshot(directory).await?;
        if is_transaction && open.is_none() {
            self.save_transaction(self.new_transaction(&id, &path, directory).await?, Some(directory))?;
        }
        let may_write = access != Access::Read;
        if may_write {
            self.note_writer(directory, &path)?;
            directory.writers.borrow_mut().push(path.clone());
            self.learn(directory, &before)?;
        }
        self.state
            .visits
            .borrow_mut()
            .insert(path, Visit { directory: directory.clone(), before: before.tree, may_write });
        Ok(())
    }

    /// The step at this path has ended, however it did. Gives what it did to the files, if that is known.
    pub async fn end_step(&self) -> Option<StepFiles> {
        let path = self.path.to_string();
        let Visit { directory, before, may_write } = self.state.visits.borrow_mut().remove(&path)?;
        let repo = directory.tree.repo.clone();
        if !may_write {
            return Some(StepFiles { repo, after: before.clone(), before });
        }
        let _lock = self.lock(&directory.lock).await;
        directory.writers.borrow_mut().retain(|writer| *writer != path);
        // The step's result must not be lost over this. The next step takes a snapshot of its own, or fails.
        let after = self.snapshot(&directory).await.ok()?.tree;
        Some(StepFiles { repo, before, after })
    }

    /// The user's own code has run, and may have written anywhere.
    pub fn distrust_snapshots(&self) {
        if self.state.own.borrow().is_empty() {
            return;
        }
        let lanes = self.state.transactions.all_open(&|_| true).into_iter().filter_map(|open| open.directory);
        self.state.own.borrow().values().cloned().chain(lanes).for_each(|directory| drop(directory.known.take()));
    }

    /// A worker that may write is about to start outside any worktree. Nothing is ever rolled back there, so it goes on
    /// even if no snapshot can be taken, as outside git.
    pub async fn watch_checkout(&self, workdir: &str) {
        if let Some(directory) = self.checkout(workdir).await {
            // Commands are not watched there.
            directory.known.take();
            drop(self.begin_step(&directory, &[], Access::Worker).await);
        }
    }

    pub(super) async fn checkout(&self, workdir: &str) -> Option<Rc<Directory>> {
        if !self.has_folder || self.state.outside_git.borrow().contains(workdir) {
            return None;
        }
        let Ok(RepoLocation { repo, is_in_worktree: false, .. }) = self.locate(workdir).await else {
            self.state.outside_git.borrow_mut().insert(workdir.into());
            return None;
        };
        let new = || Directory::new(None, Worktree { repo: repo.clone(), path: repo.clone(), ..Worktree::default() });
        Some(self.state.checkouts.borrow_mut().entry(repo.clone()).or_insert_with(new).clone())
    }

    /// The run is stopping. Notes how the user's checkout is, so that a resume can tell what has changed since. A loop
    /// of commands that completes pays nothing for this.
    pub async fn note_stop(&self, workdir: &str, is_complete: bool) {
        if !is_complete && self.host.worktrees(self.scope, Some(RUN)).is_empty() {
            self.checkout(workdir).await;
        }
        let checkouts: Vec<_> = self.state.checkouts.borrow().values().cloned().collect();
        for directory in checkouts {
            drop(self.fresh_snapshot(&directory).await);
        }
    }

    /// Looks for edits by hand in each directory of the run itself. Gives, by repo, the tree that steps left and the
    /// tree that is there now, where they differ.
    pub async fn edits(&self) -> Result<Vec<StepFiles>> {
        let own = self.host.worktrees(self.scope, Some(RUN));
        let mut directories = Vec::new();
        for (_, tree) in own.iter().filter(|(_, tree)| tree.outcome.is_none()) {
            directories.push((self.ready(&tree.repo).is_some(), self.directory(&[], &tree.repo, "run").await?));
        }
        let watched: Vec<String> = self.state.seen.borrow().keys().cloned().collect();
        for path in watched.iter().filter(|_| own.is_empty()) {
            directories.extend(self.checkout(path).await.map(|directory| (true, directory)));
        }

        let mut edits = Vec::new();
        for (needs_look, directory) in directories {
            let _lock = self.lock(&directory.lock).await;
            if needs_look && directory.writers.borrow().is_empty() {
                self.look_for_edits(&directory).await?;
            }
            let seen = self.state.seen.borrow().get(&directory.tree.path).cloned();
            let edit = seen.and_then(|seen| Some((seen.edited_from?, seen.snapshot.tree)));
            edits.extend(edit.filter(|(before, after)| before != after).map(|(before, after)| StepFiles {
                repo: directory.tree.repo.clone(),
                before,
                after,
            }));
        }
        Ok(edits)
    }

    /// Commits what the step at this path did in a worktree.
    pub async fn commit_step(&self, message: &str) -> Result<()> {
        let items = self.items();
        let open = self.host.worktrees(self.scope, Some(RUN)).into_iter().filter(|(_, tree)| tree.outcome.is_none());
        for (_, tree) in open.collect::<Vec<_>>() {
            let directory = self.directory(&items, &tree.repo, "run").await?;
            let _lock = self.lock(&directory.lock).await;
            self.commit_if_changed(&directory, message).await?;
        }
        Ok(())
    }
}
