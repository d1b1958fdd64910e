//! Taking back what a failed item or a skipped worker did, and putting it back when the item is tried again.
//!
//! Each change to a directory is journaled before it is made, so that a resume can finish it after a crash.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::directory::Directory;
use super::{Result, Worktrees, is_within};
use crate::host::{Host, Record, Snapshot, Transaction, TransactionStatus as Status};

/// A transaction's id and its repo.
pub(super) type Key = (String, String);

#[derive(Default)]
pub(super) struct Transactions {
    /// Those whose changes may be in a directory, oldest first.
    open: RefCell<IndexMap<Key, Open, FxBuildHasher>>,
    rolled_back: RefCell<FxHashMap<Key, Transaction>>,
    /// By an item's id.
    pub restarts: RefCell<FxHashMap<String, u32>>,
}

#[derive(Clone)]
pub(super) struct Open {
    pub record: Transaction,
    /// Where it is, once this attempt has come to its item or its step.
    pub directory: Option<Rc<Directory>>,
}

impl Transactions {
    /// Takes in a record, from the journal or from this attempt.
    pub fn note(&self, record: Transaction, directory: Option<Rc<Directory>>) {
        let key = (record.id.clone(), record.repo.clone());
        if record.restarts > 0 {
            self.restarts.borrow_mut().insert(record.id.clone(), record.restarts);
        }
        self.rolled_back.borrow_mut().remove(&key);
        match record.status {
            Status::Open | Status::RollingBack => drop(self.open.borrow_mut().insert(key, Open { record, directory })),
            Status::RolledBack | Status::Done => {
                self.open.borrow_mut().shift_remove(&key);
                if record.status == Status::RolledBack {
                    self.rolled_back.borrow_mut().insert(key, record);
                }
            }
        }
    }

    pub fn open(&self, id: &str, repo: &str) -> Option<Open> {
        self.open.borrow().get(&(id.into(), repo.into())).cloned()
    }

    pub fn rolled_back(&self, id: &str, repo: &str) -> Option<Transaction> {
        self.rolled_back.borrow().get(&(id.into(), repo.into())).cloned()
    }

    /// Newest first, which is the order in which they can be rolled back.
    pub fn all_open(&self, wanted: &dyn Fn(&Open) -> bool) -> Vec<Open> {
        self.open.borrow().values().rev().filter(|open| wanted(open)).cloned().collect()
    }

    pub fn any_open(&self) -> bool {
        !self.open.borrow().is_empty()
    }
}

fn is_in(record: &Transaction, directory: &Directory) -> bool {
    Some(&record.lane) == directory.lane.as_ref() && record.repo == directory.tree.repo
}

