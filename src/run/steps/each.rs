use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::parallel::{self, Branch, keep_worst};
use super::subloop::Loaded;
use crate::Json;
use crate::host::{Event, Host, ItemEvent, Topic};
use crate::plan::quantity::Unit;
use crate::plan::{Action, Body, Source, Step};
use crate::plan::{Each, Shape};
use crate::run::checks;
use crate::run::failed_items::Tally;
use crate::run::frame::{Fallible, Frame, Output};
use crate::run::journal::Order;
use crate::run::journal::group::{Items, Tries};
use crate::run::step;
use crate::run::{Cause, Failure, items, recovery, render};
use crate::syntax::template::Part;
use crate::syntax::template::Template;

/// `commit` is the message of a commit for each item.
pub async fn run<H: Host>(
    frame: Frame<'_, H>,
    each: &Each,
    commit: Option<&Template>,
    tries: Option<&Tries>,
) -> Fallible<H::Value, H> {
    let given = match &each.items {
        Shape::Text(text) => match text.parts.as_slice() {
            [Part::Ref(variable)] if frame.file.plan.is_flow => crate::run::flow::items(frame, variable)?,
            // A list is used as it is, so that its items keep their identity.
            [Part::Ref(reference)] => render::reference(frame, reference).await?,
            _ => render::template(frame, text).await?,
        },
        shape => render::shape(frame, shape).await?,
    };
    over(frame, each, &given, commit, tries).await
}

/// Gives the items' outputs in order, with null for an item that failed or has no output.
pub async fn over<H: Host>(
    frame: Frame<'_, H>,
    each: &Each,
    given: &H::Value,
    commit: Option<&Template>,
    tries: Option<&Tries>,
) -> Fallible<H::Value, H> {
    let host = frame.host();
    let items = items::of(frame, given).await?;
    let unit = Unit::Concurrency.widened_if(frame.run.settings.is_distributed);
    let concurrency = render::quantity(frame, &each.concurrency, "concurrency", unit).await? as usize;
    if items.is_empty() {
        return Ok(host.list(items));
    }
    let rounds = Rounds {
        each,
        body: Loaded::new(frame, &each.body).await?,
        commit,
        isolated: concurrency > 1,
        has_files: !frame.run.settings.is_mocked && !frame.is_planning() && may_use_files(&each.body),
        names: ["_index".into(), "_total".into()],
        own_index: frame.file.plan.is_flow.then(|| format!("{}_index", each.name).into()),
        null: host.data(&Json::Null),
        total: items.len(),
        next: Cell::new(0),
        slots: RefCell::new(items),
        journal: Items::new(frame, tries),
        joined: Order::default(),
        tally: RefCell::default(),
    };
    if !frame.is_planning() {
        Box::pin(checks::after_edits(frame)).await?;
    }
    let result = if rounds.isolated {
        let scope = host.fork(frame.scope);
        let frame = Frame { scope: &scope, lanes: frame.lanes.saturating_mul(concurrency.min(rounds.total)), ..frame };
        let lanes = (0..concurrency.min(rounds.total)).map(|_| -> Branch<H> { Box::pin(rounds.lane(frame)) });
        parallel::all(frame, lanes.collect(), &rounds.joined).await
    } else {
        let result = rounds.lane(frame).await;
        frame.cursor.inspect(|cursor| cursor.order.join(&rounds.joined));
        result
    };
    if rounds.has_files {
        result.and(Box::pin(frame.worktrees().remove_idle_lanes()).await.map_err(Failure::from))?;
    } else {
        result?;
    }
    if each.continue_on_error {
        frame.run.shared.failed_items.add(frame.path, rounds.tally.take());
    }
    Ok(host.list(rounds.slots.into_inner()))
}

/// Whether any step of a body is more than arithmetic on the state.
fn may_use_files(body: &Body) -> bool {
    let is_pure = |step: &Step| {
        matches!(
            step.action,
            Action::Log { .. } | Action::SetVariable { .. } | Action::Wait { .. } | Action::Call { .. }
        )
    };
    matches!(body.source, Source::File(_)) || !body.inline().iter().all(is_pure)
}

/// Tells listeners how an item or a round ended.
pub async fn conclude<H: Host>(frame: Frame<'_, H>, event: ItemEvent<'_>, mut result: Output<H>) -> Output<H> {
    if frame.listens(Topic::Item) {
        match &mut result {
            Ok(_) => frame.emit(Event::ItemComplete(event), None).await,
            Err(failure) if failure.cause.postpones() => {}
            Err(failure) => frame.emit(Event::ItemError(event), Some(&failure.error(frame.host()))).await,
        }
    }
    result
}

/// The work of one `each`, which its lanes share.
struct Rounds<'a, H: Host> {
    each: &'a Each,
    body: Loaded<'a>,
    commit: Option<&'a Template>,
    isolated: bool,
    /// Its items may work in a worktree.
    has_files: bool,
    names: [Rc<str>; 2],
    /// A flow's `NAME_index`.
    own_index: Option<Rc<str>>,
    null: H::Value,
    total: usize,
    next: Cell<usize>,
    /// Each item, until its output takes its place.
    slots: RefCell<Vec<H::Value>>,
    journal: Option<Items<'a, H>>,
    joined: Order<'a>,
    tally: RefCell<Tally>,
}

