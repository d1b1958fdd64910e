//! The whole rule for what a resume reuses. Nothing here touches the host: the rest of the folder acts on the answers.
//!
//! In the order that a resume asks:
//! 1. [`import_checkpoint`]: how much of a checkpoint still counts after programs have edited it.
//! 2. [`Readers`]: which steps a compensation has undone.
//! 3. [`replacements`]: which entries are adopted or forgotten before the first step.
//! 4. [`decide`]: for each step, whether it is reused, fails as it did, or runs.
//! 5. [`SharedChanges`] and [`saved_progress`]: which saved values are put back, and when.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::fingerprint::{self, Fingerprint};
use super::{History, Order};
use crate::host::{CompensationRecord, Entry, EntryKey, EntryKind, EntryStatus, Parts, Seq};
use crate::plan::Step;
use crate::sort;

/// Stands for the run's scratch directory, whose path can differ between attempts.
pub(super) const SCRATCH: &str = "scratch";

pub(super) enum Decision<'a> {
    /// Put back what the step wrote, and do not run it.
    Reuse(&'a Entry),
    /// Fail as the entry did. Without one, the step had been cancelled by a failure beside it.
    Fail(Option<&'a Entry>),
    /// Run it, for this reason.
    Run(&'static str),
}

/// A step that holds no others, as it stands now.
pub(super) struct Candidate<'a> {
    pub step: &'a Step,
    pub print: &'a Fingerprint,
    /// The directory whose files it can see.
    pub directory: Option<&'a str>,
    pub order: &'a Order<'a>,
    /// It is inside work that failed in an earlier attempt, where the run went on all the same.
    pub is_in_replayed_failure: bool,
}

pub(super) fn decide<'a>(past: Option<&'a Entry>, now: &Candidate<'_>) -> Decision<'a> {
    let Some(past) = past else {
        return if now.is_in_replayed_failure { Decision::Fail(None) } else { Decision::Run("it has not run") };
    };
    let has_same_inputs = past.inputs.as_ref() == Some(&now.print.inputs);
    Decision::Run(match past.status {
        EntryStatus::Error if now.is_in_replayed_failure && has_same_inputs => return Decision::Fail(Some(past)),
        EntryStatus::Error => "it failed",
        EntryStatus::Unfinished => "it did not finish",
        EntryStatus::Forgotten => "it is to run again",
        _ if is_adopted(past) => return Decision::Reuse(past),
        _ if past.definition.as_ref() != Some(&now.print.definition) => "it was edited",
        _ if !has_same_inputs => "a value that it reads has changed",
        EntryStatus::Skipped if !now.step.recovery.skip => "it failed, and is no longer skipped",
        _ if now.directory.is_some_and(|directory| now.order.latest_write(directory) > past.seq) => {
            "an earlier step may have changed its files"
        }
        _ if past.kind == EntryKind::Gate && now.order.latest() > past.seq => "a step before it has run since",
        _ => return Decision::Reuse(past),
    })
}

/// Whether a finished entry came from a checkpoint that knows steps only by position. It stands whatever the step is now.
pub(super) fn is_adopted(past: &Entry) -> bool {
    past.definition.is_none()
}

/// Whether a group failed, was skipped or recovered, and would be again. Its failure is then replayed.
pub(super) fn group_was_absorbed(past: &Entry, step: &Step, definition: &str) -> bool {
    let is_skipped = past.status == EntryStatus::Skipped && step.recovery.skip;
    (is_skipped || past.status == EntryStatus::Recovered)
        && fingerprint::is_unchanged(past.definition.as_deref(), definition)
}

/// Whether a try or an item failed when its group was as it is now. Its failure is then replayed.
pub(super) fn failed_alike(past: &Entry, definition: &str) -> bool {
    past.status == EntryStatus::Error && fingerprint::is_unchanged(past.definition.as_deref(), definition)
}

/// JS that was cut short starts from what it had saved, if its inputs are the same. This gives the record that has
/// that, and the keys that have been edited since, whose edits win.
pub(super) fn saved_progress<'a>(past: &Entry, inputs: &str, history: &'a History) -> Option<(Seq, Vec<&'a str>)> {
    let was_cut_short = matches!(past.status, EntryStatus::Error | EntryStatus::Unfinished);
    let runs_js = !matches!(past.kind, EntryKind::Plain | EntryKind::Worker);
    (was_cut_short && runs_js && past.inputs.as_deref() == Some(inputs)).then(|| {
        let edits = history.recorded.edits.iter().filter(|edit| edit.seq > past.seq);
        (past.seq, edits.flat_map(|edit| edit.keys.iter().map(String::as_str)).collect())
    })
}

