//! What every step goes through, at any depth: events, tries, its output contract, and storing its output.

use std::rc::Rc;

use futures_util::future::LocalBoxFuture;

use super::frame::{Fallible, Frame, Output};
use super::interrupt::Deadline;
use super::journal::group::{self, Tries};
use super::journal::leaf;
use super::steps::{
    branch, browser, call, each, log, parallel, prompt, repeat, send, set_variable, shell, subloop, verify, wait,
};
use super::{Cause, Failure, condition, ending, expect, origins, recovery};
use crate::extract::Origin;
use crate::host::{
    Event, Host, Kind, SkipReason, Stamp, StepCompleteEvent, StepFailure, StepPlace, StepSkipEvent, StepStartEvent,
    StepStatus, Topic,
};
use crate::limits;
use crate::plan::{Action, Step, table};

/// Each level of nesting is a level of the stack when a future is polled.
const MAX_DEPTH: usize = 200;

/// A step's place among its siblings.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    pub index: usize,
    pub siblings: &'a [Step],
    /// The prompt steps before it that succeeded, with their positions.
    pub answered: &'a [(usize, &'a Step)],
    pub topic: Topic,
    /// The names of the plugins that may retry it.
    pub plugins: &'a [String],
}

impl<'a> Position<'a> {
    pub fn nested(index: usize, siblings: &'a [Step], answered: &'a [(usize, &'a Step)]) -> Self {
        Self { index, siblings, answered, topic: Topic::Substep, plugins: &[] }
    }
}

/// A step that lets the run go on.
pub struct Done<V> {
    pub status: StepStatus,
    pub output: Option<V>,
    /// The error that was skipped or recovered from.
    pub error: Option<String>,
    /// It ended that way in an earlier attempt, and did not run now.
    pub reused: bool,
}

impl<V> Done<V> {
    pub fn succeeded(&self) -> bool {
        self.status == StepStatus::Ok
    }
}

/// A step in the frame that bears its path.
pub struct Running<'a, H: Host> {
    pub frame: Frame<'a, H>,
    pub step: &'a Step,
    pub position: Position<'a>,
    /// Set for a journaled step that holds others.
    pub tries: Option<&'a Tries>,
}

impl<H: Host> Clone for Running<'_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H: Host> Copy for Running<'_, H> {}

impl<'a, H: Host> Running<'a, H> {
    /// Where the step is, if anyone listens. A step with no name, such as a `claudeCli()` call, has no events.
    pub fn place(&self) -> Option<StepPlace<'a>> {
        (!self.step.name.is_empty() && self.frame.listens(self.position.topic)).then(|| StepPlace {
            name: &self.frame.file.plan.name,
            step: &self.step.name,
            index: self.position.index,
            path: self.frame.path,
            depth: self.frame.path.depth() - 1,
        })
    }

    pub async fn announce(&self) {
        if let Some(place) = self.place() {
            self.frame
                .emit(Event::StepStart(StepStartEvent { place, total: self.position.siblings.len() }), None)
                .await;
        }
    }

    pub async fn report_skip(&self, reason: SkipReason, error: Option<&H::Value>) {
        if let Some(place) = self.place() {
            self.frame.emit(Event::StepSkip(StepSkipEvent { place, reason }), error).await;
        }
    }

    /// Tells listeners how the step ended.
    pub async fn conclude(&self, mut result: Fallible<Done<H::Value>, H>, started: f64) -> Fallible<Done<H::Value>, H> {
        let (frame, host) = (self.frame, self.frame.host());
        if let Err(failure) = &mut result {
            failure.locate(frame.path);
        }
        let Some(place) = self.place() else { return result };
        let duration_ms = host.now() - started;
        match &mut result {
            Ok(done) if done.status == StepStatus::Skipped => {}
            Ok(_) => frame.emit(Event::StepComplete(StepCompleteEvent { place, duration_ms }), None).await,
            Err(failure) if failure.cause.postpones() => {}
            Err(failure) => {
                frame.emit(Event::StepError(StepFailure { place, duration_ms }), Some(&failure.error(host))).await
            }
        }
        result
    }
}

/// Call this before starting a step or an item.
pub async fn admit<H: Host>(frame: Frame<'_, H>) -> Fallible<(), H> {
    frame.host().breathe().await;
    frame.unless_aborted()?;
    if frame.cursor.is_some() && frame.host().paused() {
        return Err(Failure::new(Cause::Paused, "paused".into()));
    }
    Ok(())
}

/// Call this before a step's next try. The journal does not count tries, and a distributed run pauses by itself, so
/// there a pause must wait for them or it would grant them afresh.
pub async fn readmit<H: Host>(frame: Frame<'_, H>) -> Fallible<(), H> {
    admit(if frame.run.settings.is_distributed { Frame { cursor: None, ..frame } } else { frame }).await
}

