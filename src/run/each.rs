use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::frame::{Attempt, Frame, Output};
use super::parallel::{self, Branch};
use super::subloop::Loaded;
use super::{Event, ItemEvent, Topic, json_text, render, step};
use crate::Json;
use crate::host::{Host, Kind};
use crate::limits::EACH_ITEMS;
use crate::plan::quantity::Unit;
use crate::plan::{Each, Shape};
use crate::syntax::template::Part;

pub async fn run<H: Host>(frame: Frame<'_, H>, each: &Each) -> Attempt<H::Value, H> {
    let given = match &each.items {
        Shape::Text(text) => match text.parts.as_slice() {
            // A list is used as it is, so that its items keep their identity.
            [Part::Ref(reference)] => render::reference(frame, reference).await?,
            _ => render::template(frame, text).await?,
        },
        shape => render::shape(frame, shape).await?,
    };
    over(frame, each, &given).await
}

/// Gives the items' outputs in order, with null for an item that failed or has no output.
pub async fn over<H: Host>(frame: Frame<'_, H>, each: &Each, given: &H::Value) -> Attempt<H::Value, H> {
    let host = frame.host();
    let items = items(frame, given)?;
    let concurrency = render::quantity(frame, &each.concurrency, "concurrency", Unit::Concurrency).await? as usize;
    if items.is_empty() {
        return Ok(host.list(items));
    }
    let rounds = Rounds {
        each,
        body: Loaded::new(frame, &each.body).await?,
        isolated: concurrency > 1,
        names: ["_index".into(), "_total".into()],
        null: host.data(&Json::Null),
        total: items.len(),
        next: Cell::new(0),
        slots: RefCell::new(items),
    };
    if rounds.isolated {
        let scope = host.fork(frame.scope);
        let frame = Frame { scope: &scope, ..frame };
        let lanes = (0..concurrency.min(rounds.total)).map(|_| -> Branch<H> { Box::pin(rounds.lane(frame)) });
        parallel::all(frame, lanes.collect()).await?;
    } else {
        rounds.lane(frame).await?;
    }
    Ok(host.list(rounds.slots.into_inner()))
}

/// A list's items; or else the value is read as text, which is a JSON array or one item a line.
fn items<H: Host>(frame: Frame<'_, H>, given: &H::Value) -> Attempt<Vec<H::Value>, H> {
    let host = frame.host();
    let within_limit = |count: usize| match count {
        0..=EACH_ITEMS => Ok(()),
        _ => Err(format!("\"items\" has {count} items, over the limit of {EACH_ITEMS}")),
    };
    if host.kind(given) == Kind::List {
        let count = host.size(given);
        within_limit(count)?;
        let item = |index| frame.catch(host.field(given, &host.number(index as f64)));
        return (0..count)
            .map(|index| item(index).map(|item| item.unwrap_or_else(|| host.data(&Json::Null))))
            .collect();
    }

    let text = frame.catch(host.read(given))?;
    let not_a_list = |problem: String| format!("\"items\" is not a list: {problem}");
    let json = json_text::find(&text).map_err(not_a_list)?;
    if let Some(items) = json.and_then(json_text::items) {
        within_limit(items.len())?;
        return items.into_iter().map(|item| render::parse(frame, item)).collect();
    }
    if json.is_some_and(|json| json.len() < text.len() || json.trim_start().starts_with('{')) {
        return Err(not_a_list("it is JSON, but not an array".into()).into());
    }
    // `[draft] title` is a line, but `["a", "b"` is an array that was cut short.
    let inside = text.trim_start().strip_prefix('[').map(str::trim_start);
    if let Some(problem) = inside.filter(|rest| rest.starts_with(['"', '{'])).and_then(|_| json_text::problem(&text)) {
        return Err(not_a_list(format!("it starts as a JSON array, but is not valid JSON ({problem})")).into());
    }
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
    within_limit(lines().count())?;
    Ok(lines().map(|line| host.text(line)).collect())
}

/// The work of one `each`, which its lanes share.
struct Rounds<'a, H: Host> {
    each: &'a Each,
    body: Loaded<'a>,
    isolated: bool,
    names: [Rc<str>; 2],
    null: H::Value,
    total: usize,
    next: Cell<usize>,
    /// Each item, until its output takes its place.
    slots: RefCell<Vec<H::Value>>,
}

impl<H: Host> Rounds<'_, H> {
    /// Takes items until none is left.
    async fn lane(&self, outer: Frame<'_, H>) -> Attempt<(), H> {
        let host = outer.host();
        loop {
            let index = self.next.replace(self.next.get() + 1);
            if index >= self.total {
                return Ok(());
            }
            step::admit(outer).await?;
            let (scope, path) = (host.fork(outer.scope), outer.path.item(index));
            let frame = Frame { scope: &scope, path: &path, ..outer };
            let event = ItemEvent { path: &path, index, total: self.total };
            if frame.listens(Topic::Item) {
                frame.emit(Event::ItemStart(event), None).await;
            }

            let mut result = self.item(frame, index).await;
            if frame.listens(Topic::Item) {
                match &mut result {
                    Ok(_) => frame.emit(Event::ItemComplete(event), None).await,
                    Err(failure) => frame.emit(Event::ItemError(event), Some(&failure.error(host))).await,
                }
            }
            let output = match result {
                Ok(output) => output,
                Err(_) if self.each.continue_on_error && !frame.aborted() => {
                    frame.run.ledger.count_failed_item();
                    None
                }
                Err(failure) => return Err(failure),
            };
            self.slots.borrow_mut()[index] = output.unwrap_or_else(|| self.null.clone());
        }
    }

    async fn item(&self, frame: Frame<'_, H>, index: usize) -> Output<H> {
        let (host, scope) = (frame.host(), frame.scope);
        let item = self.slots.borrow()[index].clone();
        host.bind(scope, &self.each.name, &item);
        host.bind(scope, &self.names[0], &host.number(index as f64));
        host.bind(scope, &self.names[1], &host.number(self.total as f64));
        if self.isolated {
            host.isolate(scope);
            frame.catch(host.open_lane(scope, frame.path).await)?;
        }
        let output = self.body.run(frame).await;
        if self.isolated {
            host.close_lane(scope).await;
        }
        output
    }
}
