use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::parallel::{self, Branch, keep_worst};
use super::subloop::Loaded;
use crate::Json;
use crate::host::{Event, Host, ItemEvent, Topic};
use crate::plan::quantity::Unit;
use crate::plan::{Each, Shape};
use crate::run::failed_items::Tally;
use crate::run::frame::{Fallible, Frame, Output};
use crate::run::journal::Order;
use crate::run::journal::group::{Items, Tries};
use crate::run::step;
use crate::run::{Cause, Failure, items, recovery, render};
use crate::syntax::template::Part;

pub async fn run<H: Host>(frame: Frame<'_, H>, each: &Each, tries: Option<&Tries>) -> Fallible<H::Value, H> {
    let given = match &each.items {
        Shape::Text(text) => match text.parts.as_slice() {
            [Part::Ref(variable)] if frame.file.plan.is_flow => crate::run::flow::items(frame, variable)?,
            // A list is used as it is, so that its items keep their identity.
            [Part::Ref(reference)] => render::reference(frame, reference).await?,
            _ => render::template(frame, text).await?,
        },
        shape => render::shape(frame, shape).await?,
    };
    over(frame, each, &given, tries).await
}

/// Gives the items' outputs in order, with null for an item that failed or has no output.
pub async fn over<H: Host>(
    frame: Frame<'_, H>,
    each: &Each,
    given: &H::Value,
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
        isolated: concurrency > 1,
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
    if rounds.isolated {
        let scope = host.fork(frame.scope);
        let frame = Frame { scope: &scope, lanes: frame.lanes.saturating_mul(concurrency.min(rounds.total)), ..frame };
        let lanes = (0..concurrency.min(rounds.total)).map(|_| -> Branch<H> { Box::pin(rounds.lane(frame)) });
        parallel::all(frame, lanes.collect(), &rounds.joined).await?;
    } else {
        rounds.lane(frame).await?;
    }
    if each.continue_on_error {
        frame.run.shared.failed_items.add(frame.path, rounds.tally.take());
    }
    Ok(host.list(rounds.slots.into_inner()))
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
    isolated: bool,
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
        let branch = outer.cursor.filter(|_| self.isolated).map(|cursor| cursor.order.branch());
        let order = branch.as_ref().or(outer.cursor.map(|cursor| cursor.order));
        let cursor = journaled.as_ref().zip(order).map(|((items, item), order)| items.cursor(item, order));
        let (scope, path) = (host.fork(outer.scope), outer.path.item(index));
        let frame = Frame { scope: &scope, path: &path, cursor: cursor.as_ref(), ..outer };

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
                if !(self.each.continue_on_error && eligible && journaled.as_ref().map_or(Ok(true), absorb)?) {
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
        let output = self.body.run(frame).await;
        if self.isolated {
            let keep = output.is_ok() && !frame.cursor.is_some_and(|cursor| cursor.replay.plan_only());
            let joined = if keep { Box::pin(frame.worktrees().join()).await } else { Ok(()) };
            let closed = frame.catch(host.close_lane(scope, keep).await);
            return output.and_then(|output| joined.map_err(Failure::from).and(closed).map(|()| output));
        }
        output
    }
}
