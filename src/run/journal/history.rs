use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use tsify::Tsify;

use crate::host::worker::{Share, Usage};
use crate::host::{Entry, Seq};

/// What earlier attempts at a run left. For a new run it is empty.
#[derive(Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct History {
    /// In the order written.
    pub entries: Vec<Entry>,
    pub edits: Vec<Edit>,
    pub calls: Vec<Call>,
    /// The loop that it belongs to, if that is known.
    #[tsify(optional)]
    #[serde(rename = "loop")]
    pub name: Option<String>,
    /// The checkpoint that it was read from.
    #[tsify(optional)]
    pub resumed_from: Option<String>,
    #[tsify(optional)]
    pub by_position: Option<ByPosition>,
    /// The name or path of a step to run again, with what follows it.
    #[tsify(optional)]
    pub from: Option<String>,
    /// The scratch directory that it names is gone, as after a reboot.
    #[tsify(optional)]
    pub scratch_lost: Option<bool>,
    /// So is a worktree that had not been finished.
    #[tsify(optional)]
    pub worktree_lost: Option<bool>,
    /// Only say what would run.
    #[tsify(optional)]
    pub plan_only: Option<bool>,
}

/// A worker that was started.
#[derive(Deserialize, Tsify)]
pub struct Call {
    pub share: Share,
    /// Absent if it never reported.
    #[tsify(optional)]
    pub usage: Option<Usage>,
}

/// A change to the state that no step made, such as an edit to a checkpoint.
#[derive(Deserialize, Tsify)]
pub struct Edit {
    pub seq: Seq,
    /// The path of the top-level step that it follows. Empty for the start.
    pub after: String,
}

/// Progress as a checkpoint with no journal gives it.
#[derive(Deserialize, Tsify)]
pub struct ByPosition {
    /// This many top-level steps are done,
    pub count: usize,
    /// but for these, whose effects were compensated.
    pub undone: Vec<String>,
}

/// A [`History`], ready for lookup.
pub struct Replay {
    pub(super) history: History,
    /// The latest entry for each id.
    pub(super) entries: RefCell<FxHashMap<String, Entry>>,
    /// When only planning: the names whose values a step that would run might change.
    pub(super) uncertain: RefCell<FxHashSet<Rc<str>>>,
}

impl Replay {
    pub fn new(mut history: History) -> Self {
        let mut entries = FxHashMap::default();
        for entry in std::mem::take(&mut history.entries) {
            entries.insert(entry.id.clone(), entry);
        }
        Self { history, entries: RefCell::new(entries), uncertain: RefCell::default() }
    }

    pub fn resumed_from(&self) -> Option<&str> {
        self.history.resumed_from.as_deref()
    }

    pub fn plan_only(&self) -> bool {
        self.history.plan_only.unwrap_or_default()
    }

    pub fn has_doubts(&self) -> bool {
        !self.uncertain.borrow().is_empty()
    }

    /// No id comes up twice in one attempt, so an entry is needed only once.
    pub(super) fn take(&self, id: &str) -> Option<Entry> {
        self.entries.borrow_mut().remove(id)
    }
}
