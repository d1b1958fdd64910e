//! What earlier attempts at a run left, gathered from its records one at a time.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use tsify::Tsify;

use super::reuse::{ByPosition, Readers, SharedChanges};
use crate::host::worker::{Share, Usage};
use crate::host::{EditRecord, Entry, Record, Seq, StepRecord, Writes};

/// How a run is to go on. For a new run it is empty.
#[derive(Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct History {
    /// See [`History::add`].
    #[serde(skip)]
    pub recorded: Recorded,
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

/// What a resume needs of the records. It holds none of their values.
#[derive(Default)]
pub struct Recorded {
    /// The latest entry for each id.
    entries: FxHashMap<String, Entry>,
    /// The entries that changed a value in place.
    changed_in_place: FxHashSet<Seq>,
    readers: Readers,
    pub(super) edits: Vec<Edit>,
    pub(super) workers: Vec<StartedWorker>,
    /// By path, the places in `workers` of those that have not reported.
    unreported: FxHashMap<String, Vec<usize>>,
}

pub(super) struct StartedWorker {
    pub share: Share,
    /// Absent if it never reported.
    pub usage: Option<Usage>,
}

/// A change to the state that no step made, such as an edit to a checkpoint.
pub(super) struct Edit {
    pub seq: Seq,
    /// The path of the top-level step that it follows. Empty for the start.
    pub after: String,
    pub keys: Vec<String>,
}

impl History {
    /// Takes the next record of the journal.
    pub fn add(&mut self, seq: Seq, record: Record) {
        let recorded = &mut self.recorded;
        match record {
            Record::Step(StepRecord { entry, values }) => {
                if values.changed.is_some() {
                    recorded.changed_in_place.insert(seq);
                }
                if let Some(reads) = values.reads {
                    let reads = reads.iter().filter_map(|key| Some(key.as_str()?.into())).collect();
                    recorded.readers.add(&entry, reads, keys([values.writes, values.changed]).collect());
                }
                recorded.entries.insert(entry.id.clone(), Entry { seq, ..entry });
            }
            Record::Compensation(compensation) => {
                for entry in recorded.readers.undone_by(compensation) {
                    recorded.entries.insert(entry.id.clone(), Entry { seq, ..entry });
                }
            }
            Record::Edit(EditRecord { after, writes, changed, deletes }) => {
                let keys = keys([writes, changed]).chain(deletes.into_iter().flatten()).collect();
                recorded.edits.push(Edit { seq, after, keys });
            }
            Record::Share(record) => {
                recorded.unreported.entry(record.path).or_default().push(recorded.workers.len());
                recorded.workers.push(StartedWorker { share: record.share, usage: None });
            }
            Record::Usage(record) => {
                if let Some(place) = recorded.unreported.get_mut(&record.path).and_then(Vec::pop) {
                    recorded.workers[place].usage = Some(record.usage);
                }
            }
            _ => {}
        }
    }
}

fn keys(writes: [Option<Writes>; 2]) -> impl Iterator<Item = String> {
    writes.into_iter().flatten().flat_map(|writes| writes.0.into_keys())
}

/// A [`History`] while one attempt replays it.
pub struct Replay {
    pub(super) history: History,
    /// The latest entry for each id that has yet to come up.
    pub(super) entries: RefCell<FxHashMap<String, Entry>>,
    pub(super) shared: SharedChanges,
    /// When only planning: the names whose values a step that would run might change.
    pub(super) uncertain: RefCell<FxHashSet<Rc<str>>>,
}

impl Replay {
    pub fn new(mut history: History) -> Self {
        let entries = std::mem::take(&mut history.recorded.entries);
        let shared = SharedChanges::new(entries.values(), &history.recorded.changed_in_place);
        Self { history, entries: RefCell::new(entries), shared, uncertain: RefCell::default() }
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
