//! The `while` action.

use std::rc::Rc;

use super::subloop::Loaded;
use crate::host::{Event, Host, ItemEvent, Topic};
use crate::plan::quantity::Unit;
use crate::plan::{Step, While};
use crate::run::frame::{Fallible, Frame, Output};
use crate::run::{condition, ending, render, step};
use crate::syntax::condition::Condition;

/// Gives the output of the last round.
pub async fn run<H: Host>(frame: Frame<'_, H>, repeat: &While) -> Output<H> {
    let (host, visits) = (frame.host(), &frame.run.visits);
    // Before the first round, the condition must not see what the same steps left for an earlier item.
    let key = std::ptr::from_ref(repeat).addr();
    if let Some(last) = visits.borrow().get(&key).cloned() {
        let is_left = |name: &Rc<str>| host.stored_at(frame.scope, name).is_some_and(|at| last.contains(&at));
        let mut clear = |inner: &Step| {
            if is_left(&inner.name) {
                host.store(frame.scope, &inner.name, &host.text(""));
            }
            if is_left(&ending::key(&inner.name)) {
                ending::store(frame, inner, Some(""), None);
            }
        };
        for inner in repeat.body.inline() {
            step::for_each_output(inner, &mut clear);
        }
    }
    let began = host.stamp();
    let output = rounds(frame, repeat).await;
    visits.borrow_mut().insert(key, began + 1..=host.stamp());
    output
}

async fn rounds<H: Host>(outer: Frame<'_, H>, repeat: &While) -> Output<H> {
    let host = outer.host();
    let total = render::quantity(outer, &repeat.max_rounds, "maxIterations", Unit::Positive).await? as usize;
    let body = Loaded::new(outer, &repeat.body).await?;
    let (name, began) = (Rc::from("_index"), host.stamp());
    let mut output = None;
    for index in 0.. {
        step::admit(outer).await?;
        let (scope, path) = (host.fork(outer.scope), outer.path.item(index));
        let cursor = outer.cursor.map(|cursor| cursor.round(index));
        let frame = Frame { scope: &scope, path: &path, cursor: cursor.as_ref(), ..outer };
        host.bind(&scope, &name, &host.number(index as f64));
        if is(frame, &repeat.condition, false).await? {
            if index == 0 {
                repeat.body.inline().iter().for_each(|passed| drop(step::pass_over(frame, passed, began)));
            }
            break;
        }
        if index == total {
            let message = format!("it used up maxIterations ({total}), and the condition still asks for more");
            if !repeat.warns_at_cap {
                return Err(message.into());
            }
            outer.log(&format!("{}: {message}", outer.path)).await;
            break;
        }

        let event = ItemEvent { path: &path, index, total };
        if frame.listens(Topic::Item) {
            frame.emit(Event::ItemStart(event), None).await;
        }
        output = super::each::conclude(frame, event, body.run(frame).await).await?;
        if is(frame, &repeat.until, true).await? || frame.run.settings.dry_run || frame.is_past_what_is_known() {
            break;
        }
    }
    Ok(output.or_else(|| Some(host.text(""))))
}

async fn is<H: Host>(frame: Frame<'_, H>, condition: &Option<Condition>, wanted: bool) -> Fallible<bool, H> {
    match condition {
        Some(condition) => Ok(condition::holds(frame, condition).await? == wanted),
        None => Ok(false),
    }
}