/// The entries to record before the first step. `id_of` gives the id of a top-level step.
pub(super) fn replacements(
    history: &History,
    entries: &FxHashMap<String, Entry>,
    steps: &[Step],
    id_of: impl Fn(&Step) -> String,
) -> Result<Vec<Entry>, String> {
    let mut changes = Vec::new();
    if let Some(done) = &history.by_position {
        let adopted = steps.iter().take(done.count).filter(|step| !is_compensated(&step.name, &done.compensated));
        changes.extend(adopted.map(|step| Entry {
            id: id_of(step),
            path: step.label().into(),
            status: EntryStatus::Ok,
            ..Entry::default()
        }));
    }
    if let Some(from) = &history.from {
        changes.extend(to_run_again(entries, steps, from)?);
    }
    changes.extend(entries.values().filter(|entry| has_lost_its_files(history, entry)).map(Entry::forgotten));
    Ok(changes)
}

fn has_lost_its_files(history: &History, entry: &Entry) -> bool {
    let lost = |directory| if directory == SCRATCH { history.scratch_lost } else { history.worktree_lost };
    entry.wrote.as_deref().and_then(lost) == Some(true)
}

/// Whether a step that changed files out of order has since been deleted. Its changes are still there, so the steps
/// that were reused before it ran must run again.
pub(super) fn is_deleted_writer(history: &History, entry: &Entry, steps: &[Step]) -> bool {
    entry.wrote.is_some()
        && entry.early
        && !has_lost_its_files(history, entry)
        && !steps.iter().any(|step| step.label() == top_level(&entry.path))
}

/// Entries that forget the step named `from` and what follows it. Later steps that act on the world are kept.
fn to_run_again(entries: &FxHashMap<String, Entry>, steps: &[Step], from: &str) -> Result<Vec<Entry>, String> {
    let positions: FxHashMap<&str, usize> = steps.iter().map(Step::label).zip(0..).collect();
    let position = |entry: &Entry| positions.get(top_level(&entry.path)).copied();
    let within =
        |path: &str| path.strip_prefix(from).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '[']));
    let nested = !positions.contains_key(from);
    let named = |entry: &Entry| {
        within(&entry.path) || nested && entry.path.match_indices('/').any(|(at, _)| within(&entry.path[at + 1..]))
    };

    let matches: Vec<&Entry> = entries.values().filter(|entry| named(entry)).collect();
    let Some(first) = positions.get(from).copied().or_else(|| matches.iter().filter_map(|entry| position(entry)).min())
    else {
        return Err(format!(
            "cannot resume from \"{from}\": no top-level step has that name, and no such step has run"
        ));
    };
    // Inside the top-level step, what follows is what ended later within the same item.
    let item = |entry: &Entry| entry.path.rfind(']').map_or_else(String::new, |end| entry.path[..=end].to_string());
    let mut since = FxHashMap::default();
    for entry in &matches {
        since.entry(item(entry)).and_modify(|seq| *seq = entry.seq.min(*seq)).or_insert(entry.seq);
    }
    let follows = |entry: &Entry| match position(entry) {
        Some(at) if at == first => {
            let mut items = entry.path.match_indices(']').map(|(end, _)| &entry.path[..=end]).chain([""]);
            items.any(|item| since.get(item).is_some_and(|seq| entry.seq > *seq))
        }
        at => at > Some(first),
    };

    let acts = |entry: &Entry| matches!(entry.kind, EntryKind::Action | EntryKind::Function);
    let is_target =
        |entry: &Entry| entry.path == from || entry.path.strip_suffix(from).is_some_and(|rest| rest.ends_with('/'));
    let again = entries.values().filter(|entry| (named(entry) || follows(entry)) && (!acts(entry) || is_target(entry)));
    Ok(again.map(Entry::forgotten).collect())
}

fn top_level(path: &str) -> &str {
    path.split(['/', '[']).next().unwrap_or_default()
}

/// The JS steps that read from the state after an effect, in order. A file's steps need no such list, as they notice a
/// changed value by their inputs.
#[derive(Default)]
pub(super) struct Readers(Vec<Reader>);

struct Reader {
    forgotten: Entry,
    reads: Vec<String>,
    sets: Vec<String>,
}

impl Readers {
    pub fn add(&mut self, entry: &Entry, reads: Vec<String>, sets: Vec<String>) {
        if entry.kind == EntryKind::Function {
            self.0.push(Reader { forgotten: entry.forgotten(), reads, sets });
        }
    }

