use std::cell::Cell;

use super::fingerprint::Digest;
use super::{Order, Replay};
use crate::host::{Entry, EntryKind, Host, Seq};
use crate::run::frame::{Fallible, Frame};
use crate::run::step::Running;
use crate::run::{Cause, Failure};

/// Where a frame stands in the journal: the id of its step, and what ran before it.
pub struct JournalCursor<'a, H: Host> {
    pub replay: &'a Replay,
    pub(super) id: u64,
    /// A hash of the enclosing items and subloop vars, which a custom action can read without naming them.
    pub(super) bindings: u64,
    pub order: &'a Order<'a>,
    /// Set inside work that failed in an earlier attempt, where the run went on all the same. That failure is replayed.
    /// It is cleared if a step there turns out to have changed.
    pub(super) settled: Option<&'a Cell<bool>>,
    pub(super) pending_group: Option<&'a PendingGroup<'a, H>>,
}

/// A group that finished in an earlier attempt. It is announced only if something inside it runs after all.
pub(super) struct PendingGroup<'a, H: Host> {
    pub running: Running<'a, H>,
    pub outer: Option<&'a PendingGroup<'a, H>>,
    pub announced: Cell<bool>,
}

impl<H: Host> Clone for JournalCursor<'_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H: Host> Copy for JournalCursor<'_, H> {}

impl<'a, H: Host> JournalCursor<'a, H> {
    pub fn root(replay: &'a Replay, order: &'a Order<'a>) -> Self {
        Self { replay, id: 0, bindings: 0, order, settled: None, pending_group: None }
    }

    pub(super) fn child(self, name: &str, number: u64) -> Self {
        Self { id: Digest::new().number(self.id).text(name).number(number).finish(), ..self }
    }

    pub fn round(self, index: usize) -> Self {
        self.child("/round", index as u64)
    }

    pub fn id(self) -> String {
        Digest::hex(self.id)
    }

    pub fn with_order(self, order: &'a Order<'a>) -> Self {
        Self { order, ..self }
    }

    pub(super) fn entry(self, frame: Frame<'_, H>, kind: EntryKind) -> Entry {
        Entry { id: self.id(), path: frame.path.to_string(), kind, ..Entry::default() }
    }

    /// Appends an entry. A run that cannot do so must stop, whatever would otherwise recover.
    pub(crate) fn record(self, frame: Frame<'_, H>, entry: &Entry, output: Option<&H::Value>) -> Fallible<Seq, H> {
        if self.replay.plan_only() {
            return Ok(Seq::MAX);
        }
        let recorded = frame.host().record(frame.scope, entry, output);
        recorded.map_err(|error| Failure::thrown(frame.host(), error).with_cause(Cause::Unsaved))
    }

    /// Puts back what a record wrote.
    pub(super) fn restore(self, frame: Frame<'_, H>, seq: Seq) -> Fallible<(), H> {
        let Some(parts) = self.replay.shared.rest(seq) else { return Ok(()) };
        frame.catch(frame.host().restore(frame.scope, seq, parts))
    }

    /// Puts back the changes that the steps under the frame's path made to values that they shared.
    pub(crate) fn restore_shared(self, frame: Frame<'_, H>) -> Fallible<(), H> {
        let mut changes = self.replay.shared.take(&frame.path.to_string()).into_iter();
        changes.try_for_each(|(seq, parts)| frame.catch(frame.host().restore(frame.scope, seq, parts)))
    }

    /// Announces the groups around a step that is about to run.
    pub(super) async fn announce_groups(self) {
        let unannounced = std::iter::successors(self.pending_group, |pending_group| pending_group.outer);
        let groups: Vec<_> = unannounced.take_while(|pending_group| !pending_group.announced.replace(true)).collect();
        for pending_group in groups.into_iter().rev() {
            pending_group.running.announce().await;
        }
    }
}