impl<H: Host> Rounds<'_, H> {
    /// Takes items until none is left.
    async fn lane(&self, frame: Frame<'_, H>) -> Fallible<(), H> {
        let mut postponed = None;
        while self.next.get() < self.total {
            step::admit(frame).await?;
            let index = self.next.replace(self.next.get() + 1);
            if index >= self.total {
                break;
            }
            match self.round(frame, index).await {
                // An item that waits for an answer does not hold up the items that are independent of it.
                Err(failure) if self.isolated && failure.cause.spares_siblings() => keep_worst(&mut postponed, failure),
                result => result?,
            }
        }
        postponed.map_or(Ok(()), Err)
    }

    async fn round(&self, outer: Frame<'_, H>, index: usize) -> Fallible<(), H> {
        let host = outer.host();
        let value = self.slots.borrow()[index].clone();
        let journaled =
            self.journal.as_ref().map(|items| (items, items.next(outer, &value, self.each.continue_on_error)));
        // In a worktree an item's work is known by its own files, so running one again disturbs no other.
        let is_independent = self.isolated || outer.file.worktree().is_some();
        let branch = outer.cursor.filter(|_| is_independent).map(|cursor| cursor.order.branch());
        let order = branch.as_ref().or(outer.cursor.map(|cursor| cursor.order));
        let cursor = journaled.as_ref().zip(order).map(|((items, item), order)| items.cursor(item, order));
        let (scope, path) = (host.fork(outer.scope), outer.path.item(index));
        let frame = Frame { scope: &scope, path: &path, cursor: cursor.as_ref(), is_in_item: true, ..outer };

        let event = ItemEvent { path: &path, index, total: self.total };
        if frame.listens(Topic::Item) {
            frame.emit(Event::ItemStart(event), None).await;
        }
        let result = self.item(frame, index, &value).await;
        branch.iter().for_each(|branch| self.joined.join(branch));
        let output = match conclude(frame, event, result).await {
            Ok(output) => {
                journaled.iter().try_for_each(|(items, item)| items.succeed(frame, item))?;
                self.tally.borrow_mut().succeed();
                output
            }
            Err(failure) => {
                let eligible = failure.cause == Cause::Replayed || recovery::can_recover(frame, &failure);
                let absorb = |(items, item): &(&Items<H>, _)| items.absorb(frame, item, &failure);
                if !(self.each.continue_on_error && eligible) {
                    return Err(failure);
                }
                Box::pin(recovery::undo(frame, &failure)).await?;
                if !journaled.as_ref().map_or(Ok(true), absorb)? {
                    return Err(failure);
                }
                frame.run.shared.failed_items.count_one();
                let retry = journaled.as_ref().map(|(items, item)| items.forgotten(frame, item));
                self.tally.borrow_mut().fail(&path, &failure.message, retry);
                None
            }
        };
        self.slots.borrow_mut()[index] = output.unwrap_or_else(|| self.null.clone());
        Ok(())
    }

    async fn item(&self, frame: Frame<'_, H>, index: usize, value: &H::Value) -> Output<H> {
        let (host, scope) = (frame.host(), frame.scope);
        host.bind(scope, &self.each.name, value);
        host.bind(scope, &self.names[0], &host.number(index as f64));
        self.own_index.iter().for_each(|name| host.bind(scope, name, &host.number(index as f64)));
        host.bind(scope, &self.names[1], &host.number(self.total as f64));
        if self.isolated {
            host.isolate(scope);
            let id = frame.cursor.map(|cursor| cursor.id());
            frame.catch(host.open_lane(scope, frame.path, id.as_deref()).await)?;
        }
        let output =
            if self.has_files { Box::pin(self.in_transaction(frame)).await } else { self.body.run(frame).await };
        if self.isolated {
            let closed = frame.catch(host.close_lane(scope, output.is_ok() && !frame.is_planning()).await);
            return output.and_then(|output| closed.map(|()| output));
        }
        output
    }

    /// Runs an item so that what it does in a worktree can be taken back until it has succeeded.
    async fn in_transaction(&self, frame: Frame<'_, H>) -> Output<H> {
        let (trees, id) =
            (frame.worktrees(), frame.cursor.map_or_else(|| frame.path.to_string(), |cursor| cursor.id()));
        trees.open_item(id.clone(), self.isolated);
        let work = async {
            if !frame.cursor.is_some_and(|cursor| cursor.is_replaying_failure()) {
                trees.resume_item().await?;
            }
            let cursor = frame.cursor.map(|cursor| cursor.restart(trees.restarts(&id)));
            let output = self.body.run(Frame { cursor: cursor.as_ref(), ..frame }).await?;
            let accepted = trees.accept_item(render::setting(frame, self.commit).await?.as_deref()).await;
            // Going on past work that could not be committed would throw it away.
            let conflict = accepted.map_err(|why| Failure::new(Cause::Unsaved, why))?;
            conflict.map_or(Ok(output), |conflict| Err(conflict.into()))
        };
        let output = work.await;
        trees.close_item();
        output
    }
}
