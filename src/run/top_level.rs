//! A loop's own steps, and the report on them.

use std::rc::Rc;

use serde::Serialize;
use tsify::Tsify;

use super::frame::{Fallible, Frame};
use super::interrupt::Deadline;
use super::journal::{Replay, start};
use super::sequence::Answered;
use super::step::{self, Position, Running};
use super::steps::subloop;
use super::{Cause, Failure, render};
use crate::host::{
    Callee, CheckpointSavedEvent, Ended, Event, Host, LoopCompleteEvent, LoopStartEvent, LoopSuspendEvent, RunStatus,
    SkipReason, StepStatus, Topic,
};
use crate::plan::{OnSuccess, Step};
use crate::syntax::template::{Part, Template};

#[derive(Default)]
pub struct LoopOptions {
    /// The id of the session, for a whole run. A loop that a JS step calls has none, and no `loop:*` events.
    pub session: Option<String>,
    /// The first and last step to run, counted from 1.
    pub start_at: Option<usize>,
    pub stop_at: Option<usize>,
    pub plugins: Vec<String>,
    /// The function to tell when a step fails the run.
    pub on_error: Option<u32>,
    /// Set for a run that is journaled.
    pub replay: Option<Replay>,
    /// Where it is saved, for events.
    pub checkpoint: Option<String>,
    /// Once the steps have run, fail if every item of some `each` failed, and otherwise publish the worktrees.
    pub apply_on_success: bool,
}

pub struct Report<V> {
    pub status: RunStatus,
    pub steps: Vec<StepResult>,
    pub failure: Option<Failure<V>>,
    /// What the refs to the file's steps hold at the end.
    pub outputs: Vec<(Rc<str>, V)>,
}

