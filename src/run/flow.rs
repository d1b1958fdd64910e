//! Where a flow runs differently from a loop.

use std::cell::{Cell, OnceCell};

use super::frame::{Fallible, Frame};
use super::render;
use super::step::Done;
use crate::host::{Host, StepStatus};
use crate::syntax::template::Ref;

/// A flow's steps are not variables, so no output hides one.
pub fn hides_output<H: Host>(frame: Frame<'_, H>, name: &str) -> bool {
    frame.file.plan.is_flow && name != "lastResult"
}

/// What a `for-each` names. An unresolved ref must not become its one item.
pub fn items<H: Host>(frame: Frame<'_, H>, variable: &Ref) -> Fallible<H::Value, H> {
    match render::resolve(frame, variable)? {
        Some(value) => Ok(value),
        None => Err(format!("there is no variable \"{}\" to take items from", variable.name).into()),
    }
}

/// A failed skill does not stop a flow, but fails it at its end.
#[derive(Default)]
pub struct FailedSkills {
    count: Cell<usize>,
    first: OnceCell<String>,
}

impl FailedSkills {
    /// Nothing but a failure skips a flow's step.
    pub fn note<H: Host>(&self, frame: Frame<'_, H>, done: &Done<H::Value>) {
        if frame.file.plan.is_flow && done.status == StepStatus::Skipped {
            self.count.set(self.count.get() + 1);
            let why = done.error.as_deref().unwrap_or("in an earlier attempt. To try it again, resume with --from");
            self.first.get_or_init(|| format!("\"{}\" failed: {why}", frame.path));
        }
    }

    pub fn verdict(&self) -> Result<(), String> {
        match (self.first.get(), self.count.get()) {
            (None, _) => Ok(()),
            (Some(first), 1) => Err(format!("the skill step {first}")),
            (Some(first), count) => Err(format!("{count} skill steps failed. First, {first}")),
        }
    }
}
