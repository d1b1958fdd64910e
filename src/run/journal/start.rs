//! What happens to a history before the first step, and between top-level steps.

use super::JournalCursor;
use super::leaf::SCRATCH;
use crate::host::{Entry, EntryKind, EntryStatus, Host};
use crate::plan::Step;
use crate::run::frame::{Attempt, Frame};

pub fn run<H: Host>(frame: Frame<'_, H>, cursor: JournalCursor<'_, H>) -> Attempt<(), H> {
    let (history, plan) = (&cursor.replay.history, frame.file.plan);
    if let Some(other) = history.name.as_ref().filter(|name| !name.is_empty() && **name != plan.name) {
        return Err(format!("cannot resume \"{}\": the checkpoint is of another loop, \"{other}\"", plan.name).into());
    }
    history.calls.iter().for_each(|call| frame.run.shared.ledger.recall(call.share, call.usage.as_ref()));

    let mut changes = Vec::new();
    if let Some(done) = &history.by_position {
        let adopted =
            plan.steps.iter().take(done.count).filter(|step| !done.undone.iter().any(|name| **name == *step.name));
        changes.extend(adopted.map(|step| Entry {
            id: cursor.child(step.label(), 0).id(),
            path: step.label().into(),
            status: EntryStatus::Ok,
            ..Entry::default()
        }));
    }
    if let Some(from) = &history.from {
        changes.extend(to_run_again(cursor, &plan.steps, from)?);
    }
    let is_orphan = |path: &str| !plan.steps.iter().any(|step| step.label() == top_level(path));
    for entry in cursor.replay.entries.borrow().values().filter(|entry| entry.wrote.is_some()) {
        let lost = if entry.wrote.as_deref() == Some(SCRATCH) { history.scratch_lost } else { history.worktree_lost };
        if lost == Some(true) {
            changes.push(entry.forgotten());
        } else if entry.early && is_orphan(&entry.path) {
            // The step has been deleted, and what it did to the files has not.
            cursor.order.pass(Entry { status: EntryStatus::Unfinished, ..entry.clone() });
        }
    }
    for mut entry in changes {
        entry.seq = cursor.record(frame, &entry, None)?;
        cursor.replay.entries.borrow_mut().insert(entry.id.clone(), entry);
    }
    frame.catch(frame.host().begin())?;

    let first = history.edits.iter().filter(|edit| !plan.steps.iter().any(|step| step.label() == edit.after));
    first.map(|edit| edit.seq).try_for_each(|seq| frame.catch(frame.host().restore(frame.scope, seq)))
}

/// Applies the edits that were made when `step` was the last one finished.
pub fn apply_edits<H: Host>(frame: Frame<'_, H>, cursor: JournalCursor<'_, H>, step: &Step) -> Attempt<(), H> {
    let edits = cursor.replay.history.edits.iter().filter(|edit| edit.after == step.label());
    edits.map(|edit| edit.seq).try_for_each(|seq| frame.catch(frame.host().restore(frame.scope, seq)))
}

/// Whether a top-level step finished in an earlier attempt.
pub fn has_finished<H: Host>(cursor: JournalCursor<'_, H>, step: &Step) -> bool {
    let entries = cursor.replay.entries.borrow();
    entries.get(&cursor.child(step.label(), 0).id()).is_some_and(|entry| entry.status.finished().is_some())
}

/// Entries that forget the step named `from` and what follows it. Later steps that act on the world are kept.
fn to_run_again<H: Host>(cursor: JournalCursor<'_, H>, steps: &[Step], from: &str) -> Result<Vec<Entry>, String> {
    let entries = cursor.replay.entries.borrow();
    let positions: rustc_hash::FxHashMap<&str, usize> = steps.iter().map(Step::label).zip(0..).collect();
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
    let mut since = rustc_hash::FxHashMap::default();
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
