//! What happens to a history before the first step, and between top-level steps.

use super::{JournalCursor, reuse};
use crate::host::{Entry, EntryStatus, Host};
use crate::plan::Step;
use crate::run::frame::{Fallible, Frame};

pub fn run<H: Host>(frame: Frame<'_, H>, cursor: JournalCursor<'_, H>) -> Fallible<(), H> {
    let (history, plan) = (&cursor.replay.history, frame.file.plan);
    if let Some(other) = history.name.as_ref().filter(|name| !name.is_empty() && **name != plan.name) {
        return Err(format!("cannot resume \"{}\": the checkpoint is of another loop, \"{other}\"", plan.name).into());
    }
    let ledger = &frame.run.shared.ledger;
    history.recorded.workers.iter().for_each(|worker| ledger.recall(worker.share, worker.usage.as_ref()));

    let entries = cursor.replay.entries.borrow();
    let changes = reuse::replacements(history, &entries, &plan.steps, |step| cursor.child(step.label(), 0).id())?;
    for entry in entries.values().filter(|entry| reuse::is_deleted_writer(history, entry, &plan.steps)) {
        cursor.order.pass(Entry { status: EntryStatus::Unfinished, ..entry.clone() });
    }
    drop(entries);
    for mut entry in changes {
        entry.seq = cursor.record(frame, &entry, None)?;
        cursor.replay.entries.borrow_mut().insert(entry.id.clone(), entry);
    }
    frame.catch(frame.host().begin())?;

    let first = history.recorded.edits.iter().filter(|edit| !plan.steps.iter().any(|step| step.label() == edit.after));
    first.map(|edit| edit.seq).try_for_each(|seq| cursor.restore(frame, seq))
}

/// Applies the edits that were made when `step` was the last one finished.
pub fn apply_edits<H: Host>(frame: Frame<'_, H>, cursor: JournalCursor<'_, H>, step: &Step) -> Fallible<(), H> {
    let edits = cursor.replay.history.recorded.edits.iter().filter(|edit| edit.after == step.label());
    edits.map(|edit| edit.seq).try_for_each(|seq| cursor.restore(frame, seq))
}

/// Whether a top-level step finished in an earlier attempt.
pub fn has_finished<H: Host>(cursor: JournalCursor<'_, H>, step: &Step) -> bool {
    let entries = cursor.replay.entries.borrow();
    entries.get(&cursor.child(step.label(), 0).id()).is_some_and(|entry| entry.status.finished().is_some())
}
