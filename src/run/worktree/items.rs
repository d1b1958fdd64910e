//! Where an item of an `each` works. A sequential item works in its parent's directory. A concurrent one works in a
//! lane: a worktree that its `each` keeps, and resets between items.

use std::cell::Cell;
use std::rc::Rc;

use futures_util::lock::Mutex;

use super::directory::Directory;
use super::transaction::Open;
use super::{Result, Worktrees, is_within, list};
use crate::host::git::{GitJob, IgnoredCopy, KeptFiles, WorktreeOutcome};
use crate::host::{Host, Snapshot, Transaction, TransactionStatus as Status};

/// An item that is running.
pub(super) struct Item {
    pub id: String,
    pub path: String,
    is_concurrent: bool,
    /// Held while its transaction begins, as steps of a `parallel` inside it may start at once.
    lock: Mutex<()>,
    /// Steps of it have been reused, whose work could then not be put back.
    is_void: Cell<bool>,
}

impl<H: Host> Worktrees<'_, H> {
    /// The item at this path starts. `id` is the same in every attempt at the run.
    pub fn open_item(&self, id: String, is_concurrent: bool) {
        let path = self.path.to_string();
        let item = Item { id, path: path.clone(), is_concurrent, lock: Mutex::default(), is_void: Cell::new(false) };
        self.state.items.borrow_mut().insert(path, Rc::new(item));
    }

    pub fn close_item(&self) {
        self.state.items.borrow_mut().remove(&self.path.to_string());
    }

    /// How often an item has started afresh. The journal keeps the steps of each start apart.
    pub fn restarts(&self, id: &str) -> u32 {
        self.state.transactions.restarts.borrow().get(id).copied().unwrap_or_default()
    }

    /// The items that enclose this path, outermost first.
    pub(super) fn items(&self) -> Vec<Rc<Item>> {
        let items = self.state.items.borrow();
        let path = if items.is_empty() { String::new() } else { self.path.to_string() };
        path.match_indices(']').filter_map(|(end, _)| items.get(&path[..=end]).cloned()).collect()
    }

    /// Brings back what the item at this path did in an earlier attempt. If that no longer fits, the item starts afresh.
    pub async fn resume_item(&self) -> Result<()> {
        let Some(item) = self.items().pop() else { return Ok(()) };
        for repo in self.repos_of(&item) {
            match self.directory(&self.items(), &repo, "run").await {
                Err(why) if item.is_void.take() => self.log(&format!("{why}, so it starts afresh")).await,
                directory => drop(directory?),
            }
        }
        Ok(())
    }

    /// The repos in which an item has work that has not been accepted yet.
    fn repos_of(&self, item: &Item) -> Vec<String> {
        let has_work = |repo: &String| {
            let transactions = &self.state.transactions;
            transactions.open(&item.id, repo).is_some()
                || transactions.rolled_back(&item.id, repo).is_some()
                || self.own_worktree(item, repo).is_some()
        };
        self.host
            .worktrees(self.scope, Some(super::RUN))
            .into_iter()
            .map(|(_, tree)| tree.repo)
            .filter(has_work)
            .collect()
    }

    /// A journal with no transactions lists a concurrent item's worktree under the item's id.
    fn own_worktree(&self, item: &Item, repo: &str) -> Option<Transaction> {
        let tree =
            self.find(&item.id, repo).filter(|tree| matches!(tree.outcome, None | Some(WorktreeOutcome::Kept)))?;
        Some(Transaction {
            id: item.id.clone(),
            repo: repo.into(),
            path: item.path.clone(),
            lane: item.id.clone(),
            owns_lane: true,
            status: Status::Open,
            base: Snapshot { tree: tree.base_ref.clone(), head: tree.base_ref, is_clean: true },
            work: None,
            is_shared: false,
            restarts: 0,
        })
        .filter(|_| !self.state.adopted.borrow().contains(&tree.path) && self.restarts(&item.id) == 0)
    }

    /// The directory in which an item works, given that of its parent. The first call begins its transaction.
    pub(super) async fn enter_item(
        &self,
        item: &Item,
        parent: &Rc<Directory>,
        loop_name: &str,
    ) -> Result<Rc<Directory>> {
        const CONFLICTS: &str = "its earlier work is gone, or conflicts with what the run has done since";
        let (repo, transactions) = (&parent.tree.repo, &self.state.transactions);
        let _lock = self.lock(&item.lock).await;
        if item.is_void.get() {
            return Err(CONFLICTS.into());
        }
        let (mut lane, mut is_lost) = (None, false);
        let open = transactions.open(&item.id, repo);
        if let Some(Open { directory: Some(directory), .. }) = open {
            return Ok(directory);
        }
        let is_known = transactions.rolled_back(&item.id, repo).is_some();
        match open.map(|open| open.record).or_else(|| self.own_worktree(item, repo).filter(|_| !is_known)) {
            Some(record) if self.is_lost(&record).await? => is_lost = true,
            Some(record) if record.owns_lane => lane = self.take_lane_back(item, record).await?,
            Some(record) if Some(&record.lane) == parent.lane.as_ref() && (!item.is_concurrent || record.is_shared) => {
                transactions.note(Transaction { path: item.path.clone(), ..record }, Some(parent.clone()));
                return Ok(parent.clone());
            }
            _ => {}
        }

        let parent_lock = self.lock(&parent.lock).await;
        self.roll_back_abandoned(parent).await?;
        let (directory, _lock) = if item.is_concurrent {
            let base = self.commit_if_changed(parent, &format!("Save the work of {loop_name} so far")).await?;
            drop(parent_lock);
            (self.prepare_lane(item, lane, parent, &base, loop_name).await?, None)
        } else {
            (parent.clone(), parent_lock)
        };
        let mut record = self.new_transaction(&item.id, &item.path, &directory).await?;
        record.owns_lane = item.is_concurrent;
        match transactions.rolled_back(&item.id, repo) {
            Some(earlier) if self.put_back(&directory, record.clone(), &earlier).await? => {
                let (tree, item) = (directory.tree.clone(), Some(item.id.clone()));
                self.git::<()>(GitJob::ReturnIgnored { tree, item }).await?;
            }
            None if !is_lost => self.save_transaction(record, Some(&directory))?,
            _ => {
                self.save_transaction(Transaction { restarts: record.restarts + 1, ..record }, Some(&directory))?;
                item.is_void.set(true);
                return Err(CONFLICTS.into());
            }
        }
        Ok(directory)
    }

    /// Whether an item's lane has been deleted, and there is no snapshot to make it again from.
    async fn is_lost(&self, record: &Transaction) -> Result<bool> {
        let tree = self.find(&record.lane, &record.repo).filter(|tree| record.owns_lane && tree.outcome.is_none());
        let Some(tree) = tree.filter(|tree| !self.state.seen.borrow().contains_key(&tree.path)) else {
            return Ok(false);
        };
        Ok(self.git::<Vec<String>>(GitJob::FindDirectories { paths: vec![tree.path] }).await?.is_empty())
    }

    /// Saves the work that an earlier attempt left in an item's lane. If the item is still concurrent it gets that lane
    /// again, and so keeps what it had built there in ignored files.
    async fn take_lane_back(&self, item: &Item, record: Transaction) -> Result<Option<Rc<Directory>>> {
        let directory = match self.find(&record.lane, &record.repo) {
            Some(tree) => self.reopen_directory(&record.lane, &tree).await?,
            None => None,
        };
        let Some(directory) = directory else {
            let seen = self.state.seen.borrow().get(&record.lane).map(|seen| seen.snapshot.clone());
            return self
                .save_transaction(Transaction { status: Status::RolledBack, work: seen, ..record }, None)
                .map(|()| None);
        };
        self.state.adopted.borrow_mut().insert(directory.tree.path.clone());
        // Opening the directory may have finished a rollback, or moved the base.
        let transactions = &self.state.transactions;
        if transactions.rolled_back(&record.id, &record.repo).is_none() {
            let record = transactions.open(&record.id, &record.repo).map_or(record, |open| open.record);
            transactions.note(record.clone(), Some(directory.clone()));
            self.roll_back_abandoned(&directory).await?;
            let work = Some(self.snapshot(&directory).await?);
            self.save_transaction(Transaction { status: Status::RolledBack, work, ..record }, None)?;
        }
        if item.is_concurrent {
            return Ok(Some(directory));
        }
        self.close(&directory, WorktreeOutcome::Unchanged).await.map(|_| None)
    }

    /// A lane that holds exactly `base`: the item's own, one that its `each` has to spare, or a new one.
    async fn prepare_lane(
        &self,
        item: &Item,
        own: Option<Rc<Directory>>,
        parent: &Directory,
        base: &Snapshot,
        loop_name: &str,
    ) -> Result<Rc<Directory>> {
        let (each, repo) = (each_of(&item.path), &parent.tree.repo);
        let spare = || {
            let mut idle = self.state.idle.borrow_mut();
            let at = idle.iter().position(|(owner, lane)| owner == each && lane.tree.repo == *repo)?;
            Some(idle.swap_remove(at).1)
        };
        if let Some(own) = own {
            // A reset would delete what no snapshot holds, such as empty folders and nested repos.
            return self.restore(&own, base).await.map(|()| own);
        }
        let lane = match spare() {
            Some(lane) => {
                self.git::<()>(GitJob::Reset { tree: lane.tree.clone(), commit: base.head.clone() }).await?;
                lane
            }
            None => {
                let tree = self.create(repo, Some(&parent.tree), &format!("{loop_name}-item"), &base.head).await?;
                self.save(&tree.path, &tree)?;
                Directory::new(Some(&tree.path.clone()), tree)
            }
        };
        self.learn(&lane, base)?;
        self.copy_ignored(&lane, parent).await?;
        Ok(lane)
    }

    pub(super) async fn copy_ignored(&self, lane: &Directory, parent: &Directory) -> Result<()> {
        let job = GitJob::CopyIgnored { tree: lane.tree.clone(), parent: parent.tree.clone() };
        let IgnoredCopy { virtualenvs } = self.git(job).await?;
        if !virtualenvs.is_empty() && !self.state.has_named_virtualenv.replace(true) {
            let names = list(&virtualenvs);
            self.warn(&format!(
                "concurrent items get no copy of the virtualenv {names}. Make it in the item's own steps"
            ))
            .await;
        }
        Ok(())
    }

    /// Saves the work of an item that has failed, and leaves its lane to the next item. The caller has the lane's lock.
    pub(super) async fn vacate(&self, lane: &Rc<Directory>, record: Transaction) -> Result<()> {
        let (work, each) = (Some(self.snapshot(lane).await?), each_of(&record.path).to_string());
        let item = Some(record.id.clone());
        self.save_transaction(Transaction { status: Status::RolledBack, work, ..record }, None)?;
        self.git::<KeptFiles>(GitJob::KeepIgnored { tree: lane.tree.clone(), item }).await?;
        self.state.idle.borrow_mut().push((each, lane.clone()));
        Ok(())
    }

    /// The item at this path has succeeded. Its work is committed if there is a `message` or it has a lane, and a
    /// lane's is merged into the parent. If that conflicts, the work is kept on a branch, and this gives the item's error.
    pub async fn accept_item(&self, message: Option<&str>) -> Result<Option<String>> {
        let items = self.items();
        let Some((item, outer)) = items.split_last() else { return Ok(None) };
        for repo in self.repos_of(item) {
            let directory = self.directory(&items, &repo, "run").await?;
            let lock = self.lock(&directory.lock).await;
            self.roll_back_abandoned(&directory).await?;
            let default = format!("Add the work of {}", item.path);
            let Some(Open { record, .. }) = self.state.transactions.open(&item.id, &repo) else { continue };
            if !record.owns_lane && message.is_none() {
                continue;
            }
            let work = self.commit_if_changed(&directory, message.unwrap_or(&default)).await?;
            drop(lock);
            if record.owns_lane {
                self.keep()?;
                let parent = self.directory(outer, &repo, "run").await?;
                if let Some(conflict) = self.join(&directory, record, &work, &parent).await? {
                    return Ok(Some(conflict));
                }
            }
        }
        self.keep().map(|()| None)
    }

    async fn join(
        &self,
        lane: &Rc<Directory>,
        record: Transaction,
        work: &Snapshot,
        parent: &Rc<Directory>,
    ) -> Result<Option<String>> {
        if work.tree != record.base.tree {
            let _lock = self.lock(&parent.lock).await;
            self.note_writer(parent, &record.path)?;
            self.commit_if_changed(parent, "Save the work so far").await?;
            // A crash in the middle of a merge must not leave half of it.
            let merging = self.new_transaction(&format!("{}/join", record.id), &record.path, parent).await?;
            self.save_transaction(Transaction { status: Status::RollingBack, ..merging.clone() }, Some(parent))?;
            let conflicts = self.merge(parent, &work.head).await;
            self.save_transaction(Transaction { status: Status::Done, ..merging }, None)?;
            if let Some(files) = conflicts? {
                self.save_transaction(
                    Transaction { status: Status::RolledBack, work: Some(work.clone()), ..record },
                    None,
                )?;
                let branch = self.close(lane, WorktreeOutcome::Kept).await?.branch;
                return Ok(Some(format!(
                    "its changes conflict with another item's, in {files}. They are kept on the branch {branch}"
                )));
            }
        }
        self.state.idle.borrow_mut().push((each_of(&record.path).into(), lane.clone()));
        self.save_transaction(Transaction { status: Status::Done, ..record }, None).map(|()| None)
    }

    /// The `each` at this path has ended. Removes the lanes in which no item has unfinished work.
    pub async fn remove_idle_lanes(&self) -> Result<()> {
        let path = self.path.to_string();
        let idle: Vec<_> = self.state.idle.borrow_mut().extract_if(.., |(each, _)| is_within(each, &path)).collect();
        for (_, lane) in idle {
            self.close(&lane, WorktreeOutcome::Merged).await?;
        }
        Ok(())
    }
}

/// `review` for `review[17]`.
fn each_of(item: &str) -> &str {
    item.rsplit_once('[').map_or(item, |(each, _)| each)
}
