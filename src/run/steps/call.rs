//! Steps that run the user's JS.

use std::rc::Rc;

use crate::Json;
use crate::host::{ActionJob, Callee, Host, Job};
use crate::run::frame::{Frame, Output};
use crate::run::{interrupt, step};

pub async fn function<H: Host>(frame: Frame<'_, H>, function: u32, keep_output: bool) -> Output<H> {
    let output = frame.catch(frame.host().call(frame.scope, frame.path, Callee::Function(function)).await)?;
    interrupt::note_return(frame);
    Ok(output.filter(|_| keep_output))
}

/// A custom action's output is what it returns, or else what it stored under its own name.
pub async fn action<H: Host>(frame: Frame<'_, H>, name: &Rc<str>, action: &Rc<str>, step: &Json) -> Output<H> {
    let began = frame.host().stamp();
    let output = frame.perform(&Job::Action(ActionJob::new(action, step))).await?;
    interrupt::note_return(frame);
    Ok(output.or_else(|| step::stored_since(frame, name, began)))
}
