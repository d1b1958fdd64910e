//! How steps ended, for `steps.NAME.ok` and `lastResult`. Both are kept in the state, so a resume has them too, but
//! only where a file asks: most runs pay nothing for them.

use std::rc::Rc;

use serde_json::json;

use super::frame::{Fallible, Frame};
use super::render;
use super::step::{self, Done};
use crate::host::{Host, Stamp};
use crate::plan::{Action, Step};

pub fn key(step: &str) -> Rc<str> {
    format!("steps.{step}").into()
}

/// `error` is empty for a step that was passed over. A command also has its exit code and stderr.
pub fn store<H: Host>(frame: Frame<'_, H>, step: &Step, error: Option<&str>, command: Option<(i32, &str)>) {
    let (code, stderr) = command.unzip();
    let ending = json!({"ok": error.is_none(), "error": error.unwrap_or_default(), "exitCode": code, "stderr": stderr.unwrap_or_default()});
    frame.host().store(frame.scope, &key(&step.name), &frame.host().data(&ending));
}

pub fn is_asked_for<H: Host>(frame: Frame<'_, H>, step: &Step) -> bool {
    frame.file.reads_endings && !matches!(step.action, Action::Call { .. })
}

/// Notes the end of a step that lets the run go on.
pub fn note<H: Host>(frame: Frame<'_, H>, step: &Step, done: &Done<H::Value>, began: Stamp) {
    let host = frame.host();
    let command =
        matches!(step.action, Action::Shell(_)).then(|| step::stored_since(frame, &key(&step.name), began)).flatten();
    let ok = command.as_ref().and_then(|ending| host.field(ending, &host.text("ok")).ok()?);
    let command_failed = ok.is_some_and(|ok| host.read(&ok).is_ok_and(|ok| ok == "false"));
    if is_asked_for(frame, step) && !command_failed && (command.is_none() || !done.succeeded()) {
        store(frame, step, done.error.as_deref(), None);
    }
    if frame.file.plan.reads_last_result && (!step.action.holds_steps() || !done.succeeded()) {
        let [name, success, output] = ["lastResult", "success", "output"].map(Rc::from);
        // What a custom action has stored there itself stands.
        if step.action.holds_steps() || step::stored_since(frame, &name, began).is_none() {
            let given = done.output.clone().unwrap_or_else(|| host.text(""));
            let entries = vec![(&success, host.data(&(done.succeeded() && !command_failed).into())), (&output, given)];
            host.store(frame.scope, &name, &host.object(entries));
        }
    }
}

/// How a step ended. One in a calling file that asks about no endings is known by its output alone.
pub fn of<H: Host>(frame: Frame<'_, H>, name: &Rc<str>) -> Fallible<Option<H::Value>, H> {
    if let Some(ending) = render::lookup(frame, &key(name))? {
        return Ok(Some(ending));
    }
    let output = frame.file.caller.and_then(|_| step::stored_since(frame, name, 0));
    let ending = |output| json!({"ok": frame.host().read(&output).is_ok_and(|text| !text.is_empty()), "error": "", "exitCode": null, "stderr": ""});
    Ok(output.map(|output| frame.host().data(&ending(output))))
}