/// Boxed, because steps nest.
pub fn run<'a, H: Host>(
    outer: Frame<'a, H>,
    step: &'a Step,
    position: Position<'a>,
) -> LocalBoxFuture<'a, Fallible<Done<H::Value>, H>> {
    Box::pin(async move {
        let path = outer.path.step(step.label());
        let running = Running { frame: Frame { path: &path, ..outer }, step, position, tries: None };
        if let Some(condition) = &step.when {
            match Box::pin(condition::holds(running.frame, condition)).await {
                Ok(true) => {}
                Ok(false) => {
                    let output = pass_over(running.frame, step, outer.host().stamp());
                    running.report_skip(SkipReason::Condition, None).await;
                    return Ok(Done { status: StepStatus::Skipped, output, error: None, reused: false });
                }
                Err(failure) => {
                    running.announce().await;
                    return running.conclude(Err(failure), outer.host().now()).await;
                }
            }
        }
        let result = match outer.cursor {
            Some(cursor) if step.action.holds_steps() => Box::pin(group::run(&running, *cursor)).await,
            Some(cursor) => Box::pin(leaf::run(&running, *cursor)).await,
            None => {
                running.announce().await;
                let started = outer.host().now();
                running.conclude(execute(&running).await, started).await
            }
        };
        if step.recovery.skip && step.action.holds_steps() {
            outer.run.shared.failed_items.excuse(&path);
        }
        result.inspect(|done| outer.run.shared.failed_skills.note(running.frame, done))
    })
}

/// Tries a step, and recovers from a failure as far as it is told to.
pub async fn execute<H: Host>(running: &Running<'_, H>) -> Fallible<Done<H::Value>, H> {
    let began = running.frame.host().stamp();
    let done = match attempt(running).await {
        Ok(output) => Done { status: StepStatus::Ok, output, error: None, reused: false },
        Err(failure) => Box::pin(recovery::run(running, failure, began)).await?,
    };
    ending::note(running.frame, running.step, &done, began);
    Ok(done)
}

/// One try of a step.
pub async fn attempt<H: Host>(running: &Running<'_, H>) -> Output<H> {
    match running.tries.zip(running.frame.cursor) {
        Some((tries, cursor)) => Box::pin(tries.next(running, *cursor)).await,
        None => act(running).await,
    }
}

pub async fn act<H: Host>(running: &Running<'_, H>) -> Output<H> {
    let Running { frame, step, .. } = *running;
    if frame.path.depth() > MAX_DEPTH {
        return Err(format!("steps nest more than {MAX_DEPTH} deep").into());
    }
    let output = match &step.timeout {
        None => dispatch(running).await,
        Some(limit) => {
            let deadline = Box::pin(Deadline::new(frame, Some(limit))).await?;
            let inside = Running { frame: deadline.inside(frame), ..*running };
            Box::pin(deadline.enforce(frame, "the step", Cause::Error, Box::pin(dispatch(&inside)))).await
        }
    };
    match output {
        Ok(output) => accept(frame, step, output),
        // Whatever the work threw on being aborted, the cause is the abort.
        Err(failure) if failure.cause.is_recoverable() && frame.aborted() => Err(Failure::cancelled()),
        Err(failure) => Err(failure),
    }
}

async fn dispatch<H: Host>(running: &Running<'_, H>) -> Output<H> {
    let Running { frame, step, .. } = *running;
    // The larger futures are boxed so that a small step does not pay for their room.
    match &step.action {
        Action::Prompt(request) => Box::pin(prompt::run(running, request)).await.map(Some),
        Action::Shell(shell) => Box::pin(shell::run(frame, step, shell)).await.map(Some),
        Action::If(branches) => Box::pin(branch::run(frame, branches)).await,
        Action::While(repeat) => Box::pin(repeat::run(frame, repeat)).await,
        Action::Verify(verify) => Box::pin(verify::run(running, verify)).await.map(Some),
        Action::Log { message } => log::run(frame, message).await,
        Action::SetVariable { value, .. } => set_variable::run(frame, value).await,
        Action::Wait { ms } => Box::pin(wait::run(frame, ms)).await,
        Action::Subloop(subloop) => Box::pin(subloop::run(frame, subloop)).await,
        Action::Each(each) => Box::pin(each::run(frame, each, running.tries)).await.map(Some),
        Action::Parallel(parallel) => Box::pin(parallel::run(frame, parallel)).await,
        Action::Custom { action, step: fields } => call::action(frame, &step.name, action, fields).await,
        Action::Call { function, keep_output } => call::function(frame, *function, *keep_output).await,
        Action::Browser(fields) => Box::pin(browser::run(frame, fields)).await,
        Action::Send(fields) => Box::pin(send::run(frame, fields)).await.map(Some),
    }
}

