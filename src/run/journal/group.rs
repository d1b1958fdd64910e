//! Steps that hold others. A resume always enters one, and lets each step inside decide for itself.
//!
//! A failure that the run got past, by a retry, a skip or `continueOnError`, is finished work too. It is replayed
//! with the steps that led up to it, so that the state comes out the same and nothing in it runs again.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::cursor::PendingGroup;
use super::fingerprint::{self, Digest};
use super::{JournalCursor, Order, leaf, reuse};
use crate::host::{Entry, EntryKind, EntryStatus, Event, Host, PlanEvent, SkipReason, StepStatus};
use crate::plan::{Action, Shape};
use crate::run::frame::{Fallible, Frame, Output};
use crate::run::step::{self, Done, Running};
use crate::run::{Cause, Failure, ending, recovery};
use crate::syntax::template::Part;

/// The tries of one group, over all attempts at the run.
pub struct Tries {
    definition: String,
    number: Cell<u64>,
    /// Why the last try failed, if it was in this attempt.
    failed: RefCell<Option<String>>,
    /// Whether the final try is known to have failed and been got past.
    absorbed: Cell<bool>,
    /// Whether the group ended in an error, after which a resume has its retries afresh.
    gave_up: bool,
}

pub async fn run<H: Host>(announcer: &Running<'_, H>, outer: JournalCursor<'_, H>) -> Fallible<Done<H::Value>, H> {
    let Running { frame, step, position, .. } = *announcer;
    let (host, cursor) = (frame.host(), outer.child(step.label(), 0));
    let mut entry = cursor.entry(frame, EntryKind::Group);
    let past = cursor.replay.take(&entry.id);
    let gave_up = past.as_ref().is_some_and(|past| past.status == EntryStatus::Error);
    let past = past.filter(|past| past.status.finished().is_some());
    if let Some(adopted) = past.as_ref().filter(|past| reuse::is_adopted(past)) {
        return leaf::reuse(announcer, cursor, adopted.clone()).await;
    }

    let definition = fingerprint::of(frame, step, 0).definition;
    let absorbed = past.as_ref().filter(|past| reuse::group_was_absorbed(past, step, &definition));
    let tries = Tries {
        gave_up,
        definition,
        number: Cell::new(0),
        failed: RefCell::default(),
        absorbed: Cell::new(absorbed.is_some()),
    };
    let pending_group = PendingGroup { running: *announcer, outer: cursor.pending_group, announced: Cell::new(false) };
    let cursor = JournalCursor { pending_group: Some(&pending_group), ..cursor };
    let running = Running { frame: Frame { cursor: Some(&cursor), ..frame }, step, position, tries: Some(&tries) };
    if past.is_none() && cursor.settled.is_none() {
        cursor.announce_groups().await;
    }
    plan_unknown_items(&running, cursor).await;

    let (started, began) = (host.now(), host.stamp());
    let mut result = match (step::attempt(&running).await, absorbed) {
        (Ok(output), _) => Ok(Done { status: StepStatus::Ok, output, error: None, reused: false }),
        (Err(failure), Some(past)) if failure.cause == Cause::Replayed => {
            cursor.restore(frame, past.seq)?;
            let output = (past.status == EntryStatus::Skipped).then(|| step::blank(frame, step, began)).flatten();
            let status = past.status.finished().unwrap_or(StepStatus::Skipped);
            Ok(Done { status, output, error: past.error.clone(), reused: false })
        }
        (Err(failure), _) if failure.cause == Cause::Replayed => return Err(failure),
        (Err(failure), _) => {
            if !failure.cause.postpones() {
                cursor.announce_groups().await;
            }
            recovery::run(&running, failure, began).await
        }
    };

    result.iter().for_each(|done| ending::note(frame, step, done, began));
    if !pending_group.announced.get() {
        if result.is_ok() {
            announcer.report_skip(SkipReason::Checkpoint, None).await;
        }
        return result.map(|done| Done { reused: true, error: None, ..done });
    }
    if cursor.replay.plan_only() {
        leaf::doubt(cursor, step);
    }
    (entry.status, entry.error) = leaf::ending(&result);
    entry.definition = Some(tries.definition.clone());
    entry.duration_ms = Some(host.now() - started);
    // The steps inside have recorded all that a resume needs. The output is for people.
    let output = result.as_ref().ok().and_then(|done| done.output.as_ref()).filter(|_| frame.path.depth() == 1);
    if let Err(unsaved) = cursor.record(frame, &entry, output) {
        result = result.and(Err(unsaved));
    }
    announcer.conclude(result, started).await
}

impl Tries {
    /// The retries that earlier attempts have used. Otherwise a group that suspends in each try would never give up.
    pub fn used(&self) -> u32 {
        if self.gave_up { 0 } else { self.number.get() as u32 }
    }

    /// Replays the tries that failed in earlier attempts, then makes one.
    pub async fn next<H: Host>(&self, running: &Running<'_, H>, cursor: JournalCursor<'_, H>) -> Output<H> {
        let frame = running.frame;
        if let Some(error) = self.failed.take() {
            let cursor = cursor.child("try", self.number.replace(self.number.get() + 1));
            cursor.record(frame, &self.failure(cursor.entry(frame, EntryKind::Try), &error), None)?;
        }
        loop {
            let cursor = cursor.child("try", self.number.get());
            let followed = self.recalls(cursor);
            let settled = Cell::new(true);
            let own = followed || self.absorbed.take();
            let cursor = JournalCursor { settled: if own { Some(&settled) } else { cursor.settled }, ..cursor };
            let result = step::act(&Running { frame: Frame { cursor: Some(&cursor), ..frame }, ..*running }).await;
            match &result {
                Err(failure) if followed && !failure.cause.postpones() && !frame.aborted() => {
                    self.number.set(self.number.get() + 1);
                }
                _ => {
                    self.failed.replace(result.as_ref().err().map(|failure| failure.message.clone()));
                    return result;
                }
            }
        }
    }

