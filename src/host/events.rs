//! What the scheduler tells listeners. Each payload is the object that a JS listener gets.

use serde::Serialize;
use tsify::Tsify;

use super::git::Worktree;
use super::worker::Usage;
use super::{Path, RunStatus, Warning};

/// Events in groups, so that the scheduler can ask whether anyone listens before it builds one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Topic {
    Loop,
    /// The loop's own top-level steps.
    Step,
    /// The steps inside those.
    Substep,
    Item,
    Checkpoint,
    Log,
    Usage,
}

#[derive(Serialize, Tsify)]
#[serde(tag = "name", content = "data")]
#[tsify(hashmap_as_object)]
pub enum Event<'a> {
    #[serde(rename = "loop:start")]
    LoopStart(LoopStartEvent<'a>),
    #[serde(rename = "loop:complete")]
    LoopComplete(LoopCompleteEvent<'a>),
    #[serde(rename = "loop:suspend")]
    LoopSuspend(LoopSuspendEvent<'a>),
    #[serde(rename = "checkpoint:saved")]
    CheckpointSaved(CheckpointSavedEvent<'a>),
    #[serde(rename = "plan")]
    Plan(PlanEvent<'a>),
    #[serde(rename = "step:start")]
    StepStart(StepStartEvent<'a>),
    #[serde(rename = "step:complete")]
    StepComplete(StepCompleteEvent<'a>),
    #[serde(rename = "step:error")]
    StepError(StepFailure<'a>),
    #[serde(rename = "step:skip")]
    StepSkip(StepSkipEvent<'a>),
    #[serde(rename = "step:retry")]
    StepRetry(StepRetry<'a>),
    #[serde(rename = "item:start")]
    ItemStart(ItemEvent<'a>),
    #[serde(rename = "item:complete")]
    ItemComplete(ItemEvent<'a>),
    #[serde(rename = "item:error")]
    ItemError(ItemEvent<'a>),
    #[serde(rename = "log")]
    Log(LogEvent<'a>),
    #[serde(rename = "usage")]
    Usage(UsageEvent<'a>),
    #[serde(rename = "worktree:created")]
    WorktreeCreated(WorktreeCreatedEvent<'a>),
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct WorktreeCreatedEvent<'a> {
    /// The top of the user's checkout.
    pub repo: &'a str,
    pub path: &'a str,
    pub branch: &'a str,
    /// The commit that it started from.
    pub base_ref: &'a str,
}

impl<'a> From<&'a Worktree> for WorktreeCreatedEvent<'a> {
    fn from(Worktree { repo, path, branch, base_ref, .. }: &'a Worktree) -> Self {
        Self { repo, path, branch, base_ref }
    }
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct LoopStartEvent<'a> {
    #[serde(rename = "loop")]
    pub name: &'a str,
    pub session: &'a str,
    pub total_steps: usize,
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resumed_from: Option<&'a str>,
}

#[derive(Serialize, Tsify)]
pub struct LoopSuspendEvent<'a> {
    #[serde(rename = "loop")]
    pub name: &'a str,
    pub session: &'a str,
    pub step: &'a str,
    pub key: &'a str,
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct CheckpointSavedEvent<'a> {
    #[serde(rename = "loop")]
    pub name: &'a str,
    pub file: &'a str,
    pub step: &'a str,
    pub completed_count: usize,
    pub total_steps: usize,
}

/// A step that a resume would run.
#[derive(Serialize, Tsify)]
pub struct PlanEvent<'a> {
    #[tsify(type = "string")]
    pub path: &'a Path<'a>,
    /// False if that depends on what an earlier step gives.
    pub certain: bool,
    pub reason: &'a str,
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct LoopCompleteEvent<'a> {
    #[serde(rename = "loop")]
    pub name: &'a str,
    pub session: &'a str,
    pub status: RunStatus,
    pub duration_ms: f64,
    pub steps_completed: usize,
    pub usage: Usage,
    /// How many items failed under `continueOnError`, at any depth.
    pub failed_items: u32,
    pub warnings: Vec<Warning>,
}

/// Which step an event is about.
#[derive(Clone, Copy, Serialize, Tsify)]
pub struct StepPlace<'a> {
    #[serde(rename = "loop")]
    pub name: &'a str,
    pub step: &'a str,
    /// Its position among its siblings, from 0.
    pub index: usize,
    /// Its address in the run, such as `review[17]/check`.
    #[tsify(type = "string")]
    pub path: &'a Path<'a>,
    /// How many steps enclose it.
    pub depth: usize,
}

#[derive(Serialize, Tsify)]
pub struct StepStartEvent<'a> {
    #[serde(flatten)]
    pub place: StepPlace<'a>,
    pub total: usize,
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct StepCompleteEvent<'a> {
    #[serde(flatten)]
    pub place: StepPlace<'a>,
    pub duration_ms: f64,
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct StepFailure<'a> {
    #[serde(flatten)]
    pub place: StepPlace<'a>,
    pub duration_ms: f64,
}

#[derive(Serialize, Tsify)]
pub struct StepSkipEvent<'a> {
    #[serde(flatten)]
    pub place: StepPlace<'a>,
    pub reason: SkipReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum SkipReason {
    /// It finished before the run was resumed.
    Checkpoint,
    /// Its `if` does not hold.
    Condition,
    /// It is outside `startAt` and `stopAt`.
    Range,
    /// It failed under `onError: skip`.
    Error,
}

#[derive(Serialize, Tsify)]
pub struct StepRetry<'a> {
    #[serde(flatten)]
    pub place: StepPlace<'a>,
    /// Who asks for the retry: `step.retries`, `reflexion`, or a plugin by its name.
    pub plugin: &'a str,
    /// Counted from 1.
    pub attempt: u32,
    /// In milliseconds.
    pub delay: f64,
}

#[derive(Clone, Copy, Serialize, Tsify)]
pub struct ItemEvent<'a> {
    /// The item's address, such as `review[17]`.
    #[tsify(type = "string")]
    pub path: &'a Path<'a>,
    pub index: usize,
    pub total: usize,
}

#[derive(Serialize, Tsify)]
pub struct LogEvent<'a> {
    pub message: &'a str,
    #[tsify(type = "string")]
    pub path: &'a Path<'a>,
}

#[derive(Serialize, Tsify)]
pub struct UsageEvent<'a> {
    #[serde(flatten)]
    pub usage: &'a Usage,
    #[tsify(type = "string")]
    pub path: &'a Path<'a>,
}
