use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use crate::host::{Entry, EntryKind, Seq};

/// The newest entries among the steps that come before some point of the plan. If `build` comes before `test` and has
/// the newer entry, then `build` has run again since `test` passed. Steps that run at once do not come before each
/// other, so each gets a branch.
#[derive(Default)]
pub struct Order<'a> {
    parent: Option<&'a Order<'a>>,
    latest: Cell<Seq>,
    /// For each directory, the newest entry that wrote to it, and the newest that wrote to it or anywhere below.
    writes: RefCell<FxHashMap<String, (Seq, Seq)>>,
    /// The latest entry of each worker step, by its name, for reflexion to amend.
    pub(super) workers: RefCell<FxHashMap<String, Entry>>,
}

impl<'a> Order<'a> {
    pub fn branch(&'a self) -> Self {
        Self { parent: Some(self), latest: self.latest.clone(), ..Self::default() }
    }

    pub fn join(&self, branch: &Order) {
        self.latest.set(self.latest().max(branch.latest()));
        for (directory, (at, below)) in branch.writes.take() {
            self.raise(&directory, at, below);
        }
    }

    pub(super) fn pass(&self, entry: Entry) {
        if entry.status.finished().is_some() {
            self.latest.set(self.latest().max(entry.seq));
        }
        if let Some(directory) = &entry.wrote {
            self.raise(directory, entry.seq, entry.seq);
            ancestors(directory).for_each(|ancestor| self.raise(ancestor, 0, entry.seq));
        }
        if entry.kind == EntryKind::Worker {
            self.workers.borrow_mut().insert(entry.path.rsplit('/').next().unwrap_or_default().into(), entry);
        }
    }

    pub(super) fn latest(&self) -> Seq {
        self.latest.get()
    }

    /// The newest entry that may have changed a file in `directory`.
    pub(super) fn latest_write(&self, directory: &str) -> Seq {
        let writes = self.writes.borrow();
        let above = ancestors(directory).filter_map(|ancestor| Some(writes.get(ancestor)?.0));
        let own = above.chain(writes.get(directory).map(|(_, below)| *below)).max().unwrap_or_default();
        own.max(self.parent.map_or(0, |parent| parent.latest_write(directory)))
    }

    fn raise(&self, directory: &str, at: Seq, below: Seq) {
        let mut writes = self.writes.borrow_mut();
        let known = writes.entry(directory.into()).or_default();
        *known = (known.0.max(at), known.1.max(below));
    }
}

fn ancestors(directory: &str) -> impl Iterator<Item = &str> {
    directory.match_indices(['/', '\\']).map(|(end, _)| &directory[..end.max(1)])
}