impl<H: Host> Worktrees<'_, H> {
    pub(super) fn save_transaction(&self, record: Transaction, directory: Option<&Rc<Directory>>) -> Result<()> {
        self.append(&Record::Transaction(record.clone()))?;
        self.state.transactions.note(record, directory.cloned());
        Ok(())
    }

    /// A transaction that begins now. The caller has the directory's lock, and saves it.
    pub(super) async fn new_transaction(&self, id: &str, path: &str, directory: &Directory) -> Result<Transaction> {
        Ok(Transaction {
            id: id.into(),
            repo: directory.tree.repo.clone(),
            path: path.into(),
            lane: directory.lane.clone().unwrap_or_default(),
            owns_lane: false,
            status: Status::Open,
            base: self.snapshot(directory).await?,
            work: None,
            is_shared: directory.writers.borrow().iter().any(|writer| !is_within(writer, path)),
            restarts: self.restarts(id),
        })
    }

    /// Something at `path` is about to write. What others have open in that directory can then no longer be taken back.
    pub(super) fn note_writer(&self, directory: &Rc<Directory>, path: &str) -> Result<()> {
        let is_other = |Open { record, directory: claimed }: &Open| {
            claimed.is_some() && is_in(record, directory) && !record.is_shared && !is_within(path, &record.path)
        };
        let mut others = self.state.transactions.all_open(&is_other).into_iter();
        others
            .try_for_each(|open| self.save_transaction(Transaction { is_shared: true, ..open.record }, Some(directory)))
    }

    /// Saves a transaction's work, and restores its base. The caller has the directory's lock.
    pub(super) async fn roll_back(&self, directory: &Rc<Directory>, mut record: Transaction) -> Result<()> {
        if record.status == Status::Open {
            record.work = Some(self.snapshot(directory).await?);
            record.status = Status::RollingBack;
            self.save_transaction(record.clone(), Some(directory))?;
        }
        self.restore(directory, &record.base).await?;
        self.save_transaction(Transaction { status: Status::RolledBack, ..record }, None)
    }

    /// Opens `record` with an earlier transaction's work put back on top of its base. False, with nothing done, if that
    /// conflicts. The caller has the directory's lock.
    pub(super) async fn put_back(
        &self,
        directory: &Rc<Directory>,
        record: Transaction,
        earlier: &Transaction,
    ) -> Result<bool> {
        let work = earlier.work.as_ref().unwrap_or(&earlier.base);
        let Some(work) = self.carry(directory, &record.base, [&earlier.base, work]).await? else { return Ok(false) };
        let changing = Transaction { status: Status::RollingBack, work: Some(work.clone()), ..record.clone() };
        self.save_transaction(changing, Some(directory))?;
        self.restore(directory, &work).await?;
        self.save_transaction(record, Some(directory)).map(|()| true)
    }

    /// Rolls back what an earlier attempt left open in a directory, and this one has not taken up. A resume
    /// may no longer come to that item or worker, or only after other steps. The caller has the directory's lock.
    pub(super) async fn roll_back_abandoned(&self, directory: &Rc<Directory>) -> Result<()> {
        if !self.state.transactions.any_open() {
            return Ok(());
        }
        let is_abandoned = |Open { record, directory: claimed }: &Open| {
            claimed.is_none() && is_in(record, directory) && !record.is_shared
        };
        for open in self.state.transactions.all_open(&is_abandoned) {
            self.roll_back(directory, open.record).await?;
        }
        Ok(())
    }

    /// Finishes the changes to a directory that a crash cut short. The caller has its lock.
    pub(super) async fn finish_rollbacks(&self, directory: &Rc<Directory>) -> Result<()> {
        let is_cut_short = |open: &Open| open.record.status == Status::RollingBack && is_in(&open.record, directory);
        for open in self.state.transactions.all_open(&is_cut_short) {
            self.roll_back(directory, open.record).await?;
        }
        Ok(())
    }

    /// A person has changed a directory while the run was stopped. No rollback may take those changes with it.
    /// But a lane holds nothing except its item's work, so an edit there becomes part of that.
    pub(super) async fn protect_edits(&self, directory: &Directory, edits: [&Snapshot; 2]) -> Result<()> {
        for Open { record, directory: claimed } in
            self.state.transactions.all_open(&|open| is_in(&open.record, directory) && !open.record.owns_lane)
        {
            let changed = match self.carry(directory, &record.base, edits).await? {
                Some(base) => Transaction { base, ..record },
                None => {
                    let path = &record.path;
                    self.warn(&format!(
                        "you edited lines that {path} had changed, so its changes so far now count as yours"
                    ))
                    .await;
                    Transaction { base: edits[1].clone(), ..record }
                }
            };
            self.save_transaction(changed, claimed.as_ref())?;
        }
        Ok(())
    }

    /// Takes back what the failed workers and items at this path, or inside it, left. It fails if some cannot be.
    pub async fn undo(&self) -> Result<()> {
        if !self.state.transactions.any_open() {
            return Ok(());
        }
        let path = self.path.to_string();
        let inside = self.state.transactions.all_open(&|open| is_within(&open.record.path, &path));
        for (at, Open { record, directory }) in inside.iter().cloned().enumerate() {
            let Some(directory) = directory else { continue };
            let is_covered =
                inside[at + 1..].iter().any(|older| is_in(&older.record, &directory) && !older.record.is_shared);
            let _lock = self.lock(&directory.lock).await;
            if record.owns_lane {
                self.vacate(&directory, record).await?;
            } else if !record.is_shared {
                self.roll_back(&directory, record).await?;
            } else if !is_covered && self.snapshot(&directory).await?.tree != record.base.tree {
                return Err(format!(
                    "other steps were writing to the same directory, so what {} changed cannot be taken back. \
                     Move it out of the \"parallel\", or have it fail the run",
                    record.path
                ));
            } else {
                self.save_transaction(Transaction { status: Status::Done, ..record }, None)?;
            }
        }
        Ok(())
    }

    /// The step at this path has succeeded, so what is open there or inside it stays.
    pub fn keep(&self) -> Result<()> {
        if !self.state.transactions.any_open() {
            return Ok(());
        }
        let path = self.path.to_string();
        let is_own =
            |open: &Open| open.directory.is_some() && is_within(&open.record.path, &path) && !open.record.owns_lane;
        let mut own = self.state.transactions.all_open(&is_own).into_iter();
        own.try_for_each(|open| self.save_transaction(Transaction { status: Status::Done, ..open.record }, None))
    }
}