    /// Entries that forget the effect's step, the steps that read its result, and those that read what these set.
    pub fn undone_by(&mut self, CompensationRecord { name, step }: CompensationRecord) -> Vec<Entry> {
        let EntryKey { id, path, kind } = step;
        let mut undone = vec![Entry { id, path, kind, ..Entry::default() }];
        let mut changed = FxHashSet::from_iter([name]);
        self.0.retain_mut(|reader| {
            let is_undone = reader.reads.iter().any(|key| changed.contains(key));
            if is_undone {
                changed.extend(reader.sets.drain(..));
                undone.push(std::mem::take(&mut reader.forgotten));
            }
            !is_undone
        });
        undone
    }
}

/// What finished steps did to values that they shared with steps running beside them. A resume reaches such steps in
/// another order than they ended in, so their changes are all put back when their group begins, oldest first.
pub(super) struct SharedChanges {
    /// By the path of each group above the step.
    by_group: FxHashMap<String, Vec<(Seq, Parts)>>,
    /// The parts of each record that have been put back so.
    restored: RefCell<FxHashMap<Seq, Parts>>,
}

impl SharedChanges {
    pub fn new<'a>(entries: impl Iterator<Item = &'a Entry>, changed_in_place: &FxHashSet<Seq>) -> Self {
        let mut by_group = FxHashMap::<String, Vec<_>>::default();
        for entry in entries.filter(|entry| entry.status == EntryStatus::Ok) {
            let parts = match entry.kind {
                // A function has no inputs that could change, so it is sure to be reused.
                EntryKind::Function => Parts::All,
                _ if changed_in_place.contains(&entry.seq) => Parts::Changed,
                _ => continue,
            };
            for (end, _) in entry.path.match_indices(['/', '[']) {
                by_group.entry(entry.path[..end].into()).or_default().push((entry.seq, parts));
            }
        }
        Self { by_group, restored: RefCell::default() }
    }

    /// What to put back as the group at `path` begins.
    pub fn take(&self, path: &str) -> Vec<(Seq, Parts)> {
        let mut changes = self.by_group.get(path).cloned().unwrap_or_default();
        changes.retain(|(seq, parts)| self.restored.borrow_mut().insert(*seq, *parts).is_none());
        sort::by(&mut changes, |a, b| a.0.cmp(&b.0));
        changes
    }

    /// What is left to put back of a record when its step is reached.
    pub fn rest(&self, seq: Seq) -> Option<Parts> {
        match self.restored.borrow().get(&seq) {
            None => Some(Parts::All),
            Some(Parts::Changed) => Some(Parts::Writes),
            Some(_) => None,
        }
    }
}

/// Progress as a checkpoint with no journal gives it.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize, Tsify)]
pub struct ByPosition {
    /// This many top-level steps are done,
    pub count: usize,
    /// except those that hold one of these paths, where an effect was compensated.
    pub compensated: Vec<String>,
}

/// What a checkpoint says of its run's progress.
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct CheckpointProgress {
    pub last_completed_index: f64,
    /// The same, as the engine wrote it. Absent if another program wrote the checkpoint, or removed its journal.
    #[tsify(optional)]
    pub exported_index: Option<f64>,
    /// The path of the last finished top-level step, as the engine wrote it.
    #[tsify(optional)]
    pub exported_after: Option<String>,
    /// The paths of the steps that have succeeded since then, in order.
    pub succeeded_since: Vec<String>,
    /// The paths of the steps whose effects were compensated.
    pub compensated: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, Serialize, Tsify)]
#[serde(tag = "by", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum CheckpointImport {
    /// Its records stand. Edits to its state take effect after this top-level step.
    Journal { edits_follow: String },
    /// Its records of steps and edits no longer count, and the run starts on its state.
    Position { progress: ByPosition },
}

pub fn import_checkpoint(checkpoint: CheckpointProgress) -> CheckpointImport {
    let CheckpointProgress { last_completed_index, exported_index, exported_after, succeeded_since, compensated } =
        checkpoint;
    if exported_index != Some(last_completed_index) {
        let count = (last_completed_index + 1.0) as usize;
        return CheckpointImport::Position { progress: ByPosition { count, compensated } };
    }
    let last = succeeded_since.into_iter().rfind(|path| top_level(path) == path);
    CheckpointImport::Journal { edits_follow: last.or(exported_after).unwrap_or_default() }
}

/// How many of the top-level steps that a run has `passed` an exported checkpoint lists as completed.
pub fn completed_count(passed: &[String], compensated: &[String]) -> usize {
    passed.iter().take_while(|name| !is_compensated(name, compensated)).count()
}

fn is_compensated(name: &str, compensated: &[String]) -> bool {
    let mut rests = compensated.iter().filter_map(|path| path.strip_prefix(name));
    rests.any(|rest| rest.is_empty() || rest.starts_with(['/', '[', '#']))
}
