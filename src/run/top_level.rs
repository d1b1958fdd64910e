//! A loop's own steps, and the report on them.

use std::rc::Rc;

use serde::Serialize;
use tsify::Tsify;

use super::frame::Frame;
use super::step::{self, Position, Running};
use super::{Event, Failure, LoopCompleteEvent, LoopStartEvent, SkipReason, Topic, subloop};
use crate::host::{Callee, Host};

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
}

pub struct Report<V> {
    pub status: RunStatus,
    pub steps: Vec<StepResult>,
    pub failure: Option<Failure<V>>,
    /// What the refs to the file's steps hold at the end.
    pub outputs: Vec<(Rc<str>, V)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum StepStatus {
    Ok,
    Error,
    Skipped,
    Recovered,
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
    let started = host.now();
    let session = options.session.as_deref();
    if let Some(session) = session.filter(|_| frame.listens(Topic::Loop)) {
        let event = LoopStartEvent { name: &plan.name, session, total_steps: plan.steps.len() };
        frame.emit(Event::LoopStart(event), None).await;
    }

    let mut steps = Vec::with_capacity(plan.steps.len());
    let result = run_steps(frame, options, &mut steps).await;
    // A last step that saw the signal and returned early has not done its work.
    let failure = result.and_then(|()| frame.unless_aborted()).err();
    let status = match &failure {
        None => RunStatus::Completed,
        Some(failure) if failure.cause == super::Cause::Cancelled => RunStatus::Cancelled,
        Some(_) => RunStatus::Failed,
    };

    if let Some(session) = session.filter(|_| frame.listens(Topic::Loop)) {
        let steps_completed =
            steps.iter().filter(|step| matches!(step.status, StepStatus::Ok | StepStatus::Recovered)).count();
        let event = LoopCompleteEvent {
            name: &plan.name,
            session,
            status,
            duration_ms: host.now() - started,
            steps_completed,
            usage: frame.run.ledger.usage(),
            failed_items: frame.run.ledger.failed_items(),
        };
        frame.emit(Event::LoopComplete(event), None).await;
    }
    Ok(Report { status, steps, failure, outputs: outputs(frame) })
}

async fn run_steps<H: Host>(
    frame: Frame<'_, H>,
    options: &LoopOptions,
    results: &mut Vec<StepResult>,
) -> Result<(), Failure<H::Value>> {
    let (host, steps) = (frame.host(), &frame.file.plan.steps);
    let range = options.start_at.unwrap_or(1)..=options.stop_at.unwrap_or(usize::MAX);
    let mut previous = None;
    for (index, step) in steps.iter().enumerate() {
        step::admit(frame).await?;
        let position = Position { index, total: steps.len(), previous, topic: Topic::Step, plugins: &options.plugins };
        let mut record = |status, error| results.push(StepResult { name: step.name.clone(), status, error });

        if !range.contains(&(index + 1)) {
            let path = frame.path.step(&step.name);
            Running { frame: Frame { path: &path, ..frame }, step, position }
                .report_skip(SkipReason::Range, None)
                .await;
            record(StepStatus::Skipped, None);
            continue;
        }
        match step::run(frame, step, position).await {
            Ok(done) => {
                previous = done.succeeded().then_some(step);
                record(done.status, done.error);
            }
            Err(mut failure) => {
                record(StepStatus::Error, Some(failure.message.clone()));
                if let Some(function) = options.on_error.filter(|_| failure.cause != super::Cause::Cancelled) {
                    let handler = Callee::Handler { function, error: &failure.error(host), step: &step.name };
                    if let Err(error) = host.call(frame.scope, frame.path, handler).await {
                        frame.log(&format!("onError failed: {}", host.message(&error))).await;
                    }
                }
                return Err(failure);
            }
        }
    }
    Ok(())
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