    /// Whether the try or item with this id failed in an earlier attempt, when the group was as it is now.
    fn recalls<H: Host>(&self, cursor: JournalCursor<'_, H>) -> bool {
        let past = cursor.replay.take(&cursor.id());
        past.is_some_and(|past| reuse::failed_alike(&past, &self.definition))
    }

    fn failure(&self, entry: Entry, error: &str) -> Entry {
        Entry {
            status: EntryStatus::Error,
            definition: Some(self.definition.clone()),
            error: Some(error.into()),
            ..entry
        }
    }
}

/// The journal's view of the items of one `each`.
pub struct Items<'a, H: Host> {
    cursor: JournalCursor<'a, H>,
    tries: &'a Tries,
    /// How often each value has come up so far.
    seen: RefCell<FxHashMap<u64, u64>>,
}

/// What one item's cursor borrows.
pub struct Item {
    value: u64,
    occurrence: u64,
    /// Whether it failed in an earlier attempt, and the run went on.
    absorbed: bool,
    settled: Cell<bool>,
}

impl<'a, H: Host> Items<'a, H> {
    pub fn new(frame: Frame<'a, H>, tries: Option<&'a Tries>) -> Option<Self> {
        Some(Self { cursor: *frame.cursor?, tries: tries?, seen: RefCell::default() })
    }

    /// Call it for each item in the list's order.
    pub fn next(&self, frame: Frame<'_, H>, value: &H::Value, continue_on_error: bool) -> Item {
        let value = fingerprint::of_value(frame, "", value);
        let occurrence = *self.seen.borrow_mut().entry(value).and_modify(|count| *count += 1).or_default();
        let mut item = Item { value, occurrence, absorbed: false, settled: Cell::new(true) };
        item.absorbed = self.tries.recalls(self.cursor(&item, self.cursor.order)) && continue_on_error;
        item
    }

    pub fn cursor<'b>(&self, item: &'b Item, order: &'b Order<'b>) -> JournalCursor<'b, H>
    where
        'a: 'b,
    {
        let cursor: JournalCursor<'b, H> = self.cursor.child(&Digest::hex(item.value), item.occurrence);
        let settled = if item.absorbed { Some(&item.settled) } else { cursor.settled };
        JournalCursor {
            bindings: Digest::new().number(cursor.bindings).number(item.value).finish(),
            order,
            settled,
            ..cursor
        }
    }

    /// Notes that the run goes on past an item's failure. It gives false for a replayed one that it did not get past.
    pub fn absorb(&self, frame: Frame<'_, H>, item: &Item, failure: &Failure<H::Value>) -> Fallible<bool, H> {
        if failure.cause == Cause::Replayed {
            return Ok(item.absorbed);
        }
        let cursor = self.cursor(item, self.cursor.order);
        cursor.record(frame, &self.tries.failure(cursor.entry(frame, EntryKind::Item), &failure.message), None)?;
        Ok(true)
    }

    /// Notes that an item which failed in an earlier attempt has now succeeded.
    pub fn succeed(&self, frame: Frame<'_, H>, item: &Item) -> Fallible<(), H> {
        if item.absorbed {
            self.cursor.record(frame, &self.forgotten(frame, item), None)?;
        }
        Ok(())
    }

    /// The entry after which the item's failure no longer counts.
    pub fn forgotten(&self, frame: Frame<'_, H>, item: &Item) -> Entry {
        self.cursor(item, self.cursor.order).entry(frame, EntryKind::Item)
    }
}

impl<H: Host> JournalCursor<'_, H> {
    /// A failure inside a file is replayed only while the file is as it was.
    pub fn enter_file(self, frame: Frame<'_, H>, text_hash: u64) -> Fallible<(), H> {
        let cursor = self.child("/file", 0);
        let definition = Some(Digest::hex(text_hash));
        if cursor.replay.take(&cursor.id()).is_none_or(|past| past.definition != definition) {
            cursor.settled.inspect(|settled| settled.set(false));
            cursor.record(
                frame,
                &Entry { status: EntryStatus::Ok, definition, ..cursor.entry(frame, EntryKind::File) },
                None,
            )?;
        }
        Ok(())
    }

    /// Adds a subloop's var to what the steps inside depend on.
    pub fn bind(&mut self, frame: Frame<'_, H>, name: &Rc<str>, value: &H::Value) {
        self.bindings = Digest::new().number(self.bindings).number(fingerprint::of_value(frame, name, value)).finish();
    }
}

/// When only planning, says that an `each` reads its items from a value that might change.
async fn plan_unknown_items<H: Host>(running: &Running<'_, H>, cursor: JournalCursor<'_, H>) {
    let Action::Each(each) = &running.step.action else { return };
    let Shape::Text(items) = &each.items else { return };
    let doubted =
        |part: &&Part| matches!(part, Part::Ref(read) if cursor.replay.uncertain.borrow().contains(&read.name));
    if let Some(Part::Ref(read)) = items.parts.iter().find(doubted) {
        cursor.announce_groups().await;
        let reason = format!("for each new item in {read}");
        running
            .frame
            .emit(Event::Plan(PlanEvent { path: running.frame.path, certain: false, reason: &reason }), None)
            .await;
    }
}