pub fn refuse_if_large<H: Host>(host: &H, output: &H::Value) -> Result<(), String> {
    if host.size(output) > limits::OUTPUT_BYTES {
        return Err(format!("the output is over the limit of {} MiB", limits::OUTPUT_BYTES >> 20));
    }
    Ok(())
}

/// Stores an output, but only once it is known to meet the step's contract.
pub fn accept<H: Host>(frame: Frame<'_, H>, step: &Step, output: Option<H::Value>) -> Output<H> {
    let host = frame.host();
    if let Some(value) = &output {
        refuse_if_large(host, value)?;
    }
    let output = check(frame, step, output)?;
    if let Some(value) = output.as_ref().filter(|_| !step.name.is_empty()) {
        host.store(frame.scope, &step.name, value);
        frame.run.shared.origins.note(host, step, value);
        if let Action::SetVariable { key, .. } = &step.action {
            host.store(frame.scope, key, value);
        }
    }
    Ok(output)
}

/// Holds an output to the step's contract, and gives the output to keep.
pub fn check<H: Host>(frame: Frame<'_, H>, step: &Step, mut output: Option<H::Value>) -> Output<H> {
    let host = frame.host();
    if let Some(contract) = step.expect.as_ref().filter(|_| !frame.run.settings.dry_run) {
        let text = match output.as_ref().filter(|value| host.kind(value) != Kind::Null) {
            Some(value) => frame.catch(host.read(value))?,
            None => String::new(),
        };
        let (matches, schema) = (
            |pattern: &str, text: &str| host.regex_matches(pattern, text),
            |schema: &str, json: Option<&str>| host.schema_problem(schema, json),
        );
        let origin = match origins::of_step(step) {
            Origin::Other => frame.run.shared.origins.of(&text),
            own => own,
        };
        let checked = expect::check(&step.name, &text, origin, contract, &matches, &schema)?;
        if checked.len() != text.len() {
            output = Some(host.text(checked));
        }
    }
    Ok(output)
}

/// Leaves the refs of a step that a condition has ruled out as those of a skipped one.
pub fn pass_over<H: Host>(frame: Frame<'_, H>, step: &Step, began: Stamp) -> Option<H::Value> {
    if ending::is_asked_for(frame, step) {
        ending::store(frame, step, Some(""), None);
    }
    blank(frame, step, began)
}

/// Makes a skipped step's ref empty text, and those of the steps inside it that stored nothing since `began`.
/// Otherwise they would show what an earlier item left there. Gives the step's output.
pub fn blank<H: Host>(frame: Frame<'_, H>, step: &Step, began: Stamp) -> Option<H::Value> {
    let host = frame.host();
    let empty = host.text("");
    for_each_output(step, &mut |inner| {
        if std::ptr::eq(inner, step) || stored_since(frame, &inner.name, began).is_none() {
            host.store(frame.scope, &inner.name, &empty);
            if !std::ptr::eq(inner, step) && ending::is_asked_for(frame, inner) {
                ending::store(frame, inner, Some(""), None);
            }
        }
    });
    has_output(step).then_some(empty)
}

/// What has been stored under a name since `began`.
pub fn stored_since<H: Host>(frame: Frame<'_, H>, name: &Rc<str>, began: Stamp) -> Option<H::Value> {
    (frame.host().stored_at(frame.scope, name) > Some(began)).then(|| frame.host().stored(frame.scope, name))
}

/// Visits the steps whose output a later step can refer to once `step` is over.
pub fn for_each_output<'a>(step: &'a Step, visit: &mut dyn FnMut(&'a Step)) {
    let (inside, others) = match &step.action {
        Action::Parallel(parallel) => (&parallel.steps[..], &[][..]),
        Action::Subloop(subloop) => (subloop.body.inline(), &[][..]),
        Action::While(repeat) => (repeat.body.inline(), &[][..]),
        Action::If(branches) => (&branches.then[..], &branches.otherwise[..]),
        _ => (&[][..], &[][..]),
    };
    inside.iter().chain(others).for_each(|inner| for_each_output(inner, visit));
    if has_output(step) {
        visit(step);
    }
}

fn has_output(step: &Step) -> bool {
    match &step.action {
        Action::Log { .. } | Action::Wait { .. } | Action::Parallel(_) | Action::Call { .. } => false,
        Action::Browser(fields) | Action::Send(fields) => {
            table::builtin(fields.action, &[]).is_some_and(|action| action.has_output)
        }
        _ => true,
    }
}