#[derive(Debug, Serialize, Tsify)]
pub struct StepResult {
    #[tsify(type = "string")]
    pub name: Rc<str>,
    pub status: StepStatus,
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

pub async fn run<H: Host>(frame: Frame<'_, H>, options: &LoopOptions) -> Result<Report<H::Value>, String> {
    let (host, plan) = (frame.host(), frame.file.plan);
    subloop::begin_file(frame)?;
    let is_real = !frame.run.settings.is_mocked && !options.replay.as_ref().is_some_and(Replay::plan_only);
    let wanted = if frame.run.settings.worktree.create_pr { OnSuccess::Pr } else { plan.on_success };
    let on_success = (options.apply_on_success && is_real).then_some(wanted);
    if let Some(on_success) = on_success.filter(|_| plan.worktree) {
        check_worktree(frame, on_success).await?;
    }
    if let Some(cursor) = frame.cursor {
        start::run(frame, *cursor).map_err(|refusal| refusal.message.clone())?;
    }
    let started = host.now();
    let session = options.session.as_deref();
    if let Some(session) = session.filter(|_| frame.listens(Topic::Loop)) {
        let resumed_from = options.replay.as_ref().and_then(Replay::resumed_from);
        let event = LoopStartEvent { name: &plan.name, session, total_steps: plan.steps.len(), resumed_from };
        frame.emit(Event::LoopStart(event), None).await;
    }

    let mut steps = Vec::with_capacity(plan.steps.len());
    let result = within_timeout(frame, options, &mut steps).await;
    if let Some((failure, last)) =
        result.as_ref().err().zip(steps.last_mut().filter(|last| last.status == StepStatus::Error))
    {
        last.error = Some(failure.message.clone());
    }
    // A last step that saw the signal and returned early has not done its work.
    let result = result.and_then(|()| frame.unless_aborted());
    let result = result
        .and_then(|()| if options.apply_on_success { frame.run.shared.failed_items.verdict(frame) } else { Ok(()) });
    let mut failure = result.and_then(|()| Ok(frame.run.shared.failed_skills.verdict()?)).err();
    let mut status = match failure.as_ref().map(|failure| failure.cause) {
        None => RunStatus::Completed,
        Some(Cause::Cancelled | Cause::Paused) => RunStatus::Cancelled,
        Some(Cause::Suspended) => RunStatus::Suspended,
        Some(_) => RunStatus::Failed,
    };
    let Some(session) = session else { return Ok(Report { status, steps, failure, outputs: Vec::new() }) };

    let passed = &plan.steps[..steps.iter().take_while(|step| step.status != StepStatus::Error).count()];
    let names = passed.iter().take_while(|_| frame.cursor.is_some()).map(|step| &*step.name).collect();
    let have_steps_failed = status == RunStatus::Failed;
    if let Some(on_success) = on_success.filter(|_| status == RunStatus::Completed)
        && let Err(why) = Box::pin(frame.worktrees().publish(on_success, &plan.name)).await
    {
        (status, failure) = if frame.aborted() {
            frame.log(&why).await;
            (RunStatus::Cancelled, Some(Failure::cancelled()))
        } else {
            (RunStatus::Failed, Some(why.into()))
        };
    }
    let ended = Ended { status, have_steps_failed, passed: names, after: passed.last().map_or("", Step::label) };
    if let Err(unsaved) = frame.catch(host.end(frame.scope, &ended).await) {
        if status == RunStatus::Failed {
            frame.log(&unsaved.message).await;
        } else {
            (status, failure) = (RunStatus::Failed, Some(unsaved));
        }
    }

    if frame.listens(Topic::Loop) {
        let key = failure.as_mut().and_then(|failure| host.suspension(&failure.error(host)));
        if let Some((key, step)) = key.as_deref().zip(plan.steps.get(passed.len())) {
            frame
                .emit(Event::LoopSuspend(LoopSuspendEvent { name: &plan.name, session, step: &step.name, key }), None)
                .await;
        }
        let event = LoopCompleteEvent {
            name: &plan.name,
            session,
            status,
            duration_ms: host.now() - started,
            steps_completed: steps
                .iter()
                .filter(|step| matches!(step.status, StepStatus::Ok | StepStatus::Recovered))
                .count(),
            usage: frame.run.shared.ledger.usage(),
            failed_items: frame.run.shared.failed_items.count(),
            warnings: frame.run.shared.warnings.list(),
        };
        frame.emit(Event::LoopComplete(event), None).await;
    }
    Ok(Report { status, steps, failure, outputs: outputs(frame) })
}

async fn within_timeout<H: Host>(
    frame: Frame<'_, H>,
    options: &LoopOptions,
    results: &mut Vec<StepResult>,
) -> Fallible<(), H> {
    let plan = frame.file.plan;
    let own =
        Deadline::limit(frame, plan.timeout.as_ref()).await.map_err(|bad| format!("the loop's {}", bad.message))?;
    let deadline = Deadline::after(frame, own.into_iter().chain(plan.time_limit_ms).reduce(f64::min));
    let work = Box::pin(run_steps(deadline.inside(frame), options, results));
    deadline.enforce(frame, "the loop", Cause::Budget, work).await
}

async fn run_steps<H: Host>(
    frame: Frame<'_, H>,
    options: &LoopOptions,
    results: &mut Vec<StepResult>,
) -> Fallible<(), H> {
    let (host, plan) = (frame.host(), frame.file.plan);
    let total = plan.steps.len();
    let mut answered = Answered::default();
    for (index, step) in plan.steps.iter().enumerate() {
        step::admit(frame).await?;
        let position = Position {
            index,
            siblings: &plan.steps,
            answered: &answered.0,
            topic: Topic::Step,
            plugins: &options.plugins,
        };
        let mut record = |status, error| results.push(StepResult { name: step.name.clone(), status, error });

        // What a finished step wrote must be put back, also for a resume that starts after it.
        let early = options.start_at > Some(index + 1)
            && !frame.cursor.is_some_and(|cursor| start::has_finished(*cursor, step));
        if early || options.stop_at.is_some_and(|last| index >= last) {
            let path = frame.path.step(step.label());
            let running = Running { frame: Frame { path: &path, ..frame }, step, position, tries: None };
            running.report_skip(SkipReason::Range, None).await;
            record(StepStatus::Skipped, None);
            continue;
        }

        let done = match step::run(frame, step, position).await {
            Ok(done) => done,
            Err(failure) if failure.cause.postpones() => return Err(failure),
            Err(mut failure) => {
                record(StepStatus::Error, Some(failure.message.clone()));
                if let Some(function) = options.on_error.filter(|_| failure.cause != Cause::Cancelled) {
                    let handler = Callee::Handler { function, error: &failure.error(host), step: &step.name };
                    if let Err(error) = host.call(frame.scope, frame.path, handler).await {
                        frame.log(&format!("onError failed: {}", host.message(&error))).await;
                    }
                }
                return Err(failure);
            }
        };
        answered.note(index, step, &done);
        record(if done.reused { StepStatus::Skipped } else { done.status }, done.error);

        let Some(cursor) = frame.cursor else { continue };
        start::apply_edits(frame, *cursor, step)?;
        if let Some(file) = options.checkpoint.as_deref().filter(|_| !done.reused && frame.listens(Topic::Checkpoint)) {
            let event = CheckpointSavedEvent {
                name: &plan.name,
                file,
                step: &step.name,
                completed_count: index + 1,
                total_steps: total,
            };
            frame.emit(Event::CheckpointSaved(event), None).await;
        }
    }
    Ok(())
}

/// A workdir that a step has yet to give is checked when it is first used.
async fn check_worktree<H: Host>(frame: Frame<'_, H>, on_success: OnSuccess) -> Result<(), String> {
    let none = Template::default();
    let workdir = frame.file.plan.workers.workdir.as_ref().unwrap_or(&none);
    let is_unknown =
        |part: &Part| matches!(part, Part::Ref(name) if !matches!(render::resolve(frame, name), Ok(Some(_))));
    if workdir.parts.iter().any(is_unknown) {
        return Ok(());
    }
    Box::pin(frame.worktrees().check(render::silently(frame, workdir).trim(), on_success)).await
}

fn outputs<H: Host>(frame: Frame<'_, H>) -> Vec<(Rc<str>, H::Value)> {
    let mut outputs = Vec::new();
    for step in &frame.file.plan.steps {
        step::for_each_output(step, &mut |step| {
            if frame.host().stored_at(frame.scope, &step.name).is_some() {
                outputs.push((step.name.clone(), frame.host().stored(frame.scope, &step.name)));
            }
        });
    }
    outputs
}
